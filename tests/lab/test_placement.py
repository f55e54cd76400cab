"""Bindings, control groups and Yama, on the machine of numa.options: 2 sockets of 2 domains of 2 cores of 2 threads."""

import os
import unittest
from pathlib import Path
from xml.etree import ElementTree

import shell
from slurm import Slurm

PATIENCE = 600
GROUPS = Path("/sys/fs/cgroup")
HYDRA = ("mpiexec.hydra", "-launcher", "fork", "-localhost", "127.0.0.1")
OPEN_MPI = ("mpirun.openmpi", "--allow-run-as-root")
PRINT_MASK = """while read -r key mask; do
    [ "$key" != Cpus_allowed: ] || echo "${PMI_RANK:-$OMPI_COMM_WORLD_RANK} $mask"
done </proc/self/status"""
JOIN_GROUP = 'echo $$ >"$0/cgroup.procs" && exec "$@"'

only_in_lab = unittest.skipUnless("IN_LAB" in os.environ, "it needs a kernel of its own, so only scripts/lab runs it")


def rows_of(*command):
    """What each rank prints after its number, by rank."""
    rows = [line.split() for line in shell.output_of(*command, timeout=PATIENCE).splitlines()]
    return [row[1:] for row in sorted(rows, key=lambda row: int(row[0]))]


@only_in_lab
class Bindings(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        command = ("lstopo-no-graphics", "--no-io", "--of", "xml", "-")
        cls.hwloc = ElementTree.fromstring(shell.output_of(*command, timeout=PATIENCE))

    def parts(self, kind):
        """The masks of hwloc's objects of a kind, in its order."""
        return [int(part.get("cpuset"), 16) for part in self.hwloc.iterfind(f".//object[@type='{kind}']")]

    def assert_binds(self, flags, masks, before=()):
        with self.subTest(flags):
            rows = rows_of(*before, shell.MPIEXEC, "-n", len(masks), *flags.split(), "sh", "-c", PRINT_MASK)
            self.assertEqual([f"{int(mask, 16):04x}" for (mask,) in rows], [f"{mask:04x}" for mask in masks])

    def test_each_level(self):
        levels = {"socket": "Package", "numa": "NUMANode", "core": "Core", "hwthread": "PU", "l3cache": "L3Cache"}
        self.assertEqual([len(self.parts(kind)) for kind in levels.values()][:4], [2, 4, 8, 16])
        for level, kind in levels.items():
            self.assert_binds(f"--bind-to {level}", self.parts(kind))

    def test_the_default(self):
        for kind in ("Package", "NUMANode", "Core"):
            self.assert_binds("", self.parts(kind))

    def test_mapping_by_one_level_and_binding_to_another(self):
        domains, cores = self.parts("NUMANode"), self.parts("Core")
        self.assert_binds("--map-by socket --bind-to numa", [domains[i] for i in (0, 2, 1, 3)])
        self.assert_binds("--map-by numa --bind-to core", [cores[i] for i in (0, 2, 4, 6, 1)])
        self.assert_binds("--map-by numa:PE=3", [sum(cores[0:3]), sum(cores[4:7])])
        allowed = cores[3:7]
        self.assert_binds("--map-by socket --bind-to core", allowed, before=("taskset", f"{sum(allowed):x}"))

    def assert_binds_like(self, owner, flags):
        with self.subTest(flags):
            ours, theirs = (rows_of(*one, *flags.split(), "sh", "-c", PRINT_MASK) for one in ((shell.MPIEXEC,), owner))
            self.assertGreater(len(set(map(tuple, theirs))), 1, "the owner did not bind")
            self.assertEqual(ours, theirs)

    def test_open_mpis_flags_give_its_cpus(self):
        ranks = shell.scratch_folder(self.addCleanup) / "ranks"
        ranks.write_text("rank 0=localhost slot=1:0-1\nrank 1=localhost slot=0:*\nrank 2=localhost slot=1-2\n")
        for flags in (
            "--map-by ppr:2:socket:PE=2",
            "--map-by ppr:2:socket --bind-to core --rank-by socket",
            f"-rf {ranks}",
        ):
            self.assert_binds_like(OPEN_MPI, flags)

    def test_hydras_flags_give_its_cpus(self):
        for flags in ("hwthread:2 -map-by hwthread:4", "user:0+2,4-7+9"):
            self.assert_binds_like(HYDRA, f"-n 4 -bind-to {flags}")

    def test_ranks_know_who_shares_their_parts(self):
        rows = rows_of(shell.MPIEXEC, "-n", 5, "--map-by", "numa", "--bind-to", "core", "./placed")
        self.assertEqual([int(row[0]) for row in rows], [0b10011, 0b10011, 0b01100, 0b01100, 0b10011])
        self.assertEqual([int(row[1]) for row in rows], [0b10001, 0b00010, 0b00100, 0b01000, 0b10001])


@only_in_lab
class ControlGroups(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        shell.output_of("mount", "-t", "cgroup2", "none", GROUPS)
        (GROUPS / "cgroup.subtree_control").write_text("+cpu +memory")

    def group(self, name, setting, value):
        (GROUPS / name).mkdir()
        (GROUPS / name / setting).write_text(value)
        return GROUPS / name

    def test_a_quota_counts_for_the_ranks_that_share_it_under_other_launchers(self):
        shared = self.group("pod:1", "cpu.max", "200000 100000")
        for rank in range(3):
            self.group(f"task{rank}", "cpu.max", "100000 100000")
        each = f"{GROUPS}/task${{PMI_RANK:-$PMIX_RANK}}"
        slurm = self.enterContext(Slurm())
        srun = (*slurm.enter, "env", f"SLURM_CONF={slurm.env['SLURM_CONF']}", "srun")
        for launcher in (HYDRA, OPEN_MPI, (*srun, "--mpi=pmi2"), (*srun, "--mpi=pmix")):
            for ranks, group, expected in ((2, shared, False), (3, shared, True), (3, each, False)):
                script = JOIN_GROUP.replace("$0", str(group))
                command = (*launcher, "-n", ranks, "sh", "-c", script, "sh", "../boot/joined", "load")
                printed = shell.output_of(*command, timeout=PATIENCE)
                self.assertEqual(printed.count("oversubscribed"), ranks * expected, (launcher, group))

    def test_a_rank_that_runs_out_of_memory_is_explained(self):
        group = self.group("small", "memory.max", "32M")
        hog = ("dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1")
        job = shell.run("sh", "-c", JOIN_GROUP, group, shell.MPIEXEC, "-n", 1, *hog, timeout=PATIENCE)
        self.assertEqual(job.returncode, 137)
        self.assertRegex(
            job.stderr,
            "ran out of memory, and was killed by SIGKILL.*\n.*out of memory on guest: .* limited to 32 MiB\n",
        )


@only_in_lab
class Yama(unittest.TestCase):
    def test_ranks_behind_wrappers_read_each_others_memory_under_hydra(self):
        Path("/proc/sys/kernel/yama/ptrace_scope").write_text("1")
        unprivileged = ("setpriv", "--bounding-set", "-sys_ptrace")
        rows = rows_of(*unprivileged, *HYDRA, "-n", 2, "sh", "-c", "./placed; true")
        self.assertEqual([row[2] for row in rows], ["read", "read"])


if __name__ == "__main__":
    unittest.main()
