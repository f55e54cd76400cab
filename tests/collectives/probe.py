"""Runs this folder's programs, and reads what they and the library say."""

import re
from pathlib import Path

from shell import mpiexec

CHOICE = re.compile(r"^chorus: rank 0: coll: \w+ on probe \(.*?\): (\w+) from the (\w+) provider: (.*)$", re.MULTILINE)


class Probe:
    """A run of coll_probe, with what CHORUS_LOG=coll says was chosen."""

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


def digests(variables, launch=mpiexec):
    """Of the bits of each reduction's results on six ranks, at each length."""
    job = launch("-n", 6, Path("coll_bits").resolve(), "print_digests", env=variables)
    assert job.returncode == 0, job.stderr
    found = {}
    for operation, _length, digest in map(str.split, job.stdout.splitlines()):
        found.setdefault(operation, []).append(digest)
    assert len(found) == 5, job.stdout
    return found
