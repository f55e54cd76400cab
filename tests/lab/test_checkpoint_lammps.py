"""Debian's LAMMPS, saved at a random moment, killed and restarted, must print what an unbroken run does."""

import re
import shutil
import unittest
from pathlib import Path

import shell
from checkpoints import ONE_HOST, TWO_HOSTS, CheckpointTest, prepare_lab

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
THERMODYNAMICS = re.compile(r"^ +\d+(?: +[-\d.e+]+){5} *$", re.MULTILINE)


def setUpModule():
    prepare_lab()
    assert shutil.which("lmp") and MELT.exists(), "install the packages lammps and lammps-examples"


class Lammps(CheckpointTest):
    def melt(self, *flags):
        # Every digit is printed, and the liquid is chaotic, so one wrong bit would show.
        script = re.sub(r"(?m)^thermo\s.*", "thermo 10\nthermo_modify format float %.17g flush yes", MELT.read_text())
        (self.work / "in.melt").write_text(script)
        command = (shell.MPIEXEC, *flags, "lmp", "-in", "in.melt")
        log = self.work / "log.lammps"
        job = self.start(*command)
        self.assertEqual(job.wait(), 0, job.output())
        unbroken = THERMODYNAMICS.findall(log.read_text())
        self.assertEqual(len(unbroken), 26)
        log.unlink()

        job = self.start(*command)
        job.await_output("Step")
        for _ in range(2):
            self.checkpoint(job, within=2)
            self.kill(job)
            self.assertLess(len(THERMODYNAMICS.findall(log.read_text())), len(unbroken))
            job = self.restart()
        self.assertEqual(job.wait(), 0, job.output())
        self.assertEqual(THERMODYNAMICS.findall(log.read_text()), unbroken)
        self.assertEqual(THERMODYNAMICS.findall(job.output())[-1], unbroken[-1])

    def test_one_host(self):
        self.melt(*ONE_HOST)

    def test_two_hosts(self):
        self.melt(*TWO_HOSTS)


if __name__ == "__main__":
    unittest.main()
