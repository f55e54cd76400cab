#!/usr/bin/env python3
"""Usage: generate.py OUTPUT_FOLDER. Writes everything that is derived from spec/."""

import sys
from pathlib import Path

from generator.c_header import mpi_header
from generator.core_constants import core_header
from generator.entry_points import entry_points
from generator.spec import SpecError, read_constants, read_functions, read_kinds

ROOT = Path(__file__).resolve().parent.parent


def write(path: Path, content: str) -> None:
    """Leaves an unchanged file alone, so that nothing is rebuilt for it."""
    if not path.exists() or path.read_text() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)


def generate(output: Path) -> None:
    families = read_constants(ROOT / "spec/constants.txt")
    kinds = read_kinds(ROOT / "spec/kinds.txt")
    chapters = {path.stem: read_functions(kinds, path) for path in sorted(ROOT.glob("spec/functions/*.txt"))}
    functions = sorted((function for chapter in chapters.values() for function in chapter), key=lambda f: f.name)

    write(output / "generated/constants.hpp", core_header(families))
    for name, chapter in chapters.items():
        write(output / f"generated/{name}.inc", entry_points(name, chapter))
    for template in ROOT.glob("src/abi/*/mpi.h.in"):
        interface = template.parent.name
        write(output / interface / "mpi.h", mpi_header(template.read_text(), families, functions, interface))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        generate(Path(sys.argv[1]))
    except SpecError as mistake:
        sys.exit(str(mistake))
