"""Jobs across three hosts that are network namespaces, through --launcher and through a real sshd."""

import unittest

from cluster import Cluster, wait_until
from jobs import PROBE, WAITER, AgentBehaviour, JobTest, stat_of


class OnCluster(JobTest):
    @classmethod
    def setUpClass(cls):
        cls.cluster = Cluster()
        cls.addClassCleanup(cls.cluster.close)

    def setUp(self):
        super().setUp()
        self.launch = self.cluster.mpiexec_command()


class ThroughLauncher(AgentBehaviour, OnCluster):
    pass


class ThroughSsh(OnCluster):
    """A login is slow, so this has only the tests in which ssh could make a difference."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.cluster.start_sshd()

    test_text = AgentBehaviour.test_arguments_and_variables_stay_text
    test_input = AgentBehaviour.test_megabytes_of_input_reach_a_slow_reader_exactly
    test_killed_mpiexec = AgentBehaviour.test_nothing_outlives_a_killed_mpiexec
    test_killed_agent = AgentBehaviour.test_a_killed_agent_is_named_and_leaves_nothing

    def test_ranks_run_on_their_hosts_and_talk(self):
        lines = self.lines("-ppn", 2, "-l", "sh", "-c", f"{PROBE} long && hostname")
        self.assertEqual(lines, [f"[{rank}] node{rank // 2 + 1}" for rank in range(6)])

    def test_both_ends_of_a_cut_link_give_up(self):
        job = self.start("-n", 3, "--set", "link_timeout=2s", "sh", "-c", WAITER)
        cut_off = self.ready(job, 3)[1]
        with self.cluster.cut("node2"):
            status, _, errors = self.finish(job)
            wait_until(lambda: stat_of(cut_off)[0] == "Z", "the rank on node2 to end")
        self.assertEqual(status, 1)
        self.assertIn("lost the agent on node2: nothing was heard for 2 s", errors)


if __name__ == "__main__":
    unittest.main()
