"""Silencing findings of `mpiexec --check` with a suppressions file."""

import subprocess
import unittest
from pathlib import Path

import shell
from findings import TWO_MACHINES

SILENT = "mpiexec: check: no errors, no warnings"


class Suppressions(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = shell.scratch_folder(self.addCleanup)

    def file(self, content: str | bytes, name: str = "mpi.supp") -> tuple[str, Path]:
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return "--suppressions", self.folder / name

    def check(self, steps: str, *flags: str | Path) -> subprocess.CompletedProcess[str]:
        return shell.mpiexec(*flags, "-n", 2, "./library_user", *steps.split())

    def assert_all_silenced(self, result: subprocess.CompletedProcess[str], count: str) -> None:
        self.assertEqual((result.returncode, result.stderr), (0, f"{SILENT}, {count} silenced\n"))

    def test_patterns(self) -> None:
        for entry, silences in {
            "types": True,
            "* library=libchecked_library.so": True,  # Its file's name goes on with a version.
            "types call=mpi_bcast function=library_*": True,
            "types function=main source=check/library.c": True,
            "types source=library_user.?": True,
            "leak": False,
            "types call=MPI_Bcast function=solve": False,
            "types function=library": False,
            "types source=heck/library.c": False,
            "types library=libc.so": False,
        }.items():
            with self.subTest(entry):
                result = self.check("set_up", *self.file(entry))
                if silences:
                    self.assert_all_silenced(result, "1 finding")
                else:
                    self.assertEqual(result.returncode, 1)
                    self.assertIn("check: 1 error, no warnings\n", result.stderr)

    def test_the_rest_is_still_found(self) -> None:
        files = (*self.file("types function=set_up"), *self.file("leak source=library.c", "more.supp"))
        result = self.check("set_up solve leak own_leak", *files)
        self.assertEqual(result.returncode, 1)
        self.assertIn("check: 1 error, 1 warning, 2 findings silenced\n", result.stderr)
        self.assertIn("in solve (library_user.c:", result.stderr)
        self.assertNotRegex(result.stderr, "set_up|library_start")

    def test_generated_entries_hold_after_a_rebuild(self) -> None:
        report = self.check("set_up leak own_leak swap", "--gen-suppressions").stderr
        entries = [line for line in report.splitlines() if " call=" in line or line.startswith("  #")]
        self.assertIn("  buffering call=MPI_Send function=library_swap library=libchecked_library.so", entries)
        # The leaks come to light only once the job gets to its end.
        report = self.check("set_up leak own_leak swap", "--gen-suppressions", *self.file("\n".join(entries))).stderr
        flags = self.file("\n".join(entries + [line for line in report.splitlines() if " call=" in line]))
        self.assert_all_silenced(self.check("set_up leak own_leak swap", *flags), "3 findings")
        rebuilt = shell.mpiexec(*flags, "-n", 2, "./rebuilt_library_user", "set_up", "leak", "own_leak", "swap")
        self.assert_all_silenced(rebuilt, "3 findings")

    def test_sends_stay_buffered_on_other_machines(self) -> None:
        self.assertNotEqual(self.check("swap", *self.file("buffering function=solve"), *TWO_MACHINES).returncode, 0)
        result = self.check("swap", *self.file("# Two entries\nleak\nbuffering function=library_swap"), *TWO_MACHINES)
        self.assertEqual((result.returncode, result.stderr), (0, f"{SILENT}\n"))

    def test_a_spawned_job_has_them_too(self) -> None:
        self.assertNotIn("warning:", self.check("spawn", *self.file("leak function=library_start")).stderr)
        self.assertIn("warning:", self.check("spawn", *self.file("types")).stderr)

    def test_what_ends_the_job_is_not_silenced(self) -> None:
        result = self.check("size", "--gen-suppressions", *self.file("*"))
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, "(?s)disagree on the size.*This cannot be silenced")

    def test_files_as_people_save_them(self) -> None:
        content = (
            "\ufeffVersion 1\r\n\r\n# Ours\r\n\tLEAK\tFunction='library_start'  # why\r\ntypes call=\"MPI_Bcast\" "
        )
        self.assert_all_silenced(self.check("set_up leak", *self.file(content)), "2 findings")

    def test_bad_files_are_refused_before_the_job_starts(self) -> None:
        for content, complaint in {
            "leak\n\nleaks call=MPI_Send": "line 3: 'leaks' is no kind of finding; begin an entry with * or one of: ",
            "leak fun=f": "line 1: 'fun=f' is no condition",
            "leak function = f": "line 1: 'function' is no condition; write KEY=PATTERN without spaces",
            "leak source=": "line 1: source= has no pattern",
            "leak source='a": "line 1: the quote ' is not closed",
            "version = 1\nleak source=a.c:15": "line 2: source= takes a file without a line",
            "version 2": "line 1: this release reads only 'version 1'",
            "leak function=a_long_name_of_a_function\n" * 4000: "more than 120 KiB, which is the limit",
            "leak".encode("utf-16"): "is not plain text; save it as UTF-8",
        }.items():
            result = shell.mpiexec(*self.file(content), "-n", 1, "echo", "started")
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertIn(str(self.folder / "mpi.supp"), result.stderr)
            self.assertIn(complaint, result.stderr)
        result = shell.mpiexec("--suppressions", self.folder / "none", "-n", 1, "echo", "started")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn(str(self.folder / "none"), result.stderr)


if __name__ == "__main__":
    unittest.main()
