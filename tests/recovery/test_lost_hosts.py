"""Fault-tolerant jobs across three hosts that are network namespaces."""

import os
import signal
import subprocess
import unittest
from pathlib import Path

import survivors
from cluster import Cluster
from survivors import SUM, SURVIVOR


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


class AcrossHosts(survivors.RandomKills):
    @classmethod
    def setUpClass(cls):
        cls.cluster = Cluster()
        cls.addClassCleanup(cls.cluster.close)

    def test_random_kills(self):
        self.survive(lambda *arguments, **options: self.cluster.mpiexec("--map-by", "node", *arguments, **options))

    def test_replacements(self):
        self.survive(self.cluster.mpiexec, "replace", survivors.JOBS // 2)

    def start(self, transport="auto"):
        """Returns the job, and the process of each rank."""
        flags = ("--with-ft", "ulfm", "--set", "link_timeout=1s", "--set", f"transport={transport}", "-ppn", "2")
        command = [*self.cluster.mpiexec_command(), *flags, SURVIVOR, "1", "2", "wait"]
        job = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        self.addCleanup(job.kill)
        return job, dict(map(int, job.stdout.readline().split()[1:]) for _ in range(6))

    def expect_survival(self, job, host, ranks):
        output, errors = job.communicate(timeout=60)
        self.assertEqual((job.returncode, output), (0, f"sum {SUM}, on 4 ranks\n"), errors)
        self.assertRegex(errors, f"agent on {host}.*; the job goes on without ranks {ranks}")

    def test_a_host_vanishes(self):
        self.addCleanup(setattr, self.cluster, "launcher", self.cluster.launcher)
        self.cluster.start_sshd()  # So that the cut takes the link to its agent too.
        for transport in ("tcp", "ofi"):
            with self.subTest(transport):
                job, _ = self.start(transport)
                with self.cluster.cut("node1"):
                    self.expect_survival(job, "node1", "0-1")

    def test_an_agent_is_killed_or_told_to_end(self):
        for number in (signal.SIGKILL, signal.SIGTERM):
            with self.subTest(number):
                job, processes = self.start()
                os.kill(parent_of(processes[2]), number)
                self.expect_survival(job, "node2", "2-3")


if __name__ == "__main__":
    unittest.main()
