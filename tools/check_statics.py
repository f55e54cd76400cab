#!/usr/bin/env python3
"""Usage: check_statics.py OBJECT_FILE... Checks that the library has no mutable static but those listed here."""

import re
import subprocess
import sys
from collections.abc import Iterator

# Everything else belongs to the process, or to a worker.
ALLOWED = {
    "process",
    # Thread-locals.
    "Call::innermost",
    "LibraryLock::inside",
    "Side::held",
    "short_lock_depth",
    "thread_place",
    "room_for_call",
    "tools::this_thread",
    "tools::outermost",
    "tools::timed",
}

# Constants with addresses in them are in .data.rel.ro. One that is initialised at run time counts as mutable.
WRITABLE = re.compile(r"\.(t?bss|t?data(?!\.rel\.ro))")
# The compiler's and the C++ library's own.
FOREIGN = re.compile(r"DW\.ref\.|__|\.|std::")


def mutable_statics(path: str) -> Iterator[str]:
    table = subprocess.run(["nm", "--format=sysv", "--demangle", path], capture_output=True, text=True, check=True)
    for line in table.stdout.splitlines():
        name, *_, section = line.rsplit("|", 6) if "|" in line else ("", "")
        if WRITABLE.match(section) and not FOREIGN.match(name):
            yield re.sub(r"chorus::|\(anonymous namespace\)::", "", name).strip()


def main(paths: list[str]) -> None:
    found = {name: path for path in paths for name in mutable_statics(path)}
    if extra := [f"{path}: {name} is a mutable static" for name, path in sorted(found.items()) if name not in ALLOWED]:
        sys.exit("\n".join(extra))
    print(f"{len(paths)} object files have no mutable static but: {', '.join(sorted(found))}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
