"""tools/check_statics.py catches each kind of mutable static, and nothing else."""

import sys
import unittest
from pathlib import Path

from shell import run, scratch_folder

CHECKER = Path(__file__).parents[2] / "tools/check_statics.py"


class StaticsCheck(unittest.TestCase):
    def check(self, source):
        folder = scratch_folder(self.addCleanup)
        (folder / "a.cpp").write_text(source)
        self.assertEqual(run("c++", "-std=c++20", "-fPIC", "-c", "a.cpp", cwd=folder).returncode, 0)
        return run(sys.executable, "-B", CHECKER, "a.o", cwd=folder)

    def test_each_kind(self):
        result = self.check(
            "int zeroed; int filled = 1; thread_local int own; struct S { static inline int member; };"
            "int f() { static int local; return ++local + S::member; } extern const int late = f();"
        )
        self.assertEqual(result.returncode, 1)
        for name in ("zeroed", "filled", "own", "S::member", "f()::local", "late"):
            self.assertIn(f"a.o: {name} is a mutable static", result.stderr)

    def test_what_is_allowed(self):
        result = self.check(
            'namespace chorus { int process; extern const int one = 1; extern const char* const name = "x"; }'
        )
        self.assertEqual((result.returncode, result.stderr), (0, ""))


if __name__ == "__main__":
    unittest.main()
