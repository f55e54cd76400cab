"""Reports from hosts that are network namespaces, between which a link can be cut."""

import unittest

from cluster import Cluster
from shell import DEADLOCKED
from stuck_jobs import RECEIVE, STUCK, Job, StuckTest


class OnACluster(StuckTest):
    @classmethod
    def setUpClass(cls):
        cls.cluster = Cluster()
        cls.addClassCleanup(cls.cluster.close)

    def launch(self, mode, *flags):
        return Job(self, (*self.cluster.mpiexec_command(), *flags, STUCK, mode, self.gate))

    def test_a_deadlock(self):
        errors = self.launch("ring_after_traffic", "-ppn", 2).ends_with(DEADLOCKED)
        self.assert_holds(errors, f"ranks 0-5 on 3 hosts: {RECEIVE}\n", "cycle: rank 0 waits for 5")

    def test_a_message_that_the_network_holds_up_is_no_deadlock(self):
        job = self.launch("relay", "-n", 2, "--set", "possible_deadlock_after=500ms")
        job.ready(2)
        with self.cluster.cut("node2"):
            self.release()
            job.says("no proof: messages are on their way over a network\n")
        self.assertNotIn("mpiexec: deadlock", job.ends_with(0))


if __name__ == "__main__":
    unittest.main()
