"""The first cause of a job's failure comes first, and alone."""

import os
import signal
import unittest
from pathlib import Path

from cluster import wait_until
from stuck_jobs import HOSTS, STUCK, TCP, Job, StuckTest, line, stat_of


class Crashes(StuckTest):
    def test_an_error_that_all_ranks_make_is_told_once_with_its_line(self):
        for route in ((), HOSTS):
            self.assertRegex(
                self.start("bad_rank", *route, ranks=6).ends_with(6),
                r"\Achorus: rank (\d): MPI_Send: dest is 6.*\(MPI_ERR_RANK\)\n"
                rf"  at bad_rank \({line('bad rank')}\)\n"
                rf"  from main \({line('run')}\)\n"
                r"mpiexec: rank \1 on \S+ aborted the job with status 6\n\Z",
            )

    def test_the_line_is_shown_without_mpiexec_too(self):
        self.assertIn(f"\n  at bad_rank ({line('bad rank')})\n", Job(self, (STUCK, "bad_rank")).ends_with(6))

    def test_an_abort_names_its_line_and_host(self):
        self.assertEqual(
            self.start("abort_last", *HOSTS).ends_with(9),
            "chorus: rank 1: MPI_Abort was called with error code 9\n"
            f"  at abort_last ({line('abort')})\n"
            f"  from main ({line('run')})\n"
            "mpiexec: rank 1 on node2 aborted the job with status 9\n",
        )

    def test_later_errors_that_differ_are_merged(self):
        self.assertRegex(
            self.start("abort_all", "--set", "kill_delay=60s", "--set", "transport=shm", ranks=4).ends_with(4),
            r"aborted the job with status 4\nmpiexec: other ranks have failed too:\n"
            rf"  in main \({line('run')}\)\n"
            r"    ranks (0, 2: MPI_Abort was called with error code 4|1, 3: MPI_Abort was called with error code 260)\n"
            rf"      at abort_all \({line('abort all')}\)\n\Z",
        )

    def test_peers_that_lose_a_dead_rank_are_not_heard(self):
        job = self.start("crash", *TCP, "--on-deadlock=ignore", "--set", "kill_delay=60s", ranks=4)
        os.kill(job.ready(4)[3], signal.SIGKILL)
        self.assertRegex(job.ends_with(137), r"\Ampiexec: rank 3 on \S+ was killed by SIGKILL \(Killed\)\n\Z")

    def test_even_if_their_news_comes_first(self):
        job = self.start("crash", *HOSTS, "--on-deadlock=ignore")
        survivor, victim = job.ready(2)
        agent = int(stat_of(victim)[1])
        os.kill(agent, signal.SIGSTOP)
        os.kill(victim, signal.SIGKILL)
        wait_until(lambda: not Path(f"/proc/{survivor}").exists(), "the other rank to give up")
        os.kill(agent, signal.SIGCONT)
        self.assertEqual(job.ends_with(137), "mpiexec: rank 1 on node2 was killed by SIGKILL (Killed)\n")


if __name__ == "__main__":
    unittest.main()
