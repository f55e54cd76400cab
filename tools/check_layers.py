#!/usr/bin/env python3
"""Usage: check_layers.py SOURCE_FOLDER. Checks that each room of the source uses only the rooms that it may."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from generator.spec import read_functions, read_kinds

SPEC = Path(__file__).resolve().parent.parent / "spec"

CORE = ["base", "object", "datatype", "boot", "transport", "engine", "comm", "coll", "construct", "dynamic"]
CORE += ["rma", "io", "insight"]
BINDING = ["api", "abi"]
LIBRARY = CORE + BINDING
MAY_INCLUDE = {
    **{room: CORE[: place + 1] for place, room in enumerate(CORE)},
    **dict.fromkeys(BINDING, LIBRARY),
    "launcher": ["base", "boot", "launcher"],
    "fortran": ["fortran"],
    "cli": [*LIBRARY, "launcher", "cli"],
}
# The Fortran library sits on the C functions. This header declares the one other function that is exported for it.
ALSO_INCLUDES = {"fortran": [Path("engine/staging.hpp")]}

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">]', re.MULTILINE)
# Whatever may hold a name without using it: comments and literals. Numbers come first, for their digit separators.
INERT = re.compile(
    r"""\b\d[\w']*|//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL
)


def mpi_functions() -> set[str]:
    kinds = read_kinds(SPEC / "kinds.txt")
    functions = [function for path in SPEC.glob("functions/*.txt") for function in read_functions(kinds, path)]
    return {prefix + function.name for function in functions for prefix in ("MPI_", "PMPI_")}


def line_of(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def violations(path: Path, source: str, functions: set[str]) -> Iterator[tuple[int, str]]:
    """The lines that break a rule, and how. `path` starts with the file's room."""
    room = path.parts[0]
    if room not in MAY_INCLUDE:
        yield 1, f"{room} is not a room; give it a place in {Path(__file__).name}"
        return
    for include in INCLUDE.finditer(source):
        target = Path(os.path.normpath(path.parent / include[1] if include[1].startswith(".") else include[1]))
        if target in ALSO_INCLUDES.get(room, []):
            continue
        if target.name == "mpi.h" and not {"api", "fortran"} & {*MAY_INCLUDE[room]}:
            yield line_of(include), f"{room} may not include mpi.h"
        elif target.parts[0] in MAY_INCLUDE and target.parts[0] not in MAY_INCLUDE[room]:
            yield line_of(include), f"{room} may not include {target}"
    if room in LIBRARY:
        code = INERT.sub(lambda inert: " " + "\n" * inert[0].count("\n"), source)
        for name in re.finditer(r"\bP?MPI_\w+", code):
            if name[0] in functions:
                yield line_of(name), f"the library may not call {name[0]}; call the core instead"


def main(folder: Path) -> None:
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".c", ".h", ".cpp", ".hpp"))
    if not paths:
        sys.exit(f"{folder} holds no source files")
    functions = mpi_functions()
    found = [
        f"{path}:{line}: {message}"
        for path in paths
        for line, message in violations(path.relative_to(folder), path.read_text(), functions)
    ]
    if found:
        sys.exit("\n".join(found))
    print(f"{len(paths)} files keep to their layers")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
