"""Writes what a Fortran compiler reads: the parts of mpif.h and of the modules that their templates name."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from .fortran import HANDLE_TYPES, SIZED_TYPES, Procedure, f08_procedures, older_procedures, rank_name
from .spec import Family, Function, Parameter

TYPES = {
    "int": "integer",
    "int[3]": "integer",
    "bool": "logical",
    "double": "double precision",
    "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
    "MPI_Count": "integer(MPI_COUNT_KIND)",
    "MPI_Offset": "integer(MPI_OFFSET_KIND)",
    **dict.fromkeys(("char", "char**", "char***"), "character(len=*)"),
}
OBJECTS = (*HANDLE_TYPES, "MPI_Status")
SHAPES = {"int[3]": "(3, *)", "char**": "(*)", "char***": "(count, *)"}
UNCHECKED = ("!GCC$ ATTRIBUTES NO_ARG_CHECK ::", "!DEC$ ATTRIBUTES NO_ARG_CHECK ::", "!DIR$ IGNORE_TKR")


def declaration(procedure: Procedure, parameter: Parameter, f08: bool) -> str:
    """Only mpi_f08 gives intents, because older programs are careless about them."""
    c_type, name = procedure.c_type(parameter), parameter.name
    shape = SHAPES.get(c_type, "" if parameter.length is None else "(*)")
    if c_type.endswith(("function*", "function_c*")):
        return f"procedure({c_type[:-1]}) :: {name}" if f08 else f"external :: {name}"
    if not f08 and (c_type == "void" or name == "buffer_addr"):
        return "\n".join([*(f"{directive} {name}" for directive in UNCHECKED), f"type(*) :: {name}(*)"])
    if c_type == "void":
        attributes = [", asynchronous"] * procedure.asynchronous + [", intent(in)"] * (parameter.direction == "in")
        return f"type(*){''.join(attributes)} :: {name}(..)"
    if c_type == "void*":
        type_name = "type(c_ptr)" if f08 else TYPES["MPI_Aint"]
    elif c_type in OBJECTS:
        type_name = f"type({c_type})" if f08 else "integer"
    else:
        type_name = TYPES[c_type]
    if c_type == "MPI_Status" and not f08:
        shape = f"(MPI_STATUS_SIZE{', *' if shape else ''})"
    # What is given for these may be a sentinel.
    may_be_ignored = c_type == "MPI_Status" or parameter.kind.name == "weight" or name == "array_of_errcodes"
    has_intent = f08 and not (may_be_ignored and parameter.direction == "out")
    intent = "in" if procedure.name == "Cancel" else parameter.direction
    return f"{type_name}{f', intent({intent})' if has_intent else ''} :: {name}{shape}"


def interface_body(name: str, declarations: dict[str, str], result: str = "") -> str:
    unit = "function" if result else "subroutine"
    head = f"{result} {unit} {name}({', '.join(declarations)})".lstrip().replace(", ", ", &\n    ")
    # A private C_PTR in the module itself makes gfortran 12 crash on programs that call C_ASSOCIATED.
    uses = ["use, intrinsic :: iso_c_binding, only: c_ptr"] * any("(c_ptr)" in text for text in declarations.values())
    return "\n".join([head, *uses, "import", *declarations.values(), f"end {unit}"])


def body_for(procedure: Procedure, name: str, f08: bool, **overrides: str) -> str:
    declarations = {p.name: declaration(procedure, p, f08) for p in procedure.parameters} | overrides
    if procedure.has_ierror:
        declarations["ierror"] = f"integer{', optional, intent(out)' if f08 else ''} :: ierror"
    result = procedure.function.result
    return interface_body(f"{procedure.function.prefix}_{name}", declarations, TYPES[result.c_type] if result else "")


def with_twins(prefix: str, generic: str, bodies: dict[str, str]) -> Iterator[str]:
    """Interface bodies by their names, under a generic name if one is given, and the same for profilers."""
    yield from (f"interface {generic and f'{prefix}_{generic}'}", *bodies.values(), "end interface")
    yield from (f"procedure({prefix}_{name}) :: P{prefix}_{name}" for name in bodies)
    if generic:
        twins = (f"procedure :: P{prefix}_{name}" for name in bodies)
        yield from (f"interface P{prefix}_{generic}", *twins, "end interface")


def mpi_interfaces(functions: list[Function]) -> Iterator[str]:
    for name, (first, *others) in groupby(older_procedures(functions), key=lambda procedure: procedure.name):
        bodies = {p.function.name: body_for(p, p.function.name, f08=False) for p in (first, *others)}
        if any(p.name == "baseptr" for p in first.parameters):
            bodies[f"{name}_cptr"] = body_for(first, f"{name}_cptr", f08=False, baseptr="type(c_ptr) :: baseptr")
        yield from with_twins(first.function.prefix, name if len(bodies) > 1 else "", bodies)


def f08_generic(procedure: Procedure) -> str:
    """Fortran cannot choose a form by the interface of a callback."""
    return procedure.function.name if procedure.matches("Op_create|Register_datarep") else procedure.name


def f08_interfaces(functions: list[Function], interface: str) -> Iterator[str]:
    by_generic = groupby(sorted(f08_procedures(functions, interface), key=f08_generic), key=f08_generic)
    for generic, (first, *others) in by_generic:
        bodies = {p.f08_name: body_for(p, p.f08_name, f08=True) for p in (first, *others)}
        yield from with_twins(first.function.prefix, generic, bodies)


def callback_interfaces(callbacks: list[Function]) -> Iterator[str]:
    for callback in map(Procedure, callbacks):
        declarations = {p.name: declaration(callback, p, True).replace(", intent(in)", "") for p in callback.parameters}
        addresses = {p.name: f"type(c_ptr), value :: {p.name}" for p in callback.buffers}
        yield interface_body(f"MPI_{callback.function.name}", declarations | addresses)


def sizeof_interfaces(shapes: dict[str, str]) -> Iterator[str]:
    for name, (type_name, _) in SIZED_TYPES.items():
        for rank, shape in shapes.items():
            yield f"subroutine MPI_Sizeof_{name}_{rank}(x, size, ierror)\n{type_name} :: x{shape}"
            yield f"integer :: size\ninteger{', optional' if shape == '(..)' else ''} :: ierror\nend subroutine"


def fortran_constant(family: Family, name: str, interface: str) -> tuple[str, int]:
    """The name and value that Fortran has for a constant of C's."""
    value = family.values[name][interface]
    if name.startswith("MPI_F_"):  # The size of a status, and the places in it, which Fortran counts from 1.
        return name.replace("_F_", "_"), value if name.endswith("_SIZE") else value + 1
    if name.startswith("MPI_MAX_"):  # A string needs no room for a terminator.
        return name, value - 1
    is_key = family.options.get("enum") == "BuiltinKey" and name != "MPI_KEYVAL_INVALID"
    return name, value + 1 if is_key and interface == "mpich" else value


