"""A rank that leaves the others behind never stands in for their collective, and MPI_Abort works from anywhere."""

import unittest

from shell import DEADLOCKED, mpiexec

HOSTS = ("--launcher", "fork", "--host", "a:2,b:1")


class GoingAstray(unittest.TestCase):
    def test_the_report_names_the_collective_that_was_left(self):
        for case, call, flags in (
            ("finalize_instead", "MPI_Allreduce", ()),
            ("finalize_instead", "MPI_Allreduce", HOSTS),
            ("duplicate_instead", "MPI_Allreduce", ()),
            ("finalize_instead_of_duplicating", "MPI_Comm_dup", ()),
        ):
            with self.subTest(case=case, flags=flags):
                result = mpiexec(*flags, "-n", 3, "./astray", case)
                self.assertEqual((result.returncode, result.stdout), (DEADLOCKED, ""), result.stderr)
                self.assertIn(f"missing: {call} on MPI_COMM_WORLD has not been called by rank 1\n", result.stderr)

    def aborts(self, case, *flags):
        result = mpiexec(*flags, "-n", 1, "./astray", case, env={"MULTIPLE": "1"})
        self.assertEqual(result.returncode, 59, result.stderr)
        self.assertIn("MPI_Abort was called with error code 59", result.stderr)

    def test_abort_in_a_signal_handler(self):
        for _ in range(20):
            self.aborts("abort_in_a_signal_handler")
        self.aborts("abort_in_a_signal_handler", "--check")

    def test_finalize_in_a_handler_that_has_interrupted_a_wait(self):
        waiting_for_alarms = {"CHORUS_ON_DEADLOCK": "ignore"}
        for flags in ((), HOSTS):
            result = mpiexec(*flags, "-n", 3, "./astray", "finalize_in_a_signal_handler", env=waiting_for_alarms)
            self.assertEqual(result.returncode, 0, result.stderr)

    def test_abort_while_a_thread_reads_input(self):
        self.aborts("abort_while_a_thread_reads_input")

    def test_a_forked_child_is_told_that_it_has_no_peers(self):
        result = mpiexec("-n", 2, "./astray", "collective_in_a_child")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("a child made by fork cannot communicate", result.stderr)


if __name__ == "__main__":
    unittest.main()
