"""What ranks that share CPUs do about an idle one. Beside another test, none would be idle."""

import os
import unittest

import shell
from jobs import PROBE, JobTest


class IdleCpus(JobTest):
    def test_a_wavefront_is_dealt_in_turn_and_returns_when_it_talks_often(self):
        cpus = sorted(os.sched_getaffinity(0))[:2]
        if len(cpus) < 2:
            self.skipTest("there is only one CPU")
        self.launch = ("taskset", "-c", ",".join(map(str, cpus)), shell.MPIEXEC)
        lines = self.lines("-n", 4, PROBE, "wavefront", *cpus)
        self.assertEqual(lines, [f"{rank} on CPU {cpus[rank // 2]}" for rank in range(4)] + ["apart"] * 4)


if __name__ == "__main__":
    unittest.main()
