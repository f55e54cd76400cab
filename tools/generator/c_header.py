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
        return f"{const}{c_type} {c_name(parameter)}[]{bracket}{inner_length}"
    if c_type in ("void", "char", "MPI_Status"):
        return f"{'const ' if reads else ''}{c_type}* {c_name(parameter)}"
    return f"{c_type}{'' if reads or c_type == 'void*' else '*'} {c_name(parameter)}"


def prototype(function: Function, prefix: str) -> str:
    parameters = (*function.parameters, *(function.form or ()))
    declarations = ", ".join(declaration(parameter, function.large) for parameter in parameters)
    return f"{function.result.c_type if function.result else 'int'} {prefix}{function.name}({declarations or 'void'})"


def definitions(family: Family, interface: str) -> str:
    lines = []
    for name, values in family.values.items():
        value = values[interface]
        if family.c_type != "int":
            lines.append(f"#define {name} (({family.c_type}){value})\n")
        else:
            lines.append(f"#define {name} {value if value >= 0 else f'({value})'}\n")
    return "".join(lines)


def mpi_header(template: str, families: list[Family], functions: list[Function], interface: str) -> str:
    constants = "\n".join(definitions(family, interface) for family in families)
    prototypes = "".join(f"{prototype(function, prefix)};\n" for prefix in ("MPI_", "PMPI_") for function in functions)
    return template.replace("@CONSTANTS@\n", constants).replace("@FUNCTIONS@\n", prototypes)
