"""Real jobs under Slurm, Hydra and Open MPI's mpirun."""

import unittest
from pathlib import Path

import cluster
import shell
import slurm

PROGRAM = Path("launched").resolve()
JOINED = Path("joined").resolve()
STRAGGLER = Path("straggler").resolve()
AFTER_STRAGGLER = [f"rank {rank} of 3: 2 sets, {early}, then 3" for rank, early in enumerate((2, 2, 0))]

# The PMIx library does not free all that it allocates.
FOR_PMIX = {"ASAN_OPTIONS": "detect_leaks=0"}


def reports(size, here=None):
    return [f"rank {rank} of {size}, sum {sum(range(size))}, {here or size} here" for rank in range(size)]


def places(*first_ranks):
    """What joined.cpp prints, given the first rank of each rank's node."""
    return [f"rank {rank} of program 0 with {first}" for rank, first in enumerate(first_ranks)]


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

    def test_addresses_travel_through_the_launcher(self):
        result = self.launch("-n", 3, PROGRAM, env={"CHORUS_TRANSPORT": "tcp", "CHORUS_LOG": "connect"})
        self.assert_prints(result, reports(3))
        self.assertIn("tcp", result.stderr.lower())

    def test_sessions_alone(self):
        self.assert_prints(self.launch("-n", 2, PROGRAM, "sessions"), 2 * reports(2))

    def test_sessions_before_and_after_the_world(self):
        self.assert_prints(self.launch("-n", 2, PROGRAM, "reopen"), 3 * reports(2))

    def test_a_session_and_its_groups_wait_for_no_other_rank(self) -> None:
        for transport in ("auto", "tcp"):
            with self.subTest(transport):
                folder = shell.scratch_folder(self.addCleanup)
                result = self.launch("-n", 3, STRAGGLER, folder, env={"CHORUS_TRANSPORT": transport})
                self.assert_prints(result, AFTER_STRAGGLER)

    def test_a_start_that_fails_after_the_session_is_open_ends_the_job_with_its_reason(self) -> None:
        result = self.launch("-n", 2, PROGRAM, "sessions", env={"CHORUS_TRANSPORT": "ofi", "FI_PROVIDER": "nosuch"})
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, "cannot start MPI: .*libfabric")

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


class HydraOnSeveralHosts(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cluster.require("mpiexec.hydra")
        cls.hosts = cls.enterClassContext(cluster.Cluster())

    def launch(self, hosts, *words):
        # Hydra takes the command for rsh, which it gives no flags.
        launcher = ("-launcher", "rsh", "-launcher-exec", self.hosts.launcher, "-localhost", "10.77.0.254")
        result = self.hosts.run("head", "mpiexec.hydra", *launcher, "-hosts", hosts, *words)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout.splitlines()

    def test_ranks_share_memory_within_each_host(self):
        self.assertCountEqual(self.launch("node1,node2,node3", "-n", 6, PROGRAM, "reopen"), 3 * reports(6, here=2))

    def test_a_session_waits_for_no_other_host(self) -> None:
        printed = self.launch("node1,node2,node3", "-n", 3, STRAGGLER, shell.scratch_folder(self.addCleanup))
        self.assertCountEqual(printed, AFTER_STRAGGLER)

    def test_addresses_need_neither_the_first_rank_nor_the_launcher(self):
        for task in ("without-first", "goodbye"):
            printed = self.launch("node1:3,node2:1,node3:2", "-n", 8, JOINED, task)
            self.assertCountEqual(printed, places(0, 0, 0, 3, 4, 4, 0, 0))

    def test_containers_on_one_host_are_told_apart(self):
        # Each rank enters the namespaces of node1 or node2, which Hydra does not know of.
        script = f'exec nsenter --target "$(cat {self.hosts.folder}/node$((PMI_RANK % 2 + 1)).pid)" --net "$0" "$@"'
        self.assertCountEqual(
            self.launch("head", "-n", 5, "sh", "-c", script, JOINED, "goodbye"), places(0, 1, 0, 1, 0)
        )
        self.assertCountEqual(self.launch("head", "-n", 4, "sh", "-c", script, PROGRAM), reports(4, here=2))

    def test_the_launchers_placement_holds_unless_it_is_known_to_be_made_up(self):
        (self.hosts.folder / "alias.pid").write_text((self.hosts.folder / "node1.pid").read_text())
        job = ("node1,node2,alias", "-n", 4)
        self.assertCountEqual(self.launch(*job, JOINED), places(0, 1, 2, 0))
        self.assertCountEqual(self.launch(*job, "-env", "SLURM_DISTRIBUTION", "arbitrary", JOINED), places(0, 1, 0, 0))

    def test_128_ranks_make_few_requests(self):
        printed = self.launch("head,node1,node2,node3", "-n", 128, "-ppn", 32, Path("counted").resolve())
        requests = dict(map(int, line.split()) for line in printed)
        self.assertCountEqual(requests, range(128))
        self.assertGreater(min(requests.values()), 4, "the program no longer sees the requests")
        self.assertLessEqual(max(requests.values()), 40, requests)


class OpenMpiOnThreeHosts(unittest.TestCase):
    def test_ranks_find_their_nodes_and_addresses(self):
        cluster.require("mpirun.openmpi")
        with cluster.Cluster() as hosts:
            settings = ("--mca", "plm_rsh_agent", hosts.launcher, "--mca", "plm_rsh_no_tree_spawn", 1)
            command = (*OpenMpi.command, *settings, "--host", "node1:2,node2:2,node3:2", "--map-by", "node", "-n", 6)
            for words, lines in (
                ((PROGRAM, "reopen"), 3 * reports(6, here=2)),
                ((JOINED, "goodbye"), places(0, 1, 2, 0, 1, 2)),
            ):
                result = hosts.run("head", *command, "-x", "ASAN_OPTIONS", *words, env=FOR_PMIX)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertCountEqual(result.stdout.splitlines(), lines, result.stderr)


class StandInForPmix(unittest.TestCase):
    def test_it_is_found_on_the_users_path_and_may_give_an_int(self):
        variables = {"PMIX_NAMESPACE": "job", "PMIX_RANK": "0", "LD_LIBRARY_PATH": str(Path("stand_in").resolve())}
        self.assertEqual(shell.output_of(JOINED, env=variables), "rank 0 of program 5 with 0\n")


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

    def test_a_second_program_in_a_task_is_told_why_it_cannot_start(self):
        result = self.launch("-n", 1, "sh", "-c", '"$0" && "$0"', PROGRAM)
        self.assertEqual(result.stdout.splitlines(), reports(1))
        self.assertIn("once a task has run one MPI program", result.stderr)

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
