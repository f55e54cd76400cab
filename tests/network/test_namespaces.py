"""Jobs on three hosts, which are network namespaces that the tests make."""

import re
import unittest
from pathlib import Path

from cluster import Cluster, require
from watched_job import WatchedJob

SUBJECT = Path("subject").resolve()
TRAFFIC = Path("traffic").resolve()
AUTO = {"CHORUS_TRANSPORT": "auto"}
LOGGED = AUTO | {"CHORUS_LOG": "connect"}


class Namespaces(unittest.TestCase):
    def setUp(self):
        self.cluster = Cluster()
        self.addCleanup(self.cluster.close)

    def on(self, host, command, **options):
        result = self.cluster.run(host, *command.split(), **options)
        self.assertEqual(result.returncode, 0, result.stderr)

    def drop(self, host, packets):
        """From now on these vanish on their way into the host."""
        require("nft")
        chain = "chain input { type filter hook input priority 0; " + packets + " drop; }"
        self.on(host, "nft -f -", input="table inet test {\n" + chain + "\n}\n")

    def routes(self, *arguments, env=None, **options):
        """How each (rank, peer) was connected."""
        result = self.cluster.mpiexec(*arguments, env=LOGGED | (env or {}), timeout=120, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        lines = re.findall(r"rank (\d+): connected to rank (\d+) on \S+ over (.*)", result.stderr)
        return {(int(rank), int(peer)): route for rank, peer, route in lines}

    def test_memory_within_a_host_and_tcp_between_hosts(self):
        routes = self.routes("-ppn", 2, "-n", 6, TRAFFIC)
        self.assertEqual(len(routes), 30)
        for (rank, peer), route in routes.items():
            expected = "shared memory" if rank // 2 == peer // 2 else f"tcp (10.77.0.{peer // 2 + 1}:"
            self.assertTrue(route.startswith(expected), (rank, peer, route))

    def test_libfabric_between_hosts(self):
        routes = self.routes("-x", "FI_PROVIDER=tcp", "-ppn", 2, "-n", 6, TRAFFIC, env={"CHORUS_TRANSPORT": "ofi"})
        self.assertEqual([route[:8] for route in routes.values()], ["ofi (tcp"] * 30)

    def test_shared_memory_alone_is_refused(self):
        result = self.cluster.mpiexec("-ppn", 1, "-n", 2, SUBJECT, "ring", env={"CHORUS_TRANSPORT": "shm"})
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("CHORUS_TRANSPORT is shm, but the job spans several machines", result.stderr)

    def test_addresses_that_lead_nowhere_do_no_harm(self):
        """Each host has a docker0's address, and IPv4 between them is lost; IPv6, which comes last, works."""
        for number, host in enumerate(self.cluster.hosts, 1):
            self.on(host, "ip addr add 172.17.0.1/16 dev lo")
            self.on(host, f"ip addr add fd77::{number}/64 dev eth0 nodad")
            self.drop(host, "ip saddr { 10.77.0.1, 10.77.0.2, 10.77.0.3 }")
        routes = self.routes("-ppn", 1, "-n", 3, SUBJECT, "ring", env={"CHORUS_CONNECT_TIMEOUT": "1000s"})
        self.assertEqual([route[:11] for route in routes.values()], ["tcp ([fd77:"] * 6)

    def test_an_unreachable_peer_is_named_with_its_addresses(self):
        self.on("node2", "ip addr add 10.99.0.2/24 dev lo")
        self.drop("node2", "ip saddr 10.77.0.1")
        env = AUTO | {"CHORUS_CONNECT_TIMEOUT": "1s"}
        result = self.cluster.mpiexec("-ppn", 1, "-n", 2, SUBJECT, "first_rank_calls", env=env)
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"rank 0: .*cannot reach rank 1 on node2: tried ")
        self.assertRegex(result.stderr, r"10\.77\.0\.2:\d+ \(no answer within CHORUS_CONNECT_TIMEOUT=1s\)")
        self.assertRegex(result.stderr, r"10\.99\.0\.2:\d+ \(Network is unreachable\)")

    def test_a_peer_that_libfabric_cannot_reach_is_named(self):
        self.drop("node2", "ip saddr 10.77.0.1")
        env = {"CHORUS_TRANSPORT": "ofi", "CHORUS_CONNECT_TIMEOUT": "1s"}
        options = ("--timeout", 8, "-x", "FI_PROVIDER=tcp", "-ppn", 1, "-n", 2)
        result = self.cluster.mpiexec(*options, SUBJECT, "first_rank_calls", env=env)
        warning = "rank 0: warning: rank 1 on node2 has not answered over ofi (tcp"
        self.assertEqual(result.stderr.count(warning), 1, result.stderr)

    def congestion_control_of_ranks(self, env):
        """At both ends, on hosts that prefer BBR."""
        require("ss")
        for host in self.cluster.hosts:
            if self.cluster.run(host, "tee", "/proc/sys/net/ipv4/tcp_congestion_control", input="bbr").returncode != 0:
                self.skipTest("the kernel does not allow BBR")
        with WatchedJob(2, "talk_until_told", AUTO | env, (*self.cluster.mpiexec_command(), "-ppn", 1)):
            ends = [self.cluster.run(host, "ss", "-tipOH").stdout for host in ("node1", "node2")]
        return [method for sockets in ends for method in {*re.findall(r'"subject".* (\w+) wscale', sockets)}]

    def test_bbr_is_avoided_unless_it_is_asked_for(self):
        self.assertEqual(self.congestion_control_of_ranks({}), ["reno", "reno"])
        self.assertEqual(self.congestion_control_of_ranks({"CHORUS_TCP_CONGESTION": "bbr"}), ["bbr", "bbr"])
        over_libfabric = {"CHORUS_TRANSPORT": "ofi", "FI_PROVIDER": "tcp"}
        self.assertEqual(self.congestion_control_of_ranks(over_libfabric), ["reno", "reno"])

    def test_an_unknown_congestion_control_is_refused(self):
        result = self.cluster.mpiexec(
            "-ppn", 1, "-n", 2, SUBJECT, "ring", env=AUTO | {"CHORUS_TCP_CONGESTION": "cubik"}
        )
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("CHORUS_TCP_CONGESTION=cubik is refused", result.stderr)

    def cut_link_during(self, case):
        command = (*self.cluster.mpiexec_command(), "--on-deadlock=ignore", "-ppn", 1)
        with WatchedJob(2, case, AUTO | {"CHORUS_LINK_TIMEOUT": "3s"}, command) as job:
            self.drop("node2", "ip saddr 10.77.0.1")
            status, errors = job.wait()
        self.assertNotEqual(status, 0)
        lost = r"rank \d: .*lost the connection to rank \d on node\d over tcp \(10\.77\.0\.\d:\d+\)"
        self.assertRegex(errors, lost + ": no answer within CHORUS_LINK_TIMEOUT=3s")

    def test_a_busy_link_is_cut(self):
        self.cut_link_during("talk_until_told")

    def test_an_idle_link_is_cut(self):
        self.cut_link_during("wait_forever")


if __name__ == "__main__":
    unittest.main()
