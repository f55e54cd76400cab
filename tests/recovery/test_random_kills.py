"""Jobs on one machine whose ranks are killed at any instruction finish with the right answer."""

import unittest

import survivors
from shell import mpiexec


class OnOneMachine(survivors.RandomKills):
    def test_over_shared_memory(self):
        self.survive(mpiexec)

    def test_over_tcp(self):
        self.survive(mpiexec, CHORUS_TRANSPORT="tcp")

    def test_over_libfabric(self):
        self.survive(mpiexec, jobs=survivors.JOBS // 2, CHORUS_TRANSPORT="ofi")

    def test_with_replacements(self):
        self.survive(mpiexec, "replace")


if __name__ == "__main__":
    unittest.main()