def integer_constants(families: list[Family], interface: str) -> Iterator[str]:
    for family in (family for family in families if family.c_type in TYPES.keys() - SHAPES.keys()):
        for c_name in (name for name in family.values if not name.startswith("MPI_T_")):
            name, value = fortran_constant(family, c_name, interface)
            yield f"{TYPES[family.c_type]} {name}\nparameter ({name} = {value})"


def handle_constants(families: list[Family], interface: str, f08: bool) -> Iterator[str]:
    for family in (family for family in families if family.c_type in HANDLE_TYPES):
        form = (
            f"type({family.c_type}), parameter :: {{}} = {family.c_type}({{}})"
            if f08
            else "integer, parameter :: {} = {}"
        )
        yield from (form.format(name, by[interface]) for name, by in family.values.items())


def for_each_handle(template: str) -> str:
    """Repeats each paragraph that names @HANDLE@."""
    paragraphs = []
    for text in template.split("\n\n"):
        paragraphs += [text.replace("@HANDLE@", handle) for handle in HANDLE_TYPES] if "@HANDLE@" in text else [text]
    return "\n\n".join(paragraphs)


def fortran_source(
    template: str, interface: str, families: list[Family], functions: list[Function], callbacks: list[Function]
) -> str:
    """Replaces each line that holds only the name of a part, and keeps its indentation."""
    fixed_ranks = {rank_name(rank): f"({'1,' * (rank - 1)}*)" if rank else "" for rank in range(8)}
    parts: dict[str, Iterable[str]] = {
        "INTEGERS": integer_constants(families, interface),
        "INTEGER_HANDLES": handle_constants(families, interface, f08=False),
        "F08_HANDLES": handle_constants(families, interface, f08=True),
        "SIZEOF_EACH_RANK": sizeof_interfaces(fixed_ranks),
        "SIZEOF_ANY_RANK": sizeof_interfaces({"any": "(..)"}),
        "CALLBACKS": callback_interfaces(callbacks),
        "MPI_PROCEDURES": mpi_interfaces(functions),
        "F08_PROCEDURES": f08_interfaces(functions, interface),
    }

    def part(line: re.Match[str]) -> str:
        return "\n".join(line[1] + text for text in "\n".join(parts[line[2]]).splitlines())

    template = template.replace("@VENDOR_TYPES@", "mpi_constants" if interface == "mpich" else "mpi_types")
    return re.sub(r"^( *)@(\w+)@$", part, for_each_handle(template), flags=re.MULTILINE)
