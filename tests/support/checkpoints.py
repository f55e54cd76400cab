"""For tests of checkpoints: jobs that run in the background, in a folder of their own."""

import array
import os
import random
import re
import subprocess
import time
import unittest

import shell
from cluster import wait_until

CHORUS = shell.PREFIX / "bin/chorus"
SUBJECT = shell.PREFIX / "tests/checkpoint/checkpoint_subject"
RANDOM_PROGRAMS = shell.PREFIX / "tests/random/random_programs"
PATIENCE = 240 if "IN_LAB" in os.environ else 60
STOPPED = 75

ONE_HOST = ("-n", 3)
TWO_HOSTS = ("--launcher", "fork", "--host", "localhost:2,other:1", "--set", "interfaces=lo")
LIBFABRIC = ("--set", "transport=ofi", "-x", "FI_PROVIDER=tcp;ofi_rxm")


def prepare_lab():
    if "IN_LAB" not in os.environ:
        raise unittest.SkipTest("Debian's CRIU needs Debian's kernel, so it runs only under scripts/lab")
    shell.output_of(
        "modprobe", "--all", "unix_diag", "inet_diag", "tcp_diag", "udp_diag", "netlink_diag", "af_packet_diag"
    )


class Job:
    """mpiexec, or `chorus restart`."""

    def __init__(self, command, folder, env, stdin):
        self._log = folder / f"output.{time.monotonic_ns()}"
        with self._log.open("w") as log:
            streams = {"stdin": stdin, "stdout": log, "stderr": log}
            # CRIU needs a session that has a leader, and the lab's first process is in none.
            words = [str(word) for word in command]
            self.process = subprocess.Popen(words, cwd=folder, env=env, start_new_session=True, **streams)
        self.pid = self.process.pid

    def output(self):
        return self._log.read_text()

    def await_output(self, words, times=1):
        wait_until(lambda: self.output().count(words) >= times or self.process.poll() is not None, words, PATIENCE)
        assert self.output().count(words) >= times, f"the job ended with {self.process.poll()}:\n{self.output()}"

    def wait(self):
        try:
            return self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired as error:
            raise AssertionError(f"the job hangs:\n{self.output()}") from error

    def kill(self):
        self.process.kill()
        self.process.wait()
        if self.process.stdin:
            self.process.stdin.close()


class CheckpointTest(unittest.TestCase):
    def setUp(self):
        self.work = shell.scratch_folder(self.addCleanup)
        self.saved = self.work / "saved"
        self.env = {"CHORUS_CONNECT_TIMEOUT": "100s"}
        self.host = []  # The words that run a command where mpiexec runs.

    def start(self, *command, env=None, stdin=subprocess.DEVNULL):
        job = Job([*self.host, *command], self.work, os.environ | self.env | (env or {}), stdin)
        self.addCleanup(job.kill)
        return job

    def start_subject(self, case, *flags, **options):
        job = self.start(shell.MPIEXEC, *flags, SUBJECT, case, **options)
        job.await_output("running")
        return job

    def chorus(self, *arguments):
        return shell.run(*self.host, CHORUS, *arguments, env=self.env, timeout=PATIENCE)

    def try_checkpoint(self, job, *flags):
        """Waits for a job that is still starting."""
        early = re.compile("is not an mpiexec|still starting|is not using MPI|restart is under way")
        deadline = time.monotonic() + PATIENCE
        while True:
            result = self.chorus("checkpoint", *flags, job.pid, self.saved)
            if not early.search(result.stderr) or job.process.poll() is not None or time.monotonic() > deadline:
                return result
            time.sleep(0.05)

    def checkpoint(self, job, *flags, within=0.05):
        """At a random moment."""
        time.sleep(random.uniform(0, within))
        result = self.try_checkpoint(job, *flags)
        self.assertEqual((result.returncode, result.stderr), (0, ""), job.output())
        self.assertEqual(result.stdout, f"the job is saved in {self.saved}\n")

    def assert_refused(self, job, why):
        result = self.try_checkpoint(job)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, f"(?s)^chorus: cannot checkpoint the job: .*{why}")
        self.assertFalse((self.saved / "checkpoint.partial").exists())

    def kill(self, job):
        """Returns when all of it has gone, as its lock shows."""
        job.kill()
        shell.output_of("flock", self.saved / "lock", "true", timeout=PATIENCE)

    def restart(self, *flags, **options):
        return self.start(CHORUS, "restart", self.saved, *flags, **options)

    def finish(self, job):
        (self.work / "finish").touch()
        self.assertEqual(job.wait(), 0, job.output())

    def finish_traffic(self, job, ranks=3):
        """Its files must be those of an unbroken run."""
        self.finish(job)
        rounds = int(re.search(r"^(\d+) rounds$", job.output(), re.MULTILINE)[1])
        for rank in range(ranks):
            self.assertEqual((self.work / f"log.{rank}").read_text().split(), [str(i) for i in range(rounds)])
        written = array.array("i", (self.work / "rounds").read_bytes())
        self.assertEqual(list(written), [i for i in range(rounds) for _ in range(ranks)])

    def await_more_traffic(self):
        log = self.work / "log.0"
        size = log.stat().st_size
        wait_until(lambda: log.stat().st_size > size, "the job to go on", PATIENCE)
