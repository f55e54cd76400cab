#!/usr/bin/env python3
"""Usage: generate.py OUTPUT_FOLDER. Writes everything that is derived from spec/."""

import sys
from pathlib import Path

from generator import vendors
from generator.c_header import mpi_header
from generator.core_constants import core_header
from generator.entry_points import entry_points
from generator.fortran_modules import fortran_source
from generator.fortran_symbols import fortran_symbols
from generator.spec import Family, Function, SpecError, read_constants, read_functions, read_kinds

ROOT = Path(__file__).resolve().parent.parent


def write(path: Path, content: str) -> None:
    """Leaves an unchanged file alone, so that nothing is rebuilt for it."""
    if not path.exists() or path.read_text() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)


def template(folder: str, interface: str) -> str:
    content = (ROOT / f"src/abi/{folder}/mpi.h.in").read_text()
    for part in (f"{interface}/types", "common_types", "removed_names"):
        if (mark := f"@{Path(part).name.upper()}@\n") in content:
            content = content.replace(mark, (ROOT / f"src/abi/{part}.h.in").read_text())
    return content


def generate_vendor(output: Path, interface: str, families: list[Family], functions: list[Function]) -> None:
    conversions = vendors.fortran_conversions(functions)
    names = dict(vendors.read_names(ROOT / "spec/vendors/names.txt", interface))
    names |= {f"MPI_{function.name}": same for same, function in conversions.items()}
    declared = [*functions, *conversions.values()]
    write(output / "mpi.h", mpi_header(template("vendor", interface), families, declared, interface))
    write(output / "abi_tables.hpp", vendors.tables_header(families, interface))
    write(output / "objects.inc", vendors.objects(families, interface))
    write(output / "refusals.inc", vendors.refusals(names))
    write(output / "aliases.ld", vendors.aliases_script(names))


def generate_fortran(
    output: Path, interface: str, families: list[Family], functions: list[Function], callbacks: list[Function]
) -> None:
    families = [family for family in families if "extension" not in family.options]
    functions = [function for function in functions if function.fortran or not function.extension]
    names = dict(vendors.read_names(ROOT / "spec/vendors/names.txt", interface))
    write(output / "procedures.inc", fortran_symbols(interface, families, functions, names))
    # An interface's own template takes the place of the common one.
    templates = {p.stem: p for folder in ("modules", interface) for p in ROOT.glob(f"src/fortran/{folder}/*.in")}
    for name, path in templates.items():
        write(output / name, fortran_source(path.read_text(), interface, families, functions, callbacks))


def generate(output: Path) -> None:
    families = read_constants(ROOT / "spec/constants.txt")
    kinds = read_kinds(ROOT / "spec/kinds.txt")
    chapters = {path.stem: read_functions(kinds, path) for path in sorted(ROOT.glob("spec/functions/*.txt"))}
    functions = sorted((function for chapter in chapters.values() for function in chapter), key=lambda f: f.name)

    write(output / "generated/constants.hpp", core_header(families))
    for name, chapter in chapters.items():
        write(output / f"generated/{name}.inc", entry_points(name, chapter))
    write(output / "standard/mpi.h", mpi_header(template("standard", "standard"), families, functions, "standard"))
    callbacks = read_functions(kinds, ROOT / "spec/fortran_callbacks.txt")
    for interface in ("standard", "mpich", "openmpi"):
        generate_fortran(output / interface / "fortran", interface, families, functions, callbacks)

    vendor_functions = read_functions(kinds, ROOT / "spec/vendors/functions.txt")
    write(output / "generated/vendor_functions.inc", entry_points("../vendors/functions", vendor_functions))
    for interface in ("mpich", "openmpi"):
        generate_vendor(output / interface, interface, families, functions + vendor_functions)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        generate(Path(sys.argv[1]))
    except SpecError as mistake:
        sys.exit(str(mistake))
