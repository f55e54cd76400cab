"""Real jobs under Slurm, Hydra and Open MPI's mpirun."""

import unittest
from pathlib import Path

import cluster
import slurm

PROGRAM = Path("launched").resolve()

# The PMIx library does not free all that it allocates.
FOR_PMIX = {"ASAN_OPTIONS": "detect_leaks=0"}


def reports(size, here=None):
    return [f"rank {rank} of {size}, sum {sum(range(size))}, {here or size} here" for rank in range(size)]


class AnyLauncher:
    command = ()
    env = None
    abort_status = 7

    @classmethod
    def setUpClass(cls):
        cluster.require(cls.command[0])
        cls.place = cls.enterClassContext(slurm.Isolated())

    def launch(self, *words, env=None):
        return self.place.run(*self.command, *words, env=(self.env or {}) | (env or {}))

    def assert_prints(self, result, lines):
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertCountEqual(result.stdout.splitlines(), lines, result.stderr)

    def test_ranks_share_a_machine_and_may_quit_at_once_after_finalizing(self):
        self.assert_prints(self.launch("-n", 3, PROGRAM, "quit"), reports(3))

    def test_cards_travel_through_the_launcher(self):
        result = self.launch("-n", 3, PROGRAM, env={"CHORUS_TRANSPORT": "tcp", "CHORUS_LOG": "connect"})
        self.assert_prints(result, reports(3))
        self.assertIn("tcp", result.stderr.lower())

    def test_sessions_alone(self):
        self.assert_prints(self.launch("-n", 2, PROGRAM, "sessions"), 2 * reports(2))

    def test_sessions_before_and_after_the_world(self):
        self.assert_prints(self.launch("-n", 2, PROGRAM, "reopen"), 3 * reports(2))

    def test_abort_ends_the_job_with_its_reason(self):
        result = self.launch("-n", 3, PROGRAM, "abort")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("rank 1: MPI_Abort was called with error code 7", result.stderr)
        if self.abort_status:
            self.assertEqual(result.returncode, self.abort_status)

    def test_ranks_spawn_a_job(self):
        self.assert_prints(self.launch("-n", 2, PROGRAM, "spawn"), reports(2) + reports(1) + reports(3))

    def test_a_child_of_a_rank_is_a_job_of_its_own(self):
        self.assert_prints(self.launch("-n", 2, PROGRAM, "child"), reports(2) + reports(1))


class SeveralPrograms:
    def test_ranks_know_their_program(self):
        result = self.launch("-n", 1, PROGRAM, "application", ":", "-n", 2, PROGRAM, "application")
        programs = ["rank 0 runs program 0", "rank 1 runs program 1", "rank 2 runs program 1"]
        self.assert_prints(result, reports(3) + programs)


class Hydra(AnyLauncher, SeveralPrograms, unittest.TestCase):
    command = ("mpiexec.hydra", "-launcher", "fork", "-localhost", "127.0.0.1")

    def test_a_closed_descriptor_is_an_error(self):
        result = self.launch("-n", 2, "bash", "-c", 'exec {PMI_FD}>&-; exec "$0"', PROGRAM)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("has been closed on the way here", result.stderr)
        self.assertNotIn("rank 0 of 1", result.stdout)


class HydraOnThreeHosts(unittest.TestCase):
    def test_ranks_share_memory_within_each_host(self):
        with cluster.Cluster() as hosts:
            # Hydra takes the command for rsh, which it gives no flags.
            launcher = ("-launcher", "rsh", "-launcher-exec", hosts.launcher, "-localhost", "10.77.0.254")
            result = hosts.run("head", "mpiexec.hydra", *launcher, "-hosts", ",".join(hosts.hosts), "-n", 6, PROGRAM)
        self.assertCountEqual(result.stdout.splitlines(), reports(6, here=2), result.stderr)

    @classmethod
    def setUpClass(cls):
        cluster.require("mpiexec.hydra")


class OpenMpi(AnyLauncher, SeveralPrograms, unittest.TestCase):
    command = ("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe")
    env = FOR_PMIX

    def test_a_missing_library_is_an_error(self):
        result = self.launch("-n", 2, PROGRAM, env={"CHORUS_PMIX_LIBRARY": "/nowhere/libpmix.so"})
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("the PMIx library cannot be loaded (/nowhere/libpmix.so", result.stderr)
        self.assertNotIn("rank 0 of 1", result.stdout)


class SlurmPmi(AnyLauncher, unittest.TestCase):
    command = ("srun", "--mpi=pmi2")
    abort_status = None  # Slurm kills the step, and reports that.

    @classmethod
    def setUpClass(cls):
        cls.place = cls.enterClassContext(slurm.Slurm())

    def test_srun_without_a_protocol_is_an_error(self):
        result = self.place.run("srun", "--mpi=none", "-n", 2, PROGRAM)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("SLURM_STEP_NUM_TASKS=2 says that this process is one rank of several", result.stderr)
        self.assertEqual(result.stdout, "")
        self.assert_prints(self.place.run("srun", "--mpi=none", "-n", 1, PROGRAM), reports(1))


class SlurmPmix(AnyLauncher, unittest.TestCase):
    command = ("srun", "--mpi=pmix")
    env = FOR_PMIX
    abort_status = None

    @classmethod
    def setUpClass(cls):
        cls.place = cls.enterClassContext(slurm.Slurm())
        if cls.place.run(*cls.command, "true").returncode != 0:
            raise unittest.SkipTest("Slurm's PMIx plugin needs libpmix-dev")


if __name__ == "__main__":
    unittest.main()
