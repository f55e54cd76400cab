"""Connections on one machine: when they are made, who may make them, and what is said when they fail."""

import contextlib
import random
import re
import socket
import struct
import tempfile
import unittest
from pathlib import Path

from shell import exhausts_descriptors, mpiexec, scratch_folder
from watched_job import WatchedJob, ip_sockets_of, listening_port_of, sockets_of

TCP = {"CHORUS_TRANSPORT": "tcp"}
GREETING_SIZE = 80


def connections(ranks, env=None, flags=()):
    """Each (rank, peer) that a ring logs."""
    result = mpiexec(*flags, "-n", ranks, "./subject", "ring", env=TCP | {"CHORUS_LOG": "connect"} | (env or {}))
    assert result.returncode == 0, result.stderr
    return sorted((int(a), int(b)) for a, b in re.findall(r"rank (\d+): connected to rank (\d+) ", result.stderr))


class Connections(unittest.TestCase):
    def test_only_the_pairs_that_talk_are_connected(self):
        made = connections(8, {"CHORUS_COLL_BARRIER": "linear"})
        pairs = {(rank, (rank + 1) % 8) for rank in range(8)} | {(0, rank) for rank in range(1, 8)}
        self.assertEqual(made, sorted(pairs | {(b, a) for a, b in pairs}))

    def test_a_session_waits_for_no_other_rank(self):
        for flags in [("--launcher", "fork", "--host", "a:2,b:1,c:1"), ("--set", "transport=tcp"), ()]:
            with self.subTest(flags):
                go = scratch_folder(self.addCleanup) / "go"
                result = mpiexec(*flags, "-n", 4, "./late_session", go, "talk")
                self.assertEqual((result.returncode, result.stdout), (0, "3 of 4\n"), result.stderr)

    def test_a_rank_may_never_open_a_session_unless_it_is_needed(self):
        job = ("--launcher", "fork", "--host", "a:1,b:1,c:1", "./late_session", "/dev/null")
        result = mpiexec(*job, "never")
        self.assertEqual((result.returncode, result.stdout), (0, "2 of 0\n"), result.stderr)
        result = mpiexec(*job, "stranded")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, "(?s)deadlock.*MPI_Session_init.*rank 1")

    def test_preconnect_connects_each_pair_once(self):
        for ranks, env, flags in [
            (8, {"CHORUS_PRECONNECT": "1"}, ()),
            (7, {"OMPI_MCA_mpi_preconnect_all": "1"}, ()),
            (7, {}, ("--mca", "mpi_preconnect_mpi", "1")),
        ]:
            with self.subTest(env=env, flags=flags):
                every_pair = [(a, b) for a in range(ranks) for b in range(ranks) if a != b]
                self.assertEqual(connections(ranks, env, flags), every_pair)

    def test_a_job_on_one_machine_has_no_network(self):
        with WatchedJob(2, "talk_until_told", {"CHORUS_TRANSPORT": "auto"}) as job:
            for pid in job.pids:
                self.assertEqual(ip_sockets_of(pid), [])
                self.assertNotIn("libfabric", Path(f"/proc/{pid}/maps").read_text())
            self.assertEqual(job.finish(), (0, ""))

    def test_either_address_family_serves(self):
        for subnet, shown in [("127.0.0.0/8", "(127.0.0.1:"), ("lo,^127.0.0.0/8", "([::1]:")]:
            with self.subTest(subnet):
                if "^" in subnet and not Path("/proc/net/if_inet6").exists():
                    self.skipTest("the kernel has no IPv6")
                env = TCP | {"CHORUS_INTERFACES": subnet, "CHORUS_LOG": "connect"}
                result = mpiexec("-n", 2, "./subject", "ring", env=env)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertIn(shown, result.stderr)

    def test_a_peer_that_is_busy_is_not_given_up(self):
        env = TCP | {"CHORUS_CONNECT_TIMEOUT": "1s", "CHORUS_LINK_TIMEOUT": "1s"}
        result = mpiexec("-n", 3, "./subject", "busy_peer", env=env)
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_a_completed_send_needs_nothing_more_from_its_sender(self):
        with tempfile.TemporaryDirectory() as folder:
            result = mpiexec("-n", 2, "./subject", "sends_need_no_further_call", env=TCP | {"GO": f"{folder}/go"})
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_what_was_sent_outlives_its_sender(self):
        result = mpiexec("-n", 2, "./parting", env=TCP)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "100\n", ""))


