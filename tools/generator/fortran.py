"""What the functions of spec/ are in Fortran: which exist, under what names, and with what arguments."""

import re
from dataclasses import dataclass, replace

from .spec import Function, Parameter

HANDLES = ("Comm", "Datatype", "Errhandler", "File", "Group", "Info", "Message", "Op", "Request", "Session", "Win")
HANDLE_TYPES = tuple(f"MPI_{handle}" for handle in HANDLES)

C_ONLY = r"T_\w+|\w+_(toint|fromint|c2f|f2c|c2f08|f082c|f2f08|f082f)"
# With default INTEGERs for attributes. mpi_f08 leaves them out.
FIRST_ATTRIBUTES = r"Attr_\w+|Keyval_\w+"
PARTITIONED = r"Psend_init|Precv_init"
COMMAND_LINE = r"Init|Init_thread|Info_create_env"

# The types that MPI_SIZEOF takes, and their sizes, by Open MPI's names for them.
SIZED_TYPES = {
    "character": ("character", 1),
    "logical": ("logical", 4),
    **{f"int{8 * size}": (f"integer({size})", size) for size in (1, 2, 4, 8)},
    **{f"real{8 * size}": (f"real({size})", size) for size in (4, 8, 16)},
    **{f"complex{8 * size}": (f"complex({size})", 2 * size) for size in (4, 8, 16)},
}


def rank_name(rank: int) -> str:
    return f"r{rank}" if rank else "scalar"


@dataclass(frozen=True)
class Procedure:
    function: Function
    f08_stem: str | None = None  # Where mpi_f08 does not name it after the C function.
    extra_ierror: bool = False  # Where the standard has none.

    @property
    def name(self) -> str:
        """The generic name, which the large form shares."""
        return self.function.name.removesuffix("_c")

    def matches(self, pattern: str) -> bool:
        return re.fullmatch(pattern, self.name) is not None

    @property
    def c_parameters(self) -> tuple[Parameter, ...]:
        return tuple(p for p in (*self.function.parameters, *(self.function.form or ())) if p.kind.c_type != "...")

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        absent = ("argc", "argv") if self.matches(COMMAND_LINE) else ()
        return tuple(p for p in self.c_parameters if p.name not in absent)

    @property
    def has_ierror(self) -> bool:
        return self.extra_ierror or (self.function.result is None and self.name != "Pcontrol")

    @property
    def buffers(self) -> list[Parameter]:
        return [p for p in self.parameters if self.c_type(p) == "void"]

    @property
    def asynchronous(self) -> bool:
        """Whether MPI may use its buffers at other times than during the call."""
        lasting = any(p.name in ("request", "win") for p in self.parameters)
        return lasting or self.matches(r"\w+_(begin|end|attach|attach_buffer)|Get_address|Free_mem")

    @property
    def f08_name(self) -> str:
        return f"{self.f08_stem or self.function.name}_f08{'ts' if self.buffers else ''}"

    def c_type(self, parameter: Parameter) -> str:
        """The C type of what Fortran passes by reference, with handles and LOGICALs told from integers."""
        kind = parameter.kind
        if kind.name == "flag" or parameter.name in ("logical_true", "logical_false"):
            return "bool"
        if parameter.name in ("attribute_val", "extra_state"):
            return "int" if self.matches(FIRST_ATTRIBUTES) else "MPI_Aint"
        return (kind.large_c_type if self.function.large else None) or kind.c_type

    def shape(self, parameter: Parameter) -> tuple[str, str]:
        """What tells two forms of a generic apart. MPI_ADDRESS_KIND and MPI_COUNT_KIND are the same."""
        return parameter.name, self.c_type(parameter).replace("MPI_Count", "MPI_Aint")


def procedures(functions: list[Function]) -> list[Procedure]:
    """Leaves out a large form that Fortran could not tell from the other."""
    distinct: dict[tuple[object, ...], Procedure] = {}
    for procedure in map(Procedure, sorted(functions, key=lambda function: function.name)):
        if not procedure.matches(C_ONLY):
            distinct.setdefault((procedure.name, *map(procedure.shape, procedure.parameters)), procedure)
    return list(distinct.values())


def older_procedures(functions: list[Function]) -> list[Procedure]:
    """For mpif.h and the mpi module, which have no large forms but those that MPI 4 gave as the only forms."""
    return [p for p in procedures(functions) if not p.function.large or p.matches(PARTITIONED)]


def f08_procedures(functions: list[Function], interface: str) -> list[Procedure]:
    """In a vendor's interface, a procedure that has one of the vendor's names takes the vendor's arguments."""

    def adapted(procedure: Procedure) -> Procedure:
        if interface != "standard" and procedure.matches(PARTITIONED):
            return replace(procedure, f08_stem=procedure.name + ("" if procedure.function.large else "_int"))
        return replace(procedure, extra_ierror=interface == "mpich" and procedure.name == "Pcontrol")

    return [adapted(procedure) for procedure in procedures(functions) if not procedure.matches(FIRST_ATTRIBUTES)]
