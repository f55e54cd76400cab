"""Reports lead through wrappers and through Python to the user's line."""

import json
import os
import shutil
import sys
import unittest
from pathlib import Path

import shell
from shell import DEADLOCKED
from stuck_jobs import HOSTS, Job, StuckTest, line

WRAPPED = Path(__file__).with_name("wrapped.cpp")
SCRIPT = Path(__file__).with_name("scripted.py")

# Others can be listed in PYTHONS, separated by colons.
PYTHONS = [sys.executable, *filter(None, os.environ.get("PYTHONS", "").split(":"))]

MPI4PY_SCRIPT = """from mpi4py import MPI
def größe(comm):
    return comm.recv(source=0)
größe(MPI.COMM_WORLD)
"""


class Wrappers(StuckTest):
    def test_ranks_share_the_frames_that_they_have_in_common(self) -> None:
        self.assertIn(
            f"\n  in main ({line('main', WRAPPED)})\n"
            f"    in solve ({line('solve', WRAPPED)})\n"
            f"    in library::Field::norm ({line('norm', WRAPPED)})\n"
            f"      ranks 0-2 on 2 hosts: MPI_Allreduce at library::reduce ({line('reduce', WRAPPED)})\n"
            "        waits for a collective on MPI_COMM_WORLD\n"
            f"    in solve ({line('add', WRAPPED)})\n"
            f"      rank 3 on node2: MPI_Recv at library::Field::operator+= ({line('receive', WRAPPED)})\n"
            "        waits for a message from rank 0 with tag 0 on MPI_COMM_WORLD\n"
            "  missing: ",
            Job(self, (shell.MPIEXEC, *HOSTS, "-n", 4, "./wrapped")).ends_with(DEADLOCKED),
        )


@unittest.skipIf(shell.SANITIZE, "Python cannot load a library with a sanitizer")
class Python(StuckTest):
    def script(self, python: str, mode: str, *flags: object) -> Job:
        return Job(self, (shell.MPIEXEC, *flags, "-n", 1, python, SCRIPT, shell.PREFIX / "lib/libmpi_abi.so", mode))

    def test_a_deadlock_whoever_has_the_gil(self) -> None:
        for python in PYTHONS:
            for job in [self.script(python, mode) for mode in ("plain", "holding_the_gil", "thread_keeps_the_gil")]:
                self.assertIn(
                    f"way\n  in <module> ({line('script', SCRIPT)})\n  in step ({line('step', SCRIPT)})\n"
                    f"    rank 0: MPI_Recv at receive ({line('receive', SCRIPT)})\n",
                    job.ends_with(DEADLOCKED),
                )

    def test_a_crash(self) -> None:
        for python in PYTHONS:
            self.assertIn(
                f"0x8\n  at step ({line('crash', SCRIPT)})\n  from <module> ({line('script', SCRIPT)})\n",
                self.script(python, "crash").ends_with(139),
            )

    def test_lines_with_the_same_native_stack_are_told_apart(self) -> None:
        for python in PYTHONS:
            self.script(python, "barriers", "--trace", self.gate).ends_with(0)
            events = json.loads(self.gate.read_text())["traceEvents"]
            self.assertEqual(
                [event["args"]["at"] for event in events if event["name"] == "MPI_Barrier"],
                [f"step ({line(comment, SCRIPT)})" for comment in ("thrice", "thrice", "thrice", "once")],
            )

    def test_mpi4py(self) -> None:
        script = self.gate.with_name("größe.py")
        script.write_text(MPI4PY_SCRIPT, encoding="utf-8")
        pythons = [python for python in (*PYTHONS, "/usr/bin/python3") if shutil.which(python)]
        usable = [one for one in pythons if shell.mpiexec("-n", 1, one, "-c", "import mpi4py.MPI").returncode == 0]
        if not usable:
            self.skipTest("needs mpi4py")
        self.assertRegex(
            Job(self, (shell.MPIEXEC, "-n", 1, usable[0], "-m", "mpi4py", script)).ends_with(DEADLOCKED),
            r"way\n  in <module> \(größe.py:4\)\n    rank 0: MPI_\w+ at größe \(größe.py:3\)\n",
        )


if __name__ == "__main__":
    unittest.main()
