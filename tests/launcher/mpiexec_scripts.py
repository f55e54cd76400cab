"""Ranks that are scripts, and run several MPI programs in turn."""

import subprocess
import unittest

import shell
from jobs import FORKED, PROBE, JobTest

HELLO = f"{PROBE} hello"
TRIO = [f"{rank} of 3 in 0" for rank in range(3)]


class OnOneMachine(JobTest):
    def test_each_program_is_a_whole_job(self):
        script = f"for i in 1 2 3; do {PROBE} long && {HELLO} || exit 9; done"
        self.assertEqual(self.lines("-n", 3, "sh", "-c", script), sorted(TRIO * 3))

    def test_ranks_may_be_late_for_a_program_and_keep_their_application_numbers(self):
        late = f"{HELLO}; sleep 0.3; {HELLO}"
        lines = self.lines("-n", 2, "sh", "-c", f"{HELLO}; {HELLO}", ":", "-n", 1, "sh", "-c", late)
        self.assertEqual(lines, sorted([*TRIO[:2], "2 of 3 in 1"] * 2))

    def test_a_later_programs_failure_is_told(self):
        self.assert_fails(("-n", 3, "sh", "-c", f"{HELLO}; {PROBE} fail abort 7; sleep 100"), 7, "rank 2 .* aborted")
        self.assert_fails(("-n", 3, "sh", "-c", f"{HELLO}; {PROBE} fail signal 9; sleep 100"), 1, "rank 2 .* MPI_Fin")
        self.assertIn("deadlock", self.mpiexec("-n", 3, "sh", "-c", f"{HELLO}; {PROBE} wait").stderr)

    def test_a_program_that_only_some_ranks_start_is_refused_and_the_script_goes_on(self):
        script = f"{HELLO}; if [ $PMI_RANK = 1 ]; then {HELLO} || {HELLO} || echo refused; fi"
        result = self.mpiexec("-n", 3, "sh", "-c", script)
        self.assertEqual((result.returncode, sorted(result.stdout.splitlines())), (0, [*TRIO, "refused"]))
        self.assertEqual(result.stderr.count("rank 1 has started another MPI program, but not all ranks have"), 2)

    def test_a_long_wait_for_the_other_ranks_is_explained(self):
        wait, go_on = self.gate()
        script = f"{PROBE} quiet; if [ $PMI_RANK = 2 ]; then {wait}; fi; {PROBE} quiet"
        flags = ("--set", "possible_deadlock_after=1s", "--on-deadlock=ignore")
        job = self.start("-n", 3, *flags, "sh", "-c", script, stderr=subprocess.STDOUT)
        self.assertRegex(self.read_until(job, b" have\n"), "waits in MPI_Init until all ranks have; so far [12] of 3")
        status = shell.output_of(shell.PREFIX / "bin/chorus", "status", job.pid)
        self.assertRegex(status, r"ranks? [01].*: in MPI_Init\n")
        go_on()
        self.assertEqual(job.wait(60), 0)

    def test_two_programs_at_once_are_refused(self):
        script = f"{PROBE} wait | (read ready; {HELLO} 2>&1; echo end)"
        job = self.start("-n", 1, "--on-deadlock=ignore", "sh", "-c", script)
        self.assertIn("a rank runs one MPI program at a time", self.read_until(job, b"end\n"))


class OnThreeHosts(OnOneMachine):
    launch = (shell.MPIEXEC, *FORKED, "--set", "launch_fanout=1")


if __name__ == "__main__":
    unittest.main()
