"""Running the program `mistakes` under `mpiexec --check`, and reading what that says."""

import re
import subprocess
import unittest
from pathlib import Path

import shell

MARKS = {
    f"{path.name}:{number}": line.split("// @")[1]
    for path in Path(__file__).parent.glob("*mistakes.c")
    for number, line in enumerate(path.read_text().splitlines(), 1)
    if "// @" in line
}
TWO_MACHINES = ("--launcher", "fork", "-hosts", "node1,node2", "-x", "CHORUS_INTERFACES=lo")


class FindingsTest(unittest.TestCase):
    flags: tuple[str, ...] = ()

    def check(self, mistake: str, ranks: int = 4) -> subprocess.CompletedProcess[str]:
        """The result, in whose `report` the callers are left out, and each source line is replaced by its mark."""
        result = shell.mpiexec(*self.flags, "--check", "-n", ranks, "./mistakes", mistake)
        report = re.sub(r"\n +at \w+ \((\w+\.c:\d+)\)", lambda at: f" @{MARKS.get(at[1])}", result.stderr)
        result.report = re.sub(r"\n +rank", "\n  rank", re.sub(r"\n +in .*", "", report))
        return result

    def assert_finding(self, result: subprocess.CompletedProcess[str], headline: str, *parties: str) -> None:
        self.assertRegex(result.report, re.escape("\n  ".join([f"mpiexec: check: {headline}", *parties])) + r"\n(?! )")

    def fails(self, mistake: str, headline: str, *parties: str, ranks: int = 4) -> subprocess.CompletedProcess[str]:
        result = self.check(mistake, ranks)
        self.assert_finding(result, headline, *parties)
        self.assertNotEqual(result.returncode, 0)
        return result
