"""Jobs that only look deadlocked. Where mpiexec calls one a possible deadlock, it has had its chance to be wrong."""

import fcntl
import os
import select
import signal
import time
import unittest
from pathlib import Path

import shell
from cluster import wait_until
from shell import DEADLOCKED
from stuck_jobs import HOSTS, MULTIPLE, STUCK, TCP, Job, StuckTest, line, stat_of

SUSPICIOUS = ("--set", "possible_deadlock_after=500ms")


class NoVerdict(StuckTest):
    def assert_only_possible(self, job, status=0):
        errors = job.ends_with(status)
        self.assertEqual(errors.count("deadlock"), 1, errors)
        self.assertIn("mpiexec: possible deadlock: every rank has been blocked in MPI for 0.5 s", errors)

    def outlast_a_real_deadlock(self):
        self.start("ring").ends_with(DEADLOCKED)

    def test_a_rank_that_is_slow_or_has_not_started_or_has_finalized(self):
        late = f'[ $CHORUS_JOB_RANK = 1 ] && until [ -e "$0" ]; do sleep 0.1; done; exec {STUCK} slow "$0"'
        jobs = [self.start("slow", *SUSPICIOUS, *route) for route in ((), HOSTS)]
        jobs += [
            Job(self, (shell.MPIEXEC, *SUSPICIOUS, *route, "-n", 2, "sh", "-c", late, self.gate)) for route in ((), TCP)
        ]
        lingering = self.start("leave_early", *SUSPICIOUS)
        for job in (*jobs[:3], lingering):
            job.ready(1)
        self.outlast_a_real_deadlock()
        self.assertIn("rank 1: before MPI_Init\n", jobs[2].status())
        self.assertRegex(lingering.status(), r"rank 0 \(pid \d+\): after MPI_Finalize\n")
        self.assertEqual(select.select([job.process.stderr for job in (*jobs, lingering)], [], [], 0)[0], [])
        self.release()
        for job in jobs:
            job.ends_with(0)
        lingering.ends_with(DEADLOCKED)

    def test_a_stopped_rank_that_has_a_message_waiting(self):
        jobs = [self.start("relay", *SUSPICIOUS, *route) for route in ((), TCP, HOSTS)]
        stopped = [job.ready(2)[1] for job in jobs]
        for job, pid in zip(jobs, stopped, strict=True):
            wait_until(lambda pid=pid: stat_of(pid)[0] == "S", "the rank to sleep")
            self.assertIn("MPI_Recv", job.status())
            wait_until(lambda pid=pid: stat_of(pid)[0] == "S", "the rank to sleep again")
            os.kill(pid, signal.SIGSTOP)
        self.release()
        for job, pid in zip(jobs, stopped, strict=True):
            self.assertIn("stopped while waiting in MPI", job.says("no proof: rank 1 is stopped\n"))
            os.kill(pid, signal.SIGCONT)
            self.assert_only_possible(job)

    def test_other_threads_and_generalized_requests(self):
        sending = self.start("sending_thread", *SUSPICIOUS, *MULTIPLE)
        ending = self.start("ending_thread", *SUSPICIOUS, *MULTIPLE)
        generalized = self.start("generalized", *SUSPICIOUS, *MULTIPLE)
        for job in (sending, ending):
            job.says("no proof: each of ranks 0-1 has another thread, which may yet call MPI\n")
        self.assertIn("waits for a generalized request", generalized.says("has an open generalized request\n"))
        self.release()
        self.assert_only_possible(sending)
        self.assert_only_possible(generalized)
        self.assertIn("mpiexec: deadlock", ending.ends_with(DEADLOCKED))

    def test_ranks_that_only_poll(self):
        working = self.start("poll_between_work", *SUSPICIOUS, ranks=1)
        working.ready(1)
        jobs = [self.start("poll_in_vain", *SUSPICIOUS, *route, ranks=3) for route in ((), HOSTS)]
        for job in jobs:
            self.assert_holds(
                job.says("no proof: each of ranks 0-1 polls, and may stop doing so\n"),
                "mpiexec: possible deadlock: every rank has only polled in vain, or been blocked, for 0.5 s",
                f"MPI_Iprobe at probe_once ({line('iprobe')})\n  polls for a message from rank 0 with tag 9",
                "missing: MPI_Barrier on MPI_COMM_WORLD has not been called by ranks 0-1\n",
            )
        self.release()
        for job in jobs:
            self.assertEqual(job.ends_with(0).count("deadlock"), 1)
        self.assertEqual(working.ends_with(0), "")

    def test_ranks_that_only_poll_arrays_of_requests(self):
        job = self.start("poll_many_in_vain", *SUSPICIOUS)
        self.assert_holds(job.says("no proof: each of ranks 0-1 polls"), "MPI_Testsome", "MPI_Testany")
        self.release()
        job.ends_with(0)

    def test_ranks_that_poll_while_messages_move(self):
        jobs = [self.start("poll_beside_traffic", *SUSPICIOUS, *route) for route in ((), TCP)]
        for job in jobs:
            job.ready(2)
        self.start("poll_in_vain", *SUSPICIOUS, ranks=1).says("possible deadlock")
        self.release()
        for job in jobs:
            self.assertEqual(job.ends_with(0), "")

    def test_ports_and_other_jobs(self):
        port = self.start("open_port", *SUSPICIOUS, "--set", "interfaces=lo")
        parent = self.start("spawn_slow_child", *SUSPICIOUS)
        port.says("no proof: rank 0 has an open port\n")
        port.process.terminate()
        self.assert_only_possible(port, 143)
        parent.says("no proof: ")
        wait_until(lambda: "a message from rank 0 (of another job)" in parent.status(), "the child to start")
        self.outlast_a_real_deadlock()
        self.release()
        self.assertNotIn("mpiexec: deadlock", parent.ends_with(0))

    def test_file_io(self):
        with self.gate.open("w") as file:
            fcntl.lockf(file, fcntl.LOCK_EX)
            jobs = [self.start("slow_write", *flags) for flags in ((), ("--set", "progress_thread=1"), HOSTS)]
            for job in jobs:
                job.ready(2)
            self.outlast_a_real_deadlock()
        for job in jobs:
            self.assertEqual(job.ends_with(0), "")

    def test_questions_do_not_upset_a_job_whose_ranks_mostly_wait(self):
        answered = 0
        for flags in ((), (*HOSTS, *MULTIPLE, "--set", "progress_thread=1")):
            job = self.start("token", "--set", "spin_time=0", "--set", "yield_time=0", *flags, ranks=4)
            while job.process.poll() is None:
                answered += shell.run(shell.PREFIX / "bin/chorus", "status", job.pid).returncode == 0
            self.assertEqual(job.ends_with(0), "")
        self.assertGreater(answered, 0)

    def test_a_rank_that_waits_for_a_slow_one_is_left_asleep(self):
        job = self.start("slow", "--set", "transport=shm")
        pid = job.ready(2)[1]
        status = Path(f"/proc/{pid}/status")

        def switches():
            return [entry for entry in status.read_text().splitlines() if "ctxt_switches" in entry]

        def is_asleep():
            """On a busy machine the counts also stand still while it waits for a CPU."""
            earlier = switches()
            time.sleep(0.1)
            return stat_of(pid)[0] == "S" and switches() == earlier

        wait_until(is_asleep, "the rank to sleep")
        before = switches()
        self.outlast_a_real_deadlock()
        self.assertEqual(switches(), before)


if __name__ == "__main__":
    unittest.main()
