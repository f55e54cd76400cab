"""Running stuck.c. Most of these tests wait on mpiexec's clocks, so each starts its jobs side by side."""

import os
import re
import select
import subprocess
import unittest
from pathlib import Path

import shell
from cluster import wait_until

SOURCE = Path(__file__).with_name("stuck.c")
STUCK = Path("stuck").resolve()

HOSTS = ("--launcher", "fork", "-hosts", "node1,node2", "-x", "CHORUS_INTERFACES=lo")
TCP = ("--set", "transport=tcp", "--set", "interfaces=lo")
MULTIPLE = ("-x", "MULTIPLE=1")


def line(comment, source=SOURCE):
    """Where that comment is in the program, as reports give it."""
    lines = source.read_text(encoding="utf-8").splitlines()
    (number,) = (number for number, text in enumerate(lines, 1) if f"/* {comment} */" in text)
    return f"{source.name}:{number}"


RECEIVE = f"MPI_Recv at receive ({line('receive')})"


def stat_of(pid):
    """The fields after the name: state, parent and so on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()


class Job:
    def __init__(self, test, command, **options):
        self.test = test
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
        self.process = subprocess.Popen([str(word) for word in command], **pipes | options)
        self.pid = self.process.pid
        self.seen = {self.process.stdout: b"", self.process.stderr: b""}
        test.addCleanup(self.process.__exit__, None, None, None)
        test.addCleanup(self.process.kill)

    def read_until(self, stream, wanted, times=1):
        while self.seen[stream].count(wanted.encode()) < times:
            self.test.assertTrue(select.select([stream], [], [], 60)[0], f"no {wanted!r} in {self.seen}")
            more = os.read(stream.fileno(), 1 << 16)
            self.test.assertTrue(more, f"no {wanted!r} in {self.seen}")
            self.seen[stream] += more
        return self.seen[stream].decode()

    def says(self, wanted, times=1):
        return self.read_until(self.process.stderr, wanted, times)

    def ready(self, ranks):
        """Waits for each rank's "ready RANK PID", and returns the pids by rank."""
        lines = self.read_until(self.process.stdout, "\n", ranks).splitlines()
        return [pid for _, pid in sorted((int(rank), int(pid)) for _, rank, pid in map(str.split, lines))]

    def status(self):
        sockets = Path("/proc/net/unix")
        wait_until(lambda: f"/status/{os.geteuid()}/{self.pid}/" in sockets.read_text(), "mpiexec to listen")
        return shell.output_of(shell.PREFIX / "bin/chorus", "status", self.pid)

    def ends_with(self, status):
        """Returns all of its standard error."""
        errors = (self.seen[self.process.stderr] + self.process.communicate(timeout=60)[1]).decode()
        self.test.assertEqual(self.process.returncode, status, errors)
        return errors


class StuckTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.gate = shell.scratch_folder(self.addCleanup) / "gate"

    def release(self):
        self.gate.touch()

    def start(self, mode, *flags, ranks=2, program=STUCK, argument=None):
        return Job(self, (shell.MPIEXEC, *flags, "-n", ranks, program, mode, argument or self.gate))

    def assert_holds(self, text, *parts):
        """Lines may be indented by any amount, which depends on their place in a tree of calls."""
        for part in parts:
            self.assertIn(re.sub(r"(^|\n) +", r"\1", part), re.sub(r"\n +", "\n", text))
