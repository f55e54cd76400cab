"""The statements around a function's body by which `mpiexec --check` hears of it."""

from .c_header import c_name
from .spec import Function


def hooks_before(function: Function) -> list[str]:
    if not function.constructor:
        return []
    comm = next(p.name for p in function.parameters if p.kind.name == "comm")
    root = next((f"{p.name}_.value" for p in function.parameters if p.name in ("root", "local_leader")), "undefined")
    blocking = all(p.kind.name != "request" for p in function.parameters)
    return [f"announce_construction({comm}_, {root}, {str(blocking).lower()});"]


def hooks_after(function: Function) -> list[str]:
    # The hot sends and receives announce their requests themselves, on a branch that they have anyway.
    if function.lends or (function.hot and function.form is None):
        return []
    return [
        f"announce_new_handle({p.name}_, *{c_name(p)});"
        for p in (*function.parameters, *(function.form or ()))
        if p.direction == "out" and p.kind.converter.startswith("HandleOf") and p.length is None and not p.raw
    ]
