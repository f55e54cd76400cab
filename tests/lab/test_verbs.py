"""libfabric's verbs provider on the kernel's RoCE in software, between two pretend hosts that share the device."""

import os
import re
import stat
import unittest
from pathlib import Path

import shell
from checkpoints import TWO_HOSTS, CheckpointTest

PATIENCE = 240
TESTS = shell.PREFIX / "tests"
SUBJECT = TESTS / "network/subject"
REGISTERED = TESTS / "network/registered"
OFFLOADED = TESTS / "network/offloaded"
WARNING = "chorus: warning: using TCP despite RDMA hardware: "


def job(*arguments, hosts="a:1,b:1", locked_kib=None, env=None):
    """Runs as root, to whom `ulimit -l` does not apply, or else as an ordinary user under that limit."""
    user = ["prlimit", f"--memlock={(locked_kib or 0) * 1024}"]
    if locked_kib:
        user += ["setpriv", "--reuid=1234", "--regid=1234", "--clear-groups"]
    launcher = [shell.MPIEXEC, "--launcher", "fork", "--host", hosts]
    env = {"CHORUS_LOG": "connect", "CHORUS_CONNECT_TIMEOUT": "100s"} | (env or {})
    return shell.run(*user, *launcher, *arguments, env=env, cwd="/run", timeout=PATIENCE)


def only_rank(rank, setting):
    """The words that give one rank a variable."""
    return ["sh", "-c", f'[ "$CHORUS_JOB_RANK" != {rank} ] || export {setting}; exec "$@"', "sh"]


def setUpModule():
    if "IN_LAB" not in os.environ:
        raise unittest.SkipTest("it needs an RDMA device, so it runs only under scripts/lab")
    shell.output_of(Path(__file__).with_name("soft_roce.sh"), "true", timeout=PATIENCE)
    # Only the guest sees this change.
    for folder in shell.PREFIX.parents:
        folder.chmod(folder.stat().st_mode | stat.S_IXOTH)


def tearDownModule():
    """Other tests share this boot."""
    shell.output_of("rdma", "link", "delete", "rxe0")
    shell.output_of("ip", "link", "delete", "roce0")


class Checkpoints(CheckpointTest):
    def test_a_job_that_has_only_looked_at_the_device_is_refused(self):
        job = self.start_subject("traffic", *TWO_HOSTS)
        self.assert_refused(job, "has opened /dev/infiniband/.*--set transport=tcp")
        self.finish_traffic(job)


