"""One start of an MPI's launcher, and the figures that come of it."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from mpis import Mpi

SECONDS_TO_END = 5


@dataclass
class Sample:
    figure: float
    probes: tuple[float, ...] = ()  # See states.py.


@dataclass
class Job(ABC):
    ranks: int
    settings: list[str]
    cases: list[str]
    limit_s: int = 40
    beside_busy_process: bool = False

    @abstractmethod
    def prepare(self, mpi: Mpi, folder: Path) -> list[str]:
        """Readies the job's empty working folder, and returns the program with its arguments."""

    @abstractmethod
    def read(self, output: str, microseconds: float, folder: Path) -> dict[str, Sample]:
        """By case, from what a job printed and how long it took. Empty if its answer is wrong."""

    def run(self, name: str, mpi: Mpi) -> dict[str, Sample]:
        """Empty if the job failed or hung."""
        with tempfile.TemporaryDirectory() as path, busy_process() if self.beside_busy_process else nullcontext():
            folder = Path(path)
            command = [*mpi.command(self.ranks, self.settings), *self.prepare(mpi, folder)]
            began = time.perf_counter()
            ended = run_for_at_most(self.limit_s, command, mpi.environment(self.settings), folder)
            elapsed = time.perf_counter() - began
            samples = self.read(ended.stdout, elapsed * 1e6, folder) if ended.returncode == 0 else {}
        if not samples:
            why = ended.stderr.strip()[:200] or f"status {ended.returncode}, after {ended.stdout[-100:]}"
            print(f"{name} failed the job of {self.cases[0]} at {self.ranks} ranks: {why!r}", file=sys.stderr)
        return samples


def run_for_at_most(
    seconds: int, command: list[str], environment: dict[str, str], folder: Path
) -> subprocess.CompletedProcess[str]:
    with subprocess.Popen(
        command,
        env=environment,
        cwd=folder,
        text=True,
        errors="replace",
        start_new_session=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        # With a timeout, Python would poll for the exit, and its naps would count towards a whole job's time.
        usual = signal.signal(signal.SIGALRM, raise_timeout)
        signal.alarm(seconds)
        try:
            output, errors = process.communicate()
        except TimeoutError:
            return subprocess.CompletedProcess(command, 1, "", f"it did not end in {seconds} s")
        finally:
            signal.alarm(0)
            signal.signal(signal.SIGALRM, usual)
            if process.returncode is None:
                end(process)
    return subprocess.CompletedProcess(command, process.wait(), output, errors)


def raise_timeout(*_: object) -> None:
    raise TimeoutError


def end(launcher: subprocess.Popen[str]) -> None:
    """Asks first, so that it can end its ranks."""
    os.killpg(launcher.pid, signal.SIGTERM)
    try:
        launcher.communicate(timeout=SECONDS_TO_END)
    except subprocess.TimeoutExpired:
        os.killpg(launcher.pid, signal.SIGKILL)


@contextmanager
def busy_process() -> Iterator[None]:
    """It competes for our cores, and stops by itself should this process be killed."""
    with subprocess.Popen(["sh", "-c", "while kill -0 $PPID; do :; done"], stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()
