"""Jobs that are deadlocked, and what mpiexec says of them."""

import shutil
import unittest

import shell
from cluster import wait_until
from shell import DEADLOCKED
from stuck_jobs import HOSTS, MULTIPLE, RECEIVE, SOURCE, STUCK, TCP, Job, StuckTest, line

HEADING = "mpiexec: deadlock: every rank is blocked in MPI, and no message is on its way\n"
CYCLE = "  cycle: rank 0 waits for 1, which waits for 0\n"


class Deadlocks(StuckTest):
    def expect(self, *jobs_and_parts):
        for job, *parts in jobs_and_parts:
            with self.subTest(job.process.args[1:]):
                self.assert_holds(job.ends_with(DEADLOCKED), HEADING, *parts)

    def test_the_whole_report(self):
        self.assertEqual(
            self.start("wrong_tag").ends_with(DEADLOCKED),
            f"{HEADING}"
            f"  rank 0: MPI_Finalize at main ({line('finalize')})\n"
            "    waits for a collective on MPI_COMM_WORLD\n"
            f"  in main ({line('run')})\n"
            f"  in wrong_tag ({line('wrong tag')})\n"
            f"    rank 1: {RECEIVE}\n"
            "      waits for a message from rank 0 with tag 42 on MPI_COMM_WORLD\n"
            "  dead end: rank 1 waits for rank 0, which has called MPI_Finalize\n"
            "  near miss: rank 0 sent tag 41, rank 1 waits for tag 42\n",
        )

    def test_on_every_route_and_way_of_waiting(self):
        mode = "ring_after_traffic"
        self.expect(
            (self.start(mode), CYCLE),
            (self.start(mode, *TCP, "--set", "link_timeout=2s"), CYCLE),
            (self.start(mode, *HOSTS, ranks=3), f"rank 2 on node2: {RECEIVE}", "cycle: rank 0 waits for 2"),
            (self.start(mode, "--set", "spin_time=1000s", "--set", "yield_time=1000s", ranks=1), "waits for itself"),
            (self.start(mode, "--set", "progress_thread=1", *MULTIPLE, *TCP), CYCLE),
            (Job(self, (shell.MPIEXEC, "-n", 2, "sh", "-c", f"{STUCK} ring; true")), CYCLE),
        )

    def test_over_libfabric(self):
        fabric = ("--set", "transport=ofi", "--set", "interfaces=lo", "-x", "FI_PROVIDER=tcp")
        errors = shell.mpiexec(*fabric, "-n", 2, STUCK, "nothing").stderr
        if "cannot load libfabric" in errors or "built without libfabric" in errors:
            self.skipTest("needs libfabric")
        self.expect((self.start("ring_after_traffic", *fabric), CYCLE))

    def test_each_kind_of_wait_is_described(self):
        self.expect(
            (
                self.start("long_sends"),
                f"rank 0: MPI_Send at long_sends ({line('send')})\n",
                "waits for rank 1 to receive 1048576 bytes with tag 3 on MPI_COMM_WORLD\n",
                CYCLE,
            ),
            (self.start("probe"), "MPI_Probe at probe", "a message from rank 1 with any tag", CYCLE),
            (
                self.start("requests"),
                "    waits for a message from any rank with tag 1 on MPI_COMM_WORLD\n"
                "    and for rank 1 to receive 1 byte with tag 2 on MPI_COMM_WORLD\n"
                "    and for MPI_Ibarrier on MPI_COMM_WORLD\n  rank 1: MPI_Waitany",
                "    or for rank 0 to receive 1 byte",
                "missing: MPI_Ibarrier on MPI_COMM_WORLD has not been called by rank 1\n",
            ),
        )

    def test_collectives(self):
        parts = (
            f"MPI_Allreduce at missing ({line('allreduce')})",
            "waits for a message from rank 0 (its 4) with tag 1 on a communicator of 5 ranks\n",
            "missing: MPI_Allreduce on a communicator of 5 ranks has not been called by rank 2\n",
            "cycle: rank 0 waits for 2, which waits for 0\n",
        )
        self.expect(
            (self.start("missing", ranks=5), "ranks 0-1, 3-4: MPI_Allreduce", *parts),
            (self.start("missing", *HOSTS, ranks=5), "ranks 0-1, 3-4 on 2 hosts: MPI_Allreduce", *parts),
            (self.start("two_roots", *TCP), "mismatch: every rank has come to MPI_Gather on MPI_COMM_WORLD"),
        )

    def test_windows_and_files(self):
        self.expect(
            (self.start("crossed_locks"), "MPI_Win_lock at crossed_locks", "waits for the lock of a window\n"),
            (self.start("crossed_locks", *HOSTS), "waits for the lock of a window\n"),
            (self.start("lone_fence", *TCP), "missing: MPI_Win_fence on a window has not been called by rank 1\n"),
            (self.start("lone_write"), f"MPI_File_write_all on file '{self.gate}' has not been called by rank 1\n"),
        )

    def test_near_misses_and_many_ranks(self):
        self.expect(
            (self.start("wrong_rank", ranks=3), "near miss: rank 0 sent tag 5 to rank 2, rank 1 waits for it\n"),
            (self.start("wrong_comm", argument="halo"), "rank 0 sent on MPI_COMM_WORLD, rank 1 waits on halo\n"),
            (self.start("wrong_comm", "--set", "side_workers=2", argument="halo"), "rank 1 waits on halo\n"),
            (self.start("ring", ranks=24), f"ranks 0-23: {RECEIVE}\n    waits for a message from rank (own - 1)"),
            (self.start("own_tags", ranks=8), f"ranks 3-7: {RECEIVE}, with various peers or tags\n"),
        )

    def test_without_debug_information_and_with_hostile_names(self):
        odd = shutil.copy(f"{STUCK}_plain", self.gate.with_name("a\x1b[2J\nb"))
        self.expect(
            (self.start("ring", program=odd), "MPI_Recv at receive (a\\x1b[2J\\x0ab)\n"),
            (self.start("ring", program=f"{STUCK}_stripped"), "MPI_Recv at stuck_stripped+0x"),
            (self.start("wrong_comm", argument="\x1b]0;{}\a\n"), "with tag 5 on \\x1b]0;{}\\x07\\x0a\n"),
        )

    def test_programs_that_were_built_with_another_mpi(self):
        for vendor in ("mpich", "openmpi"):
            with self.subTest(vendor):
                if not (shutil.which(f"mpicc.{vendor}") and any(shell.PREFIX.glob(f"lib/chorus/{vendor}/libmpi.so.*"))):
                    self.skipTest(f"needs {vendor} and its interface")
                program = self.gate.with_name(vendor)
                shell.output_of(f"mpicc.{vendor}", "-g", *shell.SANITIZER_FLAGS, SOURCE, "-pthread", "-o", program)
                self.expect((self.start("wrong_tag", *HOSTS, program=program), RECEIVE, "rank 0 sent tag 41"))

    def test_threads_that_cannot_help(self):
        self.expect(
            (self.start("idle_thread"), CYCLE),
            (self.start("ring", *MULTIPLE), CYCLE),
            (self.start("blocked_thread", *MULTIPLE), "with tag 7", f"and a thread in {RECEIVE}", "with tag 8"),
        )

    def test_after_a_rank_has_exited_or_a_job_has_been_disconnected(self):
        self.release()
        parts = ("rank 0: exited\n", "which has exited\n", "rank 0 sent tag 41")
        self.expect(
            (self.start("leave_early"), *parts),
            (self.start("leave_early", *TCP), *parts),
            (self.start("ring_after_spawning"), CYCLE),
        )

    def test_the_job_can_be_left_running(self):
        ignored = self.start("ring", "--on-deadlock=ignore", "--set", "possible_deadlock_after=1ms")
        reported = self.start("ring", "--on-deadlock=report")
        reported.says(CYCLE)
        for job in (reported, ignored):
            wait_until(lambda job=job: CYCLE in job.status(), "the ranks to block")
            job.process.terminate()
            self.assertEqual(job.ends_with(143).count("deadlock"), job is reported)
        self.assertIn("did you mean report?", self.start("ring", "--on-deadlock=reprot").ends_with(1))

    def test_a_rank_can_report_its_own_stall(self):
        alone = Job(self, ("env", "CHORUS_STALL_REPORT=50ms", STUCK, "ring"))
        self.assertEqual(
            alone.says("from main"),
            f"chorus: rank 0: blocked for 0.05s in {RECEIVE}\n"
            "    waits for a message from rank 0 with tag 7 on MPI_COMM_WORLD\n"
            f"    from ring ({line('ring')})\n"
            f"    from main ({line('run')})\n",
        )
        slow = self.start("slow", "--set", "stall_report=50ms", *TCP)
        slow.says("chorus: rank 1: blocked for 0.05s in MPI_Barrier at slow")
        self.release()
        self.assertEqual(slow.ends_with(0).count("rank 1: blocked for 0.05s in MPI_Barrier"), 1)

    @unittest.skipUnless(shutil.which("mpiexec.hydra"), "needs MPICH's launcher")
    def test_also_under_another_launcher(self):
        job = Job(self, ("env", "CHORUS_STALL_REPORT=50ms", "mpiexec.hydra", "-n", 2, STUCK, "slow", self.gate))
        self.addCleanup(self.release)
        job.says("chorus: rank 1: blocked for 0.05s in MPI_Barrier at slow (stuck.c:")
        self.release()
        job.ends_with(0)


if __name__ == "__main__":
    unittest.main()
