"""Writes the bodies of the Fortran procedures. Each converts its arguments with src/fortran/, and calls the C function
that it is given."""

from .c_header import c_name
from .fortran import HANDLE_TYPES, Procedure
from .spec import Parameter

# Where converting each argument alone will not do, one of these gets the C function and the arguments.
ADAPTERS = {
    r"\w+_get_attr|Attr_get": "get_attribute",
    r"\w+_set_attr|Attr_put": "set_attribute",
    r"\w+_create_keyval": "create_key<{owner}>",
    r"Keyval_create": "create_key<Comm>",
    r"\w+_create_errhandler": "create_errhandler<{owner}>",
    r"Op_create": "create_op",
    r"Grequest_start": "start_grequest",
    r"Register_datarep": "register_datarep",
    r"Comm_spawn|Comm_spawn_multiple": "spawn",
}
SENTINELS = {"buffer": "buffer_at", "status": "status_at", "weight": "weights_at"}
# Blanks at the start of these strings are dropped too.
STRIPPED = ("key", "value", "command", "port_name", "service_name")

# What the mpi_f08 forms do with an array section.
NEEDS_CONTIGUOUS = r"\w*[Bb]uffer_attach|\w+_attach_buffer|Win_create|Win_attach|Psend_init|Precv_init"
NEEDS_ADDRESS = r"Get_address|Free_mem|Win_detach|Fetch_and_op|Compare_and_swap|File_\w+_end"


def choose(table: dict[str, str], procedure: Procedure) -> str | None:
    return next((value for pattern, value in table.items() if procedure.matches(pattern)), None)


def handle_kind(c_type: str) -> str:
    return c_type.removeprefix("MPI_").replace("Datatype", "Type")


def handle_argument(procedure: Procedure, parameter: Parameter) -> str:
    kind, name = handle_kind(parameter.kind.c_type), c_name(parameter)
    length = "1" if parameter.length is None else f"*{parameter.length}"
    if parameter.length == "":
        if not procedure.function.body.endswith("alltoallw"):
            return name
        peers = "neighbors" if procedure.function.body.startswith("neighbor") else "partners"
        length = f"{peers}(*comm, {'sendbuf, true' if name == 'sendtypes' else 'recvbuf, false'})"
    if parameter.direction == "in" and parameter.length is None:
        return f"{kind}::to_c(*{name})"
    return f"Handles<{kind}>({name}, {length}, Direction::{parameter.direction}).data()"


def argument(procedure: Procedure, parameter: Parameter, f08: bool) -> str:
    """The expression for a parameter of the C function. Its temporaries write results back as they end."""
    c_type, kind, name = procedure.c_type(parameter), parameter.kind.name, c_name(parameter)
    if parameter not in procedure.parameters:
        return "{}"
    if c_type in HANDLE_TYPES:
        return handle_argument(procedure, parameter)
    if c_type == "char" and parameter.direction == "in":
        return f"Text{{{name}, {name}_length}}.{'stripped' if name in STRIPPED else 'trimmed'}().c_str()"
    if c_type == "char":
        return f"TextOut({name}, {name}_length).data()"
    if c_type in ("char**", "char***"):
        return f"Text{{{name}, {name}_length}}"
    if kind in SENTINELS and c_type != "bool":
        return f"{SENTINELS[kind]}({name})"
    if kind == "index" and parameter.direction == "out":
        return f"Indices({name}{'' if parameter.length is None else ', outcount'}).data()"
    if name == "array_of_errcodes":
        return f"codes_at({name})"
    if name in ("buflen", "pset_len"):
        return f"TextLength({name}).data()"
    if name == "buffer_addr":
        return f"Detached({name}, {str(f08).lower()}).data()"
    if parameter.direction != "in" or parameter.length is not None or parameter.kind.c_type.endswith("*"):
        return name
    return f"c_key(*{name})" if kind == "keyval" else f"*{name}"