class Failures(unittest.TestCase):
    def fails_with(self, case, pattern, env=None):
        result = mpiexec("-n", 2, "./subject", case, env=TCP | (env or {}))
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, pattern)

    @exhausts_descriptors
    def test_running_out_of_descriptors(self):
        self.fails_with("caller_without_descriptors", r"rank 0: .*cannot reach rank 1 .*ulimit -n")
        self.fails_with("listener_without_descriptors", r"rank 1: .*cannot take a connection .*ulimit -n")

    def test_a_killed_rank_is_named(self):
        self.fails_with("last_rank_is_killed", r"rank 1 .*(SIGKILL|[Kk]illed)")

    def test_bad_interfaces(self):
        self.fails_with("ring", r"nosuch0 allows none .* lo \(127\.0\.0\.1\)", {"CHORUS_INTERFACES": "nosuch0"})
        self.fails_with("ring", r"'10\.0\.0\.0/33', which is not a subnet", {"CHORUS_INTERFACES": "10.0.0.0/33"})


class Strangers(unittest.TestCase):
    """Calls to the listener of a job that the test has started, on loopback."""

    def call(self, job):
        return socket.create_connection(("127.0.0.1", listening_port_of(job.pids[0])), timeout=60)

    def assert_dropped(self, stranger):
        heard = b""
        with contextlib.suppress(ConnectionResetError):
            while more := stranger.recv(4096):
                heard += more
        self.assertLessEqual(len(heard), 2 * GREETING_SIZE)

    def test_garbage_is_dropped(self):
        noise = random.Random(4)
        oversized_frame = struct.pack("<QQIIB7x", 0, 0, 1, 0xFFFFFFFF, 3) + bytes(1 << 20)
        unsigned_hello = struct.pack("<4sIQ", b"CHOR", 1, 1) + bytes(GREETING_SIZE - 16)
        samples = [b"GET / HTTP/1.1\r\n\r\n", oversized_frame, unsigned_hello, unsigned_hello + oversized_frame]
        samples += [unsigned_hello[: noise.randrange(17)] + noise.randbytes(200) for _ in range(40)]
        with WatchedJob(2, "talk_until_told", TCP | {"CHORUS_CONNECT_TIMEOUT": "100s"}) as job:
            for sample in samples:
                with self.call(job) as stranger:
                    with contextlib.suppress(ConnectionError):
                        stranger.sendall(sample)
                    self.assert_dropped(stranger)
            self.assertEqual(job.finish(), (0, ""))

    def test_a_silent_caller_is_dropped(self):
        with WatchedJob(2, "talk_until_told", TCP | {"CHORUS_CONNECT_TIMEOUT": "500ms"}) as job:
            with self.call(job) as stranger:
                self.assert_dropped(stranger)
            self.assertEqual(job.finish(), (0, ""))

    def test_a_crowd_of_silent_callers_is_bounded(self):
        with WatchedJob(2, "talk_until_told", TCP) as job, contextlib.ExitStack() as stack:
            before = len(sockets_of(job.pids[0]))
            crowd = [stack.enter_context(self.call(job)) for _ in range(150)]
            self.assertEqual(crowd[-1].recv(4), b"CHOR")
            self.assertLessEqual(len(sockets_of(job.pids[0])), before + 65)
            self.assertEqual(job.finish(), (0, ""))


if __name__ == "__main__":
    unittest.main()
