"""Collectives whose ranks are spread unevenly over several machines."""

import functools
import unittest
from pathlib import Path

from cluster import Cluster
from probe import digests

HOSTS = "node1:3,node2:1,node3:2"


class AcrossMachines(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cluster = cluster = Cluster()
        cls.addClassCleanup(cluster.close)
        cls.placements = [
            functools.partial(cluster.mpiexec, "--map-by", mapping, hosts=HOSTS) for mapping in ("slot", "node")
        ]

    def test_the_hierarchical_algorithms_pass_the_sweep(self):
        for launch, settings in zip(self.placements, [{}, {"CHORUS_EAGER_LIMIT": "0"}], strict=True):
            variables = {"CHORUS_LOG": "coll"} | settings
            job = launch("-n", 6, Path("coll_sweep").resolve(), "hierarchical_only", env=variables, timeout=200)
            self.assertEqual(job.returncode, 0, job.stderr)

    def test_pitfalls_errors_and_overlap(self):
        for launch, program in zip(self.placements, ["coll_semantics", "coll_overlap"], strict=True):
            job = launch("-n", 6, Path(program).resolve(), timeout=200)
            self.assertEqual(job.returncode, 0, job.stderr)

    def test_a_node_with_too_many_ranks_to_report_straight_to_its_leader(self):
        for program, *arguments in (["coll_sweep", "hierarchical_only"], ["coll_overlap"]):
            command = ["-n", 8, Path(program).resolve(), *arguments]
            job = self.cluster.mpiexec(
                *command, hosts="node1:5,node2:1,node3:2", env={"CHORUS_LOG": "coll"}, timeout=200
            )
            self.assertEqual(job.returncode, 0, job.stderr)
            self.assertRegex(job.stderr, "barrier on .*: hierarchical from")

    def test_neighbourhood_collectives_through_the_relay(self):
        for launch in self.placements:
            variables = {"CHORUS_LOG": "coll", "CHORUS_COLL_RELAY_DEGREE": "1", "CHORUS_REORDER": "never"}
            job = launch("-n", 6, Path("../topologies/topologies").resolve(), env=variables, timeout=200)
            self.assertEqual(job.returncode, 0, job.stderr)
            self.assertRegex(job.stderr, "neighbor_alltoallv on .*: hierarchical from")

    def test_reproducible_bits_do_not_depend_on_placement(self):
        on_one_machine = digests({"CHORUS_REPRODUCIBLE": "1"})
        for launch in self.placements:
            self.assertEqual(digests({"CHORUS_REPRODUCIBLE": "1"}, launch), on_one_machine)


if __name__ == "__main__":
    unittest.main()
