"""A rank dies at a chosen moment: what the others' calls return, what mpiexec says, and the job's status."""

import unittest

from shell import PREFIX, mpiexec

GOES_ON = "; the job goes on without rank 3"


def run(case, *flags, transport="auto"):
    # A sanitizer would report the planned crashes, and exit.
    variables = {"CHORUS_TRANSPORT": transport, "ASAN_OPTIONS": "handle_segv=0", "UBSAN_OPTIONS": "handle_segv=0"}
    return mpiexec(*(flags or ("--with-ft", "ulfm")), "-n", 4, "./dying", case, env=variables)


class Deaths(unittest.TestCase):
    def expect_survivors(self, result, news="", status=0):
        self.assertEqual((result.returncode, result.stdout), (status, "survived\n" * 3), result.stderr)
        self.assertRegex(result.stderr, f"mpiexec: rank 3 on .*{news}.*{GOES_ON}\n")

    def test_calls_report_it_over_every_transport(self):
        for case in ("messages", "wildcards", "agreement", "holding_a_lock"):
            for transport in ("auto", "tcp", "ofi"):
                with self.subTest(case, transport=transport):
                    self.expect_survivors(run(case, transport=transport), "was killed by SIGKILL")

    def test_calls_that_are_under_way(self):
        for case in (
            "partitions",
            "an_interrupted_receive_is_revoked",
            "while_the_root_accepts",
            "while_the_root_spawns",
            "in_the_other_group",
        ):
            with self.subTest(case):
                self.expect_survivors(run(case))

    def test_nobody_makes_up_for_a_death_after_finalize(self):
        result = run("after_finalizing")
        self.assertEqual((result.returncode, result.stdout), (137, "survived\n" * 3), result.stderr)

    def test_a_crash_in_shared_memory_holds_nobody_up(self):
        for case in ("while_writing_to_an_inbox", "in_an_accumulate"):
            with self.subTest(case):
                result = run(case)
                self.expect_survivors(result, "was killed by SIGSEGV")
                self.assertIn(case, result.stderr)

    def test_the_tools_carry_on(self):
        for case in ("wildcards", "agreement", "holding_a_lock", "a_nonblocking_collective"):
            with self.subTest(case):
                self.expect_survivors(run(case, "--with-ft", "ulfm", "--check", "--profile", "/dev/null"))

    def test_other_ways_to_end(self):
        self.expect_survivors(run("while_the_others_finalize"), "with status 5 without calling MPI_Finalize")
        self.expect_survivors(run("by_aborting_itself"), "has aborted with status 7")

    def test_hydras_flag_keeps_the_status(self):
        self.expect_survivors(run("while_the_others_finalize", "-disable-auto-cleanup"), status=5)

    def test_a_rank_behind_a_script(self):
        result = mpiexec("--with-ft", "ulfm", "-n", 4, "sh", "-c", "./dying messages; true")
        self.expect_survivors(result, "without calling MPI_Finalize")

    def test_the_job_ends_without_the_flag_or_a_handler_or_survivors(self):
        for result, status, message in (
            (run("agreement", "--with-ft", "no"), 137, r"rank 3 on \S+ was killed by SIGKILL \(Killed\)\n"),
            (run("with_fatal_errors"), 101, "MPI_Barrier: .*a process that the call depends on has died"),
            (run("a_child_aborts"), 7, "aborted the job with status 7"),
            (run("all"), 137, "no rank has survived"),
        ):
            self.assertEqual(result.returncode, status, result.stderr)
            self.assertRegex(result.stderr, message)

    def test_a_deadlock_among_the_survivors_is_reported(self):
        for transport in ("auto", "tcp"):
            result = run("before_a_deadlock", transport=transport)
            self.assertEqual(result.returncode, 123, result.stderr)
            self.assertRegex(result.stderr, r"(?s)deadlock: .*rank 3: dead")

    def test_the_example_loses_a_rank_and_finds_the_same_answer(self):
        result = mpiexec("--with-ft", "ulfm", "-n", 4, PREFIX / "examples/resilient")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stdout, r"going on from step \d+ with 3 ranks\n.*the same as one rank's\n")


if __name__ == "__main__":
    unittest.main()
