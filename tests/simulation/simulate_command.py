"""The `simulate` command, as it is used from a shell."""

import re
import subprocess
import unittest

from shell import run


def simulate(arguments: str) -> subprocess.CompletedProcess[str]:
    return run("./simulate", *arguments.split(), timeout=120)


class Simulate(unittest.TestCase):
    def figure(self, report: str, label: str) -> int:
        found = re.search(rf"^{label}:? +(\d+)", report, re.MULTILINE)
        assert found, report
        return int(found[1])

    def test_counts_are_those_of_a_ring(self) -> None:
        report = simulate("--nodes 4 --ranks-per-node 3,5 allgather:ring 1KiB").stdout
        self.assertEqual(self.figure(report, "steps"), 15)
        self.assertEqual(self.figure(report, "messages between nodes"), 4 * 15)
        self.assertEqual(self.figure(report, "bytes within nodes"), 12 * 15 * 1024)
        self.assertGreater(
            self.figure(report, "heap bytes at the peak"), self.figure(report, "heap bytes after start-up")
        )
        self.assertGreater(self.figure(report, "shared bytes touched"), 0)
        self.assertIn("simulated time", report)

    def test_a_seed_repeats_its_run(self) -> None:
        first, again, other = (
            simulate(f"--nodes 3 --faults --seed {seed} alltoall 64KiB").stdout for seed in (5, 5, 6)
        )
        self.assertEqual(first, again)
        self.assertNotEqual(first.splitlines()[-1], other.splitlines()[-1])

    def test_bad_arguments_are_named(self) -> None:
        for arguments, complaint in {
            "": "name one operation",
            "--colour bcast": "no option --colour",
            "bcast --nodes": "--nodes needs a value",
            "--nodes 0 bcast": "from 1 to 65536, not '0'",
            "--nodes 1 --ranks-per-node 2,2 bcast": "lists 2 nodes",
            "--nodes 9999 bcast": "79992 ranks",
            "--seed x bcast": "--seed takes a number",
            "--set eager_limt=1 bcast": "eager_limit",
            "--set eager_limit=much bcast": "much",
            "broadcast": "no operation 'broadcast'",
            "bcast:ring": "it has .*binomial",
            "--nodes 2 bcast:shared": "does not serve",
            "bcast 12": "not a multiple of 8",
            "bcast big": "big",
            "--nodes 128 alltoall 1MiB": "buffers would take",
        }.items():
            with self.subTest(arguments):
                result = simulate(arguments)
                self.assertEqual(result.returncode, 2)
                self.assertRegex(result.stderr, f"^simulate: .*{complaint}")


if __name__ == "__main__":
    unittest.main()
