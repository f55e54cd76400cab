"""Jobs that run the C programs of workloads/, which are compiled on first use."""

import statistics
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from jobs import Job, Sample
from mpis import Mpi

SOURCES = Path(__file__).resolve().parent / "workloads"
HARNESS = ("harness", "probe")
OPERATIONS = ("point_to_point", "exchanges", "datatypes", "collectives", "reductions", "objects", "sparse")
PROGRAMS = {
    "cases": (*HARNESS, "cases", *OPERATIONS),
    "io": (*HARNESS, "io"),
    "one_sided": (*HARNESS, "one_sided"),
    "floor": ("floor",),
}
WHOLE_JOB = "job"  # The case that is timed from outside.


@cache
def binaries() -> tempfile.TemporaryDirectory[str]:
    """Removed at exit."""
    return tempfile.TemporaryDirectory(prefix="bench-")


@cache
def compiled(program: str, compiler: tuple[str, ...], libraries: tuple[str, ...] = ()) -> str:
    binary = f"{tempfile.mkdtemp(dir=binaries().name)}/{program}"
    sources = [f"{SOURCES}/{name}.c" for name in PROGRAMS[program]]
    subprocess.run([*compiler, "-O2", "-w", "-pthread", *sources, *libraries, "-o", binary], check=True)
    return binary


@dataclass
class Workload(Job):
    program: str = "cases"
    options: list[str] = field(default_factory=list)  # See workloads/harness.c.
    aliases: dict[str, str] = field(default_factory=dict)  # The program's names for cases, where they differ.
    apart: bool = False  # Each of two ranks has a network namespace of its own.

    def cases_by_argument(self) -> dict[str, str]:
        return {self.aliases.get(case, case): case for case in self.cases if case != WHOLE_JOB}

    def prepare(self, mpi: Mpi, folder: Path) -> list[str]:
        binary = compiled(self.program, tuple(mpi.compiler), tuple(mpi.libraries))
        wrapper = ["sh", "-c", 'exec ip netns exec "rank$PMI_RANK" "$@"', "-"] if self.apart else []
        return [*wrapper, binary, *self.options, *self.cases_by_argument()]

    def read(self, output: str, microseconds: float, folder: Path) -> dict[str, Sample]:
        lines = [line.split() for line in output.splitlines() if line.strip()]
        if ["ranks", str(self.ranks)] not in lines:
            return {}
        cases = self.cases_by_argument()
        printed = {cases[name]: [float(word) for word in words] for name, *words in lines if name in cases}
        samples = {case: Sample(figure, tuple(probes)) for case, (figure, *probes) in printed.items()}
        return samples | ({WHOLE_JOB: Sample(microseconds)} if WHOLE_JOB in self.cases else {})


def bare(rows: list[str], rounds: int) -> dict[str, float]:
    """For those of the rows that workloads/floor.c knows, the median of its fastest way."""
    command = [compiled("floor", ("cc", "-march=native")), *rows]
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for line in subprocess.check_output(command, text=True).splitlines():
            suite, case, figure, way = line.split(maxsplit=3)
            samples[f"{suite} {case}"][way].append(float(figure))
    return {row: min(statistics.median(taken) for taken in by_way.values()) for row, by_way in samples.items()}