class Verbs(unittest.TestCase):
    def check(self, result, network, warnings):
        self.assertEqual(result.returncode, 0, result.stderr)
        routes = set(re.findall(r"connected to .* over (tcp|ofi .*)", result.stderr))
        self.assertEqual(routes, {network}, result.stderr)
        self.assertEqual(result.stderr.count("warning"), warnings, result.stderr)

    def assert_over_verbs(self, result):
        self.check(result, "ofi (verbs;ofi_rxm on rxe0)", 0)

    def assert_over_tcp(self, result, why):
        self.check(result, "tcp", 1)
        self.assertRegex(result.stderr, WARNING + why)

    def test_twenty_jobs_exit_cleanly(self):
        for locked_kib in [None] * 20 + [65536] * 20:
            self.assert_over_verbs(job(SUBJECT, "ring", locked_kib=locked_kib))

    def test_twenty_jobs_exit_cleanly_under_each_low_limit(self):
        for kib in [64, 8192, 24000] * 20:
            self.assert_over_tcp(job(SUBJECT, "ring", locked_kib=kib), f".* it is {kib}")

    def test_a_flood_does_not_pile_up_in_the_provider(self):
        self.assert_over_verbs(job(SUBJECT, "flood", hosts="a:1,b:2", env={"CHORUS_UNEXPECTED_LIMIT": "1MiB"}))

    def test_traffic(self):
        named_hosts = ["unshare", "--uts", "sh", "-c", 'hostname host$((CHORUS_JOB_RANK > 0)) && exec "$0"']
        self.assert_over_verbs(job(*named_hosts, TESTS / "network/traffic", hosts="a:1,b:2"))

    def test_a_random_program(self):
        self.assert_over_verbs(job(TESTS / "random/random_programs", hosts="a:2,b:1", env={"RANDOM_STEPS": "40"}))

    def test_memory_that_cannot_be_registered_or_has_been_replaced(self):
        self.assert_over_verbs(job(REGISTERED))

    def test_puts_and_gets_need_no_cpu_at_the_target(self):
        cases = ["puts_and_gets_reach_a_stopped_target", "attached_memory_is_reached_in_a_stopped_target"]
        self.assert_over_verbs(job(OFFLOADED, *cases, "a_key_ends_with_its_attachment"))

    def test_atomic_operations_from_the_same_node_and_another(self):
        env = {"CHORUS_RMA_OFFLOAD": "always"}
        self.assert_over_verbs(job(OFFLOADED, hosts="a:1,b:1,a:1", env=env))

    def test_a_session_does_not_wait_for_the_agreement(self):
        self.assert_over_verbs(job(TESTS / "network/late_session", "/run/go"))

    def test_under_another_launcher(self):
        hydra = ["mpiexec.mpich", "-launcher", "fork", "-hosts", "localhost:1,127.0.0.1:2"]
        env = {"CHORUS_LOG": "connect"}
        self.assert_over_verbs(shell.run(*hydra, "-n", 3, SUBJECT, "ring", env=env, timeout=PATIENCE))

    def test_a_buffer_is_registered_once(self):
        self.assert_over_verbs(job(SUBJECT, "a_buffer_is_registered_once"))

    def test_a_kernel_that_says_it_is_old_gets_the_precautions_for_fork(self):
        self.assert_over_verbs(job("setarch", "--uname-2.6", SUBJECT, "registered_pages_stay_out_of_a_child"))

    def test_low_limits_give_tcp_and_the_limit_that_is_named_is_enough(self):
        for kib in (64, 8192, 24000):
            result = job(REGISTERED, locked_kib=kib)
            self.assert_over_tcp(result, rf"rank 0 on \S+: .* needs `ulimit -l` to be at least \d+ .* it is {kib}")
        enough = int(re.search(r"at least (\d+)", result.stderr)[1])
        for kib in (enough, 65536):
            self.assert_over_verbs(job(REGISTERED, locked_kib=kib))

    def test_a_low_limit_is_an_error_if_libfabric_is_asked_for(self):
        result = job(SUBJECT, "ring", locked_kib=24000, env={"CHORUS_TRANSPORT": "ofi"})
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("needs `ulimit -l` to be at least", result.stderr)

    def test_one_rank_that_may_not_use_its_card(self):
        result = job(*only_rank(2, "CHORUS_INTERFACES=^rxe0"), SUBJECT, "ring", hosts="a:1,b:2")
        self.assert_over_tcp(result, r"rank 2 on \S+: CHORUS_INTERFACES=\^rxe0 allows none .*: rxe0")

    def test_a_fabric_that_carries_nothing(self):
        """Rank 1 has a card of its own, with no cable to the other."""
        commands = "link add roce1 up type dummy\naddress add 10.9.1.1/24 dev roce1\n"
        shell.output_of("ip", "-batch", "-", input=commands)
        self.addCleanup(shell.output_of, "ip", "link", "delete", "roce1")
        shell.output_of("rdma", "link", "add", "rxe1", "type", "rxe", "netdev", "roce1")
        self.addCleanup(shell.output_of, "rdma", "link", "delete", "rxe1")
        env = {"CHORUS_INTERFACES": "roce0,lo", "CHORUS_CONNECT_TIMEOUT": "3s"}
        result = job(*only_rank(1, "CHORUS_INTERFACES=roce1,lo"), SUBJECT, "ring", env=env)
        self.assert_over_tcp(result, r"rank \d on \S+: cannot reach rank \d on \S+ over ofi \(verbs")

    def test_a_provider_that_aborts_when_it_cannot_connect(self):
        env = {"FI_PROVIDER": "tcp", "PRETENDED": "psm2", "LD_LIBRARY_PATH": str(TESTS / "network/odd_fabric")}
        result = job(SUBJECT, "ring", env=env | {"ABORT_ON_CONNECT": "1"})
        self.assert_over_tcp(result, r"rank \d on \S+: cannot reach .* the provider has given up")


if __name__ == "__main__":
    unittest.main()
