"""A fatal error ends the job with a failing status, and one line on standard error says why."""

import unittest

from shell import mpiexec


class FatalErrors(unittest.TestCase):
    def fails(self, mistake, line, ranks=3):
        result = mpiexec("-n", ranks, "./misuse", mistake)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(f"chorus: {line}\n", result.stderr)
        return result

    def test_bad_argument(self):
        for mistake in ("rank", "errors-abort"):
            line = "rank 2: MPI_Send: dest is 7, but MPI_COMM_WORLD has ranks 0 to 2 (MPI_ERR_RANK)"
            self.assertIn("last words", self.fails(mistake, line).stdout)

    def test_the_launcher_can_make_errors_return_from_the_start(self):
        flags = ("-initial-errhandler", "MPI_ERRORS_RETURN", "-memory-alloc-kinds", "system,cuda,rocm:device")
        for mistake in ("early", "rank", "late"):
            result = mpiexec(*flags, "-n", 2, "./misuse", mistake)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertIn("memory of the kind 'rocm:device' is not supported", result.stderr)
            self.assertNotIn("cuda", result.stderr)

    def test_abort(self):
        self.assertEqual(self.fails("abort", "rank 2: MPI_Abort was called with error code 42").returncode, 42)

    def test_code_added_by_the_program(self):
        self.fails("own-code", "rank 2: MPI_Comm_call_errhandler: error code 16384: the mesh is torn")

    def test_before_init(self):
        self.fails("early", "MPI_Comm_rank: called before MPI_Init, and with no session open (MPI_ERR_OTHER)", 1)

    def test_after_finalize(self):
        self.fails("late", "rank 0: MPI_Barrier: called after MPI_Finalize (MPI_ERR_OTHER)", 1)

    def test_world_without_init(self):
        line = "rank 0: MPI_Barrier: comm is MPI_COMM_WORLD, which does not exist before MPI_Init (MPI_ERR_COMM)"
        self.fails("world-in-session", line, 1)


if __name__ == "__main__":
    unittest.main()
