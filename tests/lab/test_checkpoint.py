"""Checkpoints with CRIU: jobs are saved at random moments, killed, and restarted."""

import os
import pty
import re
import shutil
import signal
import subprocess
import unittest

import shell
from checkpoints import (
    CHORUS,
    LIBFABRIC,
    ONE_HOST,
    RANDOM_PROGRAMS,
    STOPPED,
    SUBJECT,
    TWO_HOSTS,
    CheckpointTest,
    prepare_lab,
)
from cluster import Cluster

HEAT = shell.PREFIX / "examples/heat"


def setUpModule():
    prepare_lab()


class Restarts(CheckpointTest):
    def heat(self, *flags):
        job = self.start(shell.MPIEXEC, *flags, HEAT, 600)
        job.await_output("Heat on")
        self.checkpoint(job, within=0.2)
        self.kill(job)
        job = self.restart()
        self.assertEqual((job.wait(), job.output()), (0, "14400 of 14400 cells agree with the serial answer\n"))

    def test_heat_on_one_host(self):
        self.heat(*ONE_HOST)

    def test_heat_on_two_hosts(self):
        self.heat(*TWO_HOSTS)

    def test_traffic_twice_with_a_full_disk_between(self):
        self.saved.mkdir()
        shell.output_of("mount", "-t", "tmpfs", "disk", self.saved)
        self.addCleanup(shell.run, "umount", "--lazy", self.saved)
        # As on a machine that has been up for longer than the one that restarts it. MPI_Wtime must not go back.
        self.host = ["unshare", "--time", "--monotonic", "100000"]
        job = self.start_subject("traffic", *ONE_HOST)
        self.host = []
        self.checkpoint(job)
        # There is room for the copies of Chorus, and for only some of the images.
        copies = sum(path.stat().st_size for path in self.saved.glob("*/host-0/kept-*"))
        room = shutil.disk_usage(self.saved).used + copies + 500_000
        shell.output_of("mount", "-o", f"remount,size={room}", self.saved)
        self.assert_refused(job, "CRIU has failed")
        self.await_more_traffic()
        self.kill(job)
        shell.output_of("mount", "-o", "remount,size=500M", self.saved)

        job = self.restart()
        job.await_output("log.0 is cut back")
        self.checkpoint(job, "--stop")
        self.assertEqual(job.wait(), STOPPED)
        self.finish_traffic(self.restart())

    def move_to_other_hosts(self, *flags):
        cluster = self.enterContext(Cluster())
        self.host = cluster.enter("head")
        job = self.start_subject("traffic", "--launcher", cluster.launcher, "-hosts", "node1:2,node2:1", *flags)
        self.checkpoint(job)
        self.kill(job)
        self.enterContext(cluster.cut("node1"))
        job = self.restart("-hosts", "node2,node3")
        self.checkpoint(job)
        self.await_more_traffic()
        self.finish_traffic(job)

    def test_new_addresses_over_tcp(self):
        self.move_to_other_hosts()

    def test_new_addresses_over_libfabric(self):
        self.move_to_other_hosts(*LIBFABRIC)

    def test_a_fault_tolerant_job_whose_ranks_are_finalizing(self):
        job = self.start_subject("finalizing", *ONE_HOST, "--with-ft", "ulfm")
        self.checkpoint(job, "--stop")
        job.wait()
        self.finish(self.restart())

    def test_random_programs(self):
        env = {"RANDOM_SEED": "9000", "RANDOM_PROGRAMS": "1", "RANDOM_THREADS": "2"}
        job = self.start(shell.MPIEXEC, *TWO_HOSTS, RANDOM_PROGRAMS, env=env)
        self.checkpoint(job, "--stop")
        job = self.restart()
        self.assertEqual(job.wait(), 0, job.output())

    def test_status_signals_and_input_after_an_upgrade(self):
        old = self.work / "old"
        for file in ("bin/mpiexec", "lib/libmpi_abi.so.1"):
            (old / file).parent.mkdir(parents=True)
            shutil.copy(shell.PREFIX / file, old / file)
        terminal = pty.openpty()
        for end in terminal:
            self.addCleanup(os.close, end)
        with (old / "bin/mpiexec").open("ab") as mpiexec:
            mpiexec.write(b"another release")
        script = ("sh", "-c", '"$@"; exit', "sh", "env", f"LD_PRELOAD={old}/lib/libmpi_abi.so.1")
        job = self.start(old / "bin/mpiexec", "-n", 2, "-l", *script, SUBJECT, "reading", stdin=terminal[1])
        job.await_output("running")
        self.checkpoint(job, "--stop")
        job.wait()
        shutil.rmtree(old)

        job = self.restart(stdin=subprocess.PIPE)
        self.checkpoint(job)
        status = shell.output_of(CHORUS, "status", job.pid)
        pid = re.search(r"rank 1 \(pid (\d+)\): MPI_Barrier", status)
        self.assertTrue(pid, status)
        self.assertEqual(os.readlink(f"/proc/{pid[1]}/exe"), str(SUBJECT))
        job.process.send_signal(signal.SIGUSR1)
        self.assertNotEqual(job.wait(), 0)
        self.assertIn("User defined signal 1", job.output())

        job = self.restart(stdin=subprocess.PIPE)
        job.process.stdin.write(b"42\n")
        job.process.stdin.flush()
        self.assertEqual(job.wait(), 42, job.output())


if __name__ == "__main__":
    unittest.main()
