"""Ports and spawning between network namespaces."""

import unittest

from cluster import Cluster
from test_separate_programs import VISITOR, server

LOG = {"CHORUS_LOG": "connect"}


class SeveralMachines(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(Cluster())

    def assert_met(self, client, serving, servers):
        self.assertEqual((client.returncode, client.stdout), (0, f"met {servers}\n"), client.stderr)
        self.assertEqual(serving.wait(60), 0)
        self.assertIn("tcp", client.stderr)

    def test_programs_with_no_launcher(self):
        with server(*self.cluster.enter("node1"), VISITOR, "serve") as (serving, port):
            self.assert_met(self.cluster.run("node2", VISITOR, "visit", input=port, env=LOG), serving, 1)
        refused = self.cluster.run("node2", VISITOR, "visit", input=port)
        self.assertRegex(refused.stderr, r"has been closed.*10\.77\.0\.1:\d+ \(Connection refused\).*MPI_ERR_PORT")

    def test_jobs_whose_roots_share_a_machine_but_whose_other_ranks_do_not(self):
        with server(*self.cluster.mpiexec_command("node1,node2"), "-n", 4, VISITOR, "serve") as (serving, port):
            client = self.cluster.mpiexec("-n", 2, VISITOR, "visit", hosts="node1,node3", input=port, env=LOG)
            self.assert_met(client, serving, 4)
        self.assertIn("shared memory", client.stderr)

    def test_spawning_on_another_host(self):
        result = self.cluster.run("node1", VISITOR, "spawn", "talk", "node2", self.cluster.launcher, env=LOG)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("node2", result.stderr)

    def test_a_machine_with_no_network_at_all(self):
        script = '"$0" serve | "$0" visit'
        result = self.cluster.run("node1", "unshare", "--net", "sh", "-c", script, VISITOR)
        self.assertEqual((result.returncode, result.stdout), (0, "met 1\n"), result.stderr)


if __name__ == "__main__":
    unittest.main()
