"""Runs coll_probe, and reads from CHORUS_LOG=coll what was chosen."""

import re

from shell import mpiexec

CHOICE = re.compile(r"^chorus: rank 0: coll: \w+ on probe \(.*?\): (\w+) from the (\w+) provider: (.*)$", re.MULTILINE)


class Probe:
    def __init__(self, calls, ranks=3, flags=(), **variables):
        variables = {name: str(value) for name, value in variables.items()}
        job = mpiexec("-n", ranks, *flags, "./coll_probe", env={"CALLS": calls, "CHORUS_LOG": "coll"} | variables)
        self.status = job.returncode
        self.said = job.stderr
        self.warnings = [line for line in job.stderr.splitlines() if " coll: " not in line]

    def column(self, index):
        assert self.status == 0, self.said
        return [choice[index] for choice in CHOICE.findall(self.said)]

    @property
    def algorithms(self):
        return self.column(0)

    @property
    def providers(self):
        return self.column(1)

    @property
    def reasons(self):
        return self.column(2)
