"""The figures of a run, and their JSON file."""

import json
from pathlib import Path
from typing import NamedTuple

from mpis import OURS

BARE = "bare"


class Row(NamedTuple):
    suite: str
    ranks: int
    case: str
    state: str = ""  # See states.py. Without one, the row is of all samples.

    @property
    def name(self) -> str:
        return f"{self.suite}/{self.ranks} {self.case}"


Figures = dict[str, float | None]  # By MPI, or BARE. None if it failed or sat out.
Results = dict[Row, Figures]


def best_peer(figures: Figures) -> float | None:
    return min((figure for name, figure in figures.items() if figure and name not in (OURS, BARE)), default=None)


def lead(figures: Figures) -> float | None:
    best, own = best_peer(figures), figures.get(OURS)
    return best / own if best and own else None


def save(results: Results, path: Path) -> None:
    rows = {f"{row.name} {row.state}".strip(): figures for row, figures in results.items()}
    path.write_text(json.dumps(rows, indent=1))


def load(path: Path) -> Results:
    """Raises OSError or ValueError."""
    results: Results = {}
    try:
        for key, figures in json.loads(path.read_text()).items():
            suite, ranks, *case_and_state = key.replace("/", " ", 1).split()
            results[Row(suite, int(ranks), *case_and_state)] = {
                name: each and float(each) for name, each in figures.items()
            }
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not what bench/run.py --json writes: {error}") from error
    return results
