#!/usr/bin/env python3
"""Prints the tables of a run again, from the file that bench/run.py --json wrote."""

import argparse
from collections import defaultdict
from pathlib import Path

from mpis import OURS, PEERS
from results import BARE, Results, lead, load
from suites import GOALS, all_suites
from summaries import goal, short_rows, summary

NAME_WIDTH, FIGURE_WIDTH, RATIO_WIDTH = 28, 12, 8


def number(figure: float | None, otherwise: str = "") -> str:
    return otherwise if figure is None else f"{figure:.2f}"


def cells(results: Results, unit: str) -> list[list[str]]:
    """The headings, and then the rows."""
    names = [name for name in (*PEERS, OURS) if any(name in figures for figures in results.values())]
    has_goals, short = any(map(goal, results)), short_rows(results)
    lines = [[unit, *names, *([BARE, "lead", "goal", ""] if has_goals else ["lead"])]]
    for row, figures in results.items():
        last = [number(lead(figures))]
        if has_goals:
            last = [number(figures.get(BARE)), *last, number(goal(row)), "short" if row in short else ""]
        lines.append([row.name, *(number(figures.get(name), "-") for name in names), *last])
    return lines


def as_text(lines: list[list[str]]) -> list[str]:
    name_width = max(NAME_WIDTH, *(len(line[0]) for line in lines))
    widths = [{"lead": RATIO_WIDTH, "goal": RATIO_WIDTH, "": len("  short")}.get(h, FIGURE_WIDTH) for h in lines[0][1:]]
    return [(name.ljust(name_width) + "".join(map(str.rjust, rest, widths))).rstrip() for name, *rest in lines]


def as_markdown(lines: list[list[str]]) -> list[str]:
    heading, *rows = (f"| {' | '.join(line)} |" for line in lines)
    return [heading, "|---" + "|--:" * (len(lines[0]) - 1) + "|", *rows, ""]


def print_table(results: Results, unit: str, markdown: bool) -> None:
    lines = (as_markdown if markdown else as_text)(cells(results, unit))
    if any(OURS in figures for figures in results.values()):
        lines += [f"- {line}" if markdown else line for line in summary(results)]
    print(*lines, "", sep="\n")


def print_tables(results: Results, markdown: bool) -> None:
    """One for each suite and state, except that the suites with goals share theirs."""
    tables: dict[tuple[str, str], Results] = defaultdict(dict)
    for row, figures in results.items():
        tables[next(iter(GOALS)) if row.suite in GOALS else row.suite, row.state][row] = figures
    suites = all_suites([], 0)
    for (suite, state), table in tables.items():
        print_table(table, f"{state}: {suites[suite].unit}" if state else suites[suite].unit, markdown)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, metavar="RESULTS.json")
    parser.add_argument("--markdown", action="store_true")
    arguments = parser.parse_args()
    try:
        results = load(arguments.results)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    print_tables(results, arguments.markdown)


if __name__ == "__main__":
    main()
