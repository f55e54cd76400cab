"""The lines under a table: what its rows come to."""

import statistics
from collections.abc import Iterator
from itertools import pairwise

from mpis import OURS
from results import Results, Row, best_peer, lead
from sizes import operation_and_size
from suites import GOALS

TOLERATED_LAG = 1.1
CLIFF = 1.5  # The step in time over the step in size.


def goal(row: Row) -> float | None:
    return GOALS.get(row.suite, {}).get(str(row.ranks), {}).get(row.case)


def short_rows(results: Results) -> list[Row]:
    """A row with no lead is short too, unless it merely lacks samples in one state."""
    return [
        row
        for row, figures in results.items()
        if OURS in figures and (lead(figures) or not row.state) and (lead(figures) or 0) < (goal(row) or 0)
    ]


def median_lead(results: Results) -> str:
    """Unlike a mean, it is not lifted by one row with a huge lead."""
    leads = [each for each in map(lead, results.values()) if each]
    return f"median lead {statistics.median(leads or [0]):.2f}"


def against_goals(results: Results) -> Iterator[str]:
    yield f"{median_lead(results)}; {len(short_rows(results))} of {len(results)} rows short of their goal"


def against_peers(results: Results) -> Iterator[str]:
    if leads := {row: each for row, figures in results.items() if (each := lead(figures))}:
        behind = {row: 1 / each for row, each in leads.items() if 1 / each > TOLERATED_LAG}
        count = f"{len(behind)} of {len(leads)} rows"
        yield f"{median_lead(results)}; {count} more than {TOLERATED_LAG - 1:.0%} behind the best peer"
        yield from (f"behind: {row.name} is {lag:.2f} times the best peer's" for row, lag in behind.items())


def cliffs(results: Results) -> Iterator[str]:
    for before, after in pairwise(results):
        (operation, small), (next_operation, large) = operation_and_size(before.case), operation_and_size(after.case)
        low, high = results[before].get(OURS), results[after].get(OURS)
        same_curve = (before.ranks, operation) == (after.ranks, next_operation)
        if same_curve and low and high and high / low > CLIFF * large / small:
            peer_low, peer_high = best_peer(results[before]), best_peer(results[after])
            peer = f" (the best peer {peer_high / peer_low:.1f})" if peer_low and peer_high else ""
            yield f"cliff: {after.name} takes {high / low:.1f} times as long as {before.case}{peer}"


def growth(results: Results) -> Iterator[str]:
    for few, many in pairwise(sorted(results, key=lambda row: (row.case, row.ranks))):
        low, high = results[few].get(OURS), results[many].get(OURS)
        if few.case == many.case and low and high:
            yield f"{few.case}: {high / low:.2f} times as much with {many.ranks // few.ranks} times the ranks"


def summary(results: Results) -> Iterator[str]:
    """Of the rows of one table."""
    suite = next(iter(results)).suite
    yield from against_goals(results) if suite in GOALS else against_peers(results)
    if more := {"sweep": cliffs, "growth": growth}.get(suite):
        yield from more(results)
