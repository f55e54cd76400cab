"""Writes what a Fortran library exports: each procedure, under all the names that its binary interface has for it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .fortran import HANDLE_TYPES, SIZED_TYPES, Procedure, f08_procedures, older_procedures, rank_name
from .fortran_procedures import converting, definition, formals, taking_sections
from .spec import Family, Function

# gfortran's names for the constants of a vendor's mpi_f08. In early releases of Open MPI 4 they are variables.
HANDLE_PREFIXES: dict[str, list[str]] = {
    "standard": [],
    "mpich": ["__mpi_f08_compile_constants_MOD_"],
    "openmpi": ["__mpi_f08_types_MOD_", "ompi_f08_"],
}


@dataclass
class Body:
    procedure: Procedure
    source: str
    names: list[str] = field(default_factory=list)  # What programs call it by, without MPI_.


def bodies(functions: list[Function], interface: str) -> dict[str, Body]:
    """By their own names. A handle of mpi_f08 is passed as an INTEGER is, so most bodies serve every binding."""
    found = {}
    for procedure in older_procedures(functions):
        name = procedure.function.name
        names = [name, *[f"{name}_cptr"] * ("baseptr" in formals(procedure))]
        found[f"converting_{name}"] = Body(procedure, converting(procedure, f"converting_{name}", f08=False), names)

    for procedure in f08_procedures(functions, interface):
        differs = "buffer_addr" in formals(procedure) or procedure.extra_ierror
        converter = f"converting_{procedure.function.name}{'_f08' if differs else ''}"
        body = found.setdefault(converter, Body(procedure, converting(procedure, converter, f08=True)))
        if procedure.buffers:
            # Open MPI's module passes the address of a buffer, where ours and MPICH's pass a descriptor.
            if interface == "openmpi" and body.names:
                body.names.append(procedure.f08_name.removesuffix("ts"))
            symbol = f"describing_{procedure.function.name}"
            body = found[symbol] = Body(procedure, taking_sections(procedure, symbol, converter))
        body.names.append(procedure.f08_name)
        if interface == "mpich" and "_c_f08" in procedure.f08_name:  # MPICH 4's name for a large form.
            body.names.append(procedure.f08_name.replace("_c_f08", "_f08") + "_large")
    return found


def aliases(original: str, symbols: list[str]) -> Iterator[str]:
    return (f"CHORUS_ALIAS({symbol}, {original});\n" for symbol in symbols if symbol != original)


def entry_points(symbol: str, body: Body, interface: str, extensions: dict[str, str]) -> Iterator[str]:
    """MPI_X calls C's MPI_X, so that a profiler for C sees it. PMPI_X calls PMPI_X, so that none sees a call twice."""
    function = body.procedure.function
    plain = [f"{function.prefix}_{name}_".lower() for name in body.names]
    if extensions.get(f"MPIX_{function.name}") == function.symbol:
        plain += [name.replace("mpi_", "mpix_", 1) for name in plain]
    twins = [f"p{name}" for name in plain]
    if interface == "mpich":
        twins += [name.replace("_", "r_", 1) for name in twins if "_f08" in name]
    for callee, names in ((function.symbol, plain), (f"P{function.symbol}", twins)):
        call = f"{symbol}({', '.join([callee, *formals(body.procedure)])})"
        yield definition(body.procedure, names[0], [f"return {call}"])
        yield from aliases(names[0], names)


def sizeof_procedures() -> Iterator[str]:
    for name, (_, size) in SIZED_TYPES.items():
        ranks = ("any", *map(rank_name, range(16)))
        symbols = [f"{prefix}_sizeof_{name}_{rank}_" for prefix in ("pmpi", "mpi") for rank in ranks]
        yield f"void {symbols[0]}(void*, MPI_Fint* size, MPI_Fint* ierror) {{ *size = {size}; report(ierror, 0); }}\n"
        yield from aliases(symbols[0], symbols)


def handle_variables(families: list[Family], interface: str) -> Iterator[str]:
    handles = {name: by for family in families if family.c_type in HANDLE_TYPES for name, by in family.values.items()}
    for prefix in HANDLE_PREFIXES[interface]:
        for name, by in handles.items():
            spelling = re.sub(r"(?<=\d)_T$", "", name) if prefix == "ompi_f08_" else name
            yield f"MPI_Fint {prefix}{spelling.lower()} = {by[interface]};\n"


def fortran_symbols(
    interface: str, families: list[Family], functions: list[Function], extensions: dict[str, str]
) -> str:
    """`extensions` has the interface's other names for C functions."""
    parts = ["// Generated from spec/.\n"]
    for symbol, body in bodies(functions, interface).items():
        parts += [body.source, *(entry_points(symbol, body, interface, extensions) if body.names else ())]
    return "".join([*parts, *sizeof_procedures(), *handle_variables(families, interface)])