def formals(procedure: Procedure) -> dict[str, str]:
    """The types of what Fortran passes, by name. The lengths of strings come last."""
    types = {}
    for parameter in procedure.parameters:
        c_type = procedure.c_type(parameter)
        if c_type in (*HANDLE_TYPES, "MPI_Status", "bool"):
            c_type = "MPI_Fint"
        c_type = {"int[3]": "Range", "void*": "void", "char**": "char", "char***": "char"}.get(c_type, c_type)
        types[c_name(parameter)] = "Procedure" if c_type.endswith("*") else f"{c_type}*"
    lengths = {f"{name}_length": "std::size_t" for name, c_type in types.items() if c_type == "char*"}
    return types | ({"ierror": "MPI_Fint*"} if procedure.has_ierror else {}) | lengths


def definition(procedure: Procedure, symbol: str, statements: list[str], *first: str) -> str:
    result = procedure.function.result
    declarations = ", ".join([*first, *(f"{c_type} {name}" for name, c_type in formals(procedure).items())])
    lines = "".join(f"    {statement};\n" for statement in statements)
    return f"{result.c_type if result else 'void'} {symbol}({declarations}) {{\n{lines}}}\n"


def body(procedure: Procedure, symbol: str, statements: list[str]) -> str:
    """A procedure and its profiling twin share it."""
    callee = f"decltype(P{procedure.function.symbol})* c_function"
    return f"[[gnu::noinline]] static {definition(procedure, symbol, statements, callee)}"


def converting(procedure: Procedure, symbol: str, f08: bool) -> str:
    callee = "c_function"
    arguments = [argument(procedure, parameter, f08) for parameter in procedure.c_parameters]
    if adapter := choose(ADAPTERS, procedure):
        callee, arguments = adapter.format(owner=procedure.name.partition("_")[0]), [callee, *arguments]
    call = f"{callee}({', '.join(arguments)})"
    if procedure.function.result:
        return body(procedure, symbol, [f"return {call}"])
    return body(procedure, symbol, [f"report(ierror, {call})" if procedure.has_ierror else call])


def section(procedure: Procedure, buffer: Parameter) -> str:
    given = f'{buffer.name}, "{buffer.name}"'
    if procedure.matches(NEEDS_ADDRESS):
        return f"first_element({buffer.name})"
    if procedure.matches(NEEDS_CONTIGUOUS):
        return f"sections.contiguous({given})"
    given += f", Direction::{buffer.direction}"
    following = procedure.parameters[procedure.parameters.index(buffer) + 1 :][:2]
    # In a collective or a reduction, the count and datatype also describe other blocks.
    alone = procedure.function.body == "bcast" or not (
        procedure.function.form is not None or procedure.name == "Reduce_local"
    )
    if alone and [p.kind.c_type for p in following] == ["int", "MPI_Datatype"]:
        return f"sections.typed({given}, {', '.join(p.name for p in following)})"
    return f"sections.copied({given})"


def taking_sections(procedure: Procedure, symbol: str, converter: str) -> str:
    names = formals(procedure)
    if "request" in names:
        until = f"Until::{'freed' if procedure.name.endswith('_init') else 'completed'}, request"
    else:
        until = f"Until::{'synchronized' if 'win' in names or procedure.name.endswith('_begin') else 'returned'}"
    scopes = [p for p in procedure.parameters if p.kind.c_type in ("MPI_Comm", "MPI_File", "MPI_Session", "MPI_Win")]
    owners = [(handle_kind(p.kind.c_type), p.name) for p in scopes if p.direction == "in"]
    handler = "".join(f", PMPI_{kind}_call_errhandler, {kind}::to_c(*{name})" for kind, name in owners[:1])
    statements = [
        f'Sections sections("MPI_{procedure.name}", {until})',
        *(f"{buffer.name} = {section(procedure, buffer)}" for buffer in procedure.buffers),
        f"if (sections.error() != MPI_SUCCESS) return report(ierror, raise_error(sections.error(){handler}))",
        f"{converter}(c_function, {', '.join(names)})",
    ]
    return body(procedure, symbol, statements)
