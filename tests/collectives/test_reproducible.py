"""The bits of floating-point reductions, compared between jobs."""

import unittest

from probe import digests

SETTINGS = [
    {"CHORUS_COLL_SHARED_PRIORITY": "0", "CHORUS_COLL_CROSSOVER": "100"},
    {"CHORUS_COLL_GENERAL_PRIORITY": "100", "CHORUS_EAGER_LIMIT": "0"},
    {"CHORUS_TRANSPORT": "tcp", "CHORUS_INTERFACES": "lo"},
    {"CHORUS_COLL_ALLREDUCE": "ring", "CHORUS_COLL_REDUCE": "pipeline", "CHORUS_COLL_SCAN": "pipeline"},
]


class Bits(unittest.TestCase):
    def test_every_run_of_a_job_gives_the_same(self):
        first = digests({})
        self.assertEqual(digests({}), first)
        self.assertNotEqual(digests(SETTINGS[-1]), first, "the data does not show the order of a sum")

    def test_reproducible_ones_depend_on_neither_length_nor_settings(self):
        first = digests({"CHORUS_REPRODUCIBLE": "1"})
        for operation, by_length in first.items():
            self.assertEqual(len(set(by_length)), 1, operation)
        for settings in SETTINGS:
            self.assertEqual(digests({"CHORUS_REPRODUCIBLE": "1"} | settings), first, settings)


if __name__ == "__main__":
    unittest.main()
