"""The bits of floating-point reductions, compared between jobs."""

import unittest

from shell import mpiexec

SETTINGS = [
    {"CHORUS_COLL_SHARED_PRIORITY": "0", "CHORUS_COLL_CROSSOVER": "100"},
    {"CHORUS_COLL_GENERAL_PRIORITY": "100", "CHORUS_EAGER_LIMIT": "0"},
    {"CHORUS_COLL_ALLREDUCE": "ring", "CHORUS_COLL_REDUCE": "pipeline", "CHORUS_COLL_SCAN": "pipeline"},
]


def digests(variables):
    """Of each operation's results, at each length."""
    job = mpiexec("-n", 6, "./coll_bits", "print_digests", env=variables)
    assert job.returncode == 0, job.stderr
    found = {}
    for operation, _length, digest in map(str.split, job.stdout.splitlines()):
        found.setdefault(operation, []).append(digest)
    assert len(found) == 5, job.stdout
    return found


class Bits(unittest.TestCase):
    def test_every_run_of_a_job_gives_the_same(self):
        first = digests({})
        self.assertEqual(digests({}), first)
        self.assertNotEqual(digests(SETTINGS[2]), first, "the data does not show the order of a sum")

    def test_reproducible_ones_depend_on_neither_length_nor_settings(self):
        first = digests({"CHORUS_REPRODUCIBLE": "1"})
        for operation, by_length in first.items():
            self.assertEqual(len(set(by_length)), 1, operation)
        for settings in SETTINGS:
            self.assertEqual(digests({"CHORUS_REPRODUCIBLE": "1"} | settings), first, settings)


if __name__ == "__main__":
    unittest.main()
