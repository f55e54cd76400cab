"""libfabric, on its software providers."""

import re
import signal
import tempfile
import unittest
import uuid
from collections import defaultdict
from pathlib import Path

from shell import SANITIZE, mpiexec
from watched_job import WatchedJob


def over(provider):
    return {"CHORUS_TRANSPORT": "ofi", "FI_PROVIDER": provider, "CHORUS_INTERFACES": "127.0.0.1"}


class Fabric(unittest.TestCase):
    def test_each_provider_carries_traffic(self):
        # For the providers that are slow.
        few = ["everyone_calls_everyone_at_once", "every_length_and_layout", "a_burst_of_mixed_lengths_keeps_its_order"]
        for provider, cases in [("tcp", []), ("shm", []), ("udp", few), ("sockets", few)]:
            with self.subTest(provider):
                env = over(provider) | {"CHORUS_LOG": "connect"}
                result = mpiexec("-n", 3, "./traffic", *cases, env=env, timeout=120)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertEqual(result.stderr.count(f"over ofi ({provider}"), 6)

    def test_what_was_sent_outlives_its_sender(self):
        result = mpiexec("-n", 2, "./parting", env=over("tcp"))
        self.assertEqual((result.returncode, result.stdout), (0, "100\n"), result.stderr)

    def test_messages_leave_while_their_sender_computes(self) -> None:
        for case in ("sends_need_no_further_call", "a_burst_needs_no_further_call"):
            with self.subTest(case), tempfile.TemporaryDirectory() as folder:
                result = mpiexec("-n", 2, "./subject", case, env=over("tcp") | {"GO": f"{folder}/go"})
                self.assertEqual(result.returncode, 0, result.stderr)

    def test_a_flood_does_not_pile_up_in_the_provider(self):
        result = mpiexec("-n", 3, "./subject", "flood", env=over("tcp") | {"CHORUS_UNEXPECTED_LIMIT": "1MiB"})
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_windows_through_rma_and_atomic_operations(self):
        cases = [
            "a_key_ends_with_its_attachment",
            "detaching_does_not_wait_for_an_origin_to_call_mpi",
            "updates_of_all_kinds_are_atomic_together",
            "updates_of_one_origin_keep_their_order",
            "an_element_that_is_not_aligned_is_refused",
        ]
        for program in [("./offloaded", *cases), ("../one_sided/one_sided",), ("../random/random_programs",)]:
            with self.subTest(program[0]):
                result = mpiexec("-n", 3, *program, env=over("tcp") | {"CHORUS_RMA_OFFLOAD": "always"}, timeout=120)
                self.assertEqual(result.returncode, 0, result.stderr)

    def test_interfaces_that_leave_no_card_are_named(self):
        result = mpiexec("-n", 2, "./subject", "ring", env=over("tcp") | {"CHORUS_INTERFACES": "mlx5_7"})
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, "CHORUS_INTERFACES=mlx5_7 allows none of the cards that libfabric offers: .*lo")

    def test_a_missing_provider_is_named(self):
        result = mpiexec("-n", 2, "./subject", "ring", env=over("nosuch"))
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, "libfabric has no provider .* FI_PROVIDER=nosuch")

    @unittest.skipIf(SANITIZE, "sanitizers have handlers of their own")
    def test_no_signal_handler_is_left_behind(self):
        with WatchedJob(2, "talk_until_told", over("shm") | {"CHORUS_BACKTRACE": "0"}) as job:
            caught = int(Path(f"/proc/{job.pids[0]}/status").read_text().split("SigCgt:")[1].split()[0], 16)
            self.assertEqual([number for number in range(1, signal.SIGSYS + 1) if caught >> (number - 1) & 1], [])
            self.assertEqual(job.finish()[0], 0)


class PretendedCards(unittest.TestCase):
    def requests_to(self, provider, ranks=2):
        """By name, the values that any rank has given the provider."""
        env = over("tcp") | {"PRETENDED": provider, "LD_LIBRARY_PATH": str(Path("odd_fabric").resolve())}
        result = mpiexec("-n", ranks, "./subject", "ring", env=env | {"LSAN_OPTIONS": "detect_leaks=0"})
        self.assertEqual(result.returncode, 0, result.stderr)
        requests = defaultdict(set)
        for name, value in re.findall(r"^(\w+)=(.*)$", result.stdout, re.MULTILINE):
            requests[name].add(value)
        return requests

    def test_efa_direct_is_passed_over(self):
        self.assertEqual(self.requests_to("efa")["fabric"], {"127.0.0.1/32"})

    def test_the_interface_is_new_enough_for_rdma_on_early_efa_cards(self):
        requests = self.requests_to("efa")
        (asked,), (installed,) = requests["interface"], requests["release"]
        self.assertGreaterEqual(int(asked), min(int(installed), 1 << 16 | 18))

    def test_only_a_descriptor_that_traffic_wakes_is_asked_for(self):
        for provider, wanted in {"psm2": "0", "psm3": "0", "opx": "0", "efa": "0", "verbs": "1"}.items():
            self.assertEqual(self.requests_to(provider)["descriptor"], {wanted}, provider)

    def test_tables_are_sized_for_the_job(self):
        requests = self.requests_to("verbs", ranks=5)
        (size,) = requests["FI_UNIVERSE_SIZE"] | requests["peers"]
        self.assertIn(int(size), range(5, 1024))

    def test_each_job_has_a_key_of_its_own(self):
        jobs = [self.requests_to("psm3") for _ in range(2)]
        for name in ("FI_PSM2_UUID", "FI_PSM3_UUID", "FI_OPX_UUID"):
            (first,), (second,) = (requests[name] for requests in jobs)
            self.assertNotEqual(uuid.UUID(first), uuid.UUID(second))


if __name__ == "__main__":
    unittest.main()
