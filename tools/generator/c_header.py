"""Writes mpi.h."""

from .spec import Family, Function, Parameter

# <strings.h> has a function of this name, which a parameter would shadow.
C_NAMES = {"index": "indx"}


def c_name(parameter: Parameter) -> str:
    return C_NAMES.get(parameter.name, parameter.name)


def declaration(parameter: Parameter, large: bool) -> str:
    kind = parameter.kind
    c_type = (kind.large_c_type if large else None) or kind.c_type
    c_type, bracket, inner_length = c_type.partition("[")
    reads = parameter.direction == "in"
    if c_type == "...":
        return c_type
    if parameter.length is not None:
        const = "const " if reads and not bracket else ""
        # A sentinel is a small number. GCC takes that for an array of no elements, and warns if it goes to an array.
        if kind.name in ("status", "weight"):
            return f"{const}{c_type}* {c_name(parameter)}"
        return f"{const}{c_type} {c_name(parameter)}[]{bracket}{inner_length}"
    if c_type in ("void", "char", "MPI_Status"):
        return f"{'const ' if reads else ''}{c_type}* {c_name(parameter)}"
    return f"{c_type}{'' if reads or c_type == 'void*' else '*'} {c_name(parameter)}"


def prototype(function: Function, prefix: str = "") -> str:
    parameters = (*function.parameters, *(function.form or ()))
    declarations = ", ".join(declaration(parameter, function.large) for parameter in parameters)
    return f"{function.result.c_type if function.result else 'int'} {prefix}{function.symbol}({declarations or 'void'})"


def definition(family: Family, name: str, interface: str) -> str:
    if symbol := family.symbols[name].get(interface):
        # One function of MPICH's serves for callbacks of several types.
        return f"(({family.c_type}){'(void (*)(void))' if family.c_type.endswith('*') else ''}{symbol})"
    value = family.values[name][interface]
    if family.c_type != "int":
        return f"(({family.c_type}){value})"
    return str(value) if value >= 0 else f"({value})"


def symbol_types(families: list[Family], interface: str) -> dict[str, str]:
    """Each symbol whose address is a constant, with the C type of the first such constant."""
    types: dict[str, str] = {}
    for family in families:
        for by in family.symbols.values():
            if interface in by:
                types.setdefault(by[interface], family.c_type)
    return types


def mpi_header(template: str, families: list[Family], functions: list[Function], interface: str) -> str:
    symbols = "".join(
        f"extern {c_type[:-1]} {symbol};\n" if c_type.endswith("*") else f"extern char {symbol}[];\n"
        for symbol, c_type in symbol_types(families, interface).items()
    )
    constants = "\n".join(
        "".join(f"#define {name} {definition(family, name, interface)}\n" for name in family.values)
        for family in families
    )
    prototypes = "".join(f"{prototype(function, prefix)};\n" for prefix in ("", "P") for function in functions)
    return template.replace("@CONSTANTS@\n", symbols + constants).replace("@FUNCTIONS@\n", prototypes)
