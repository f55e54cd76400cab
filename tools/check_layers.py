#!/usr/bin/env python3
"""Usage: check_layers.py SOURCE_FOLDER. Checks that each room of the source uses only the rooms that it may."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from generator.spec import read_functions, read_kinds

SPEC = Path(__file__).resolve().parent.parent / "spec"

# A room is a folder, and a folder inside it may be a room of its own.
CORE = ["base", "os", "process", "object", "gpu", "datatype", "platform", "runtime", "transport", "platform/linux"]
CORE += ["engine", "comm", "recovery", "coll", "construct", "dynamic", "rma", "io", "tools", "startup"]
BINDING = ["api", "abi"]
LIBRARY = CORE + BINDING
REPORTS = [f"tools/{tool}/report" for tool in ("deadlock", "check", "profile")]
# What mpiexec shares with the library: whole rooms, and the files that say what ranks tell it and how to wake one.
SHARED = ["base", "os", "process", "runtime", "platform/doorbell.hpp", "platform/linux/wake.hpp", "tools/call_site.hpp"]
SHARED += ["tools/deadlock/answer.hpp", "tools/check/records.hpp", "tools/check/suppression.hpp"]
SHARED += ["tools/profile/records.hpp", "tools/profile/packed_sites.hpp"]
SHARED += ["transport/address.hpp", "transport/tcp/sockets.hpp"]  # For links between agents.
MAY_INCLUDE = {
    **{room: CORE[: place + 1] for place, room in enumerate(CORE)},
    **dict.fromkeys(BINDING, LIBRARY),
    "launcher/common": [*SHARED, "launcher/common"],
    **{room: [*SHARED, "launcher/common", room] for room in REPORTS},
    "launcher": [*SHARED, *REPORTS, "launcher/common", "launcher"],
    "fortran": ["fortran", "engine/request/staging.hpp"],
    "cli": [*LIBRARY, "launcher/common", "launcher", "cli"],
}

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">]', re.MULTILINE)
# Whatever may hold a name without using it: comments and literals. Numbers come first, for their digit separators.
INERT = re.compile(
    r"""\b\d[\w']*|//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL
)


def mpi_functions() -> set[str]:
    kinds = read_kinds(SPEC / "kinds.txt")
    functions = [function for path in SPEC.glob("functions/*.txt") for function in read_functions(kinds, path)]
    return {prefix + function.symbol for function in functions for prefix in ("", "P")}


def line_of(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def room_of(path: Path) -> str | None:
    return next((str(folder) for folder in path.parents if str(folder) in MAY_INCLUDE), None)


def violations(path: Path, source: str, functions: set[str]) -> Iterator[tuple[int, str]]:
    """The lines that break a rule, and how. `path` starts with the file's room."""
    room = room_of(path)
    if room is None:
        yield 1, f"{path.parts[0]} is not a room; give it a place in {Path(__file__).name}"
        return
    for include in INCLUDE.finditer(source):
        target = Path(os.path.normpath(path.parent / include[1] if include[1].startswith(".") else include[1]))
        if target.name == "mpi.h" and not {"api", "fortran"} & {*MAY_INCLUDE[room]}:
            yield line_of(include), f"{room} may not include mpi.h"
        elif room_of(target) is not None and not {room_of(target), str(target)} & {*MAY_INCLUDE[room]}:
            yield line_of(include), f"{room} may not include {target}"
    if room in LIBRARY:
        code = INERT.sub(lambda inert: " " + "\n" * inert[0].count("\n"), source)
        for name in re.finditer(r"\bP?MPIX?_\w+", code):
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
