"""Usage: write_layer.py FILE. Writes a profiling layer that passes each of MPI's buffers through ON_DEVICE."""

import sys
from pathlib import Path

from generate import ROOT, write
from generator.c_header import c_name, prototype
from generator.spec import read_functions, read_kinds

# Their buffers hold no data of the program's.
OTHER_CHAPTERS = {"abi", "buffers", "environment", "tool_events", "tool_variables"}


def wrapper(function):
    parameters = (*function.parameters, *(function.form or ()))
    arguments = ", ".join(f"ON_DEVICE({c_name(p)})" if p.kind.name == "buffer" else c_name(p) for p in parameters)
    return f"{prototype(function)} {{ return P{function.symbol}({arguments}); }}\n"


kinds = read_kinds(ROOT / "spec/kinds.txt")
chapters = [path for path in sorted(ROOT.glob("spec/functions/*.txt")) if path.stem not in OTHER_CHAPTERS]
functions = [function for path in chapters for function in read_functions(kinds, path)]
write(Path(sys.argv[1]), "".join(wrapper(f) for f in functions if any(p.kind.name == "buffer" for p in f.parameters)))
