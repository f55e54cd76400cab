"""Writes the extern "C" functions, which convert each parameter by its kind and call a body in src/api/."""

from itertools import groupby

from .c_header import c_name, prototype
from .hooks import hooks_after, hooks_before
from .spec import Function, Parameter

ERROR_SCOPES = (("comm", "session", "win", "file"), ("errhandler",))
RAISE = ("    entry.note(exception);", "}", "return entry.raise();")
RETURN_CODE = ("    return tool_code_of(exception);", "}")


def with_name(parameter: Parameter) -> str:
    return f'{c_name(parameter)}, "{parameter.name}"'


def conversion(parameter: Parameter) -> str:
    if parameter.raw:
        return f"Named{{{with_name(parameter)}}}"
    if parameter.length is not None:
        span = f".first({parameter.length}_)" if parameter.length else ""
        return f"ArrayArgument{{{with_name(parameter)}}}{span}"
    return f"{parameter.kind.converter}::{parameter.direction}({with_name(parameter)})"


def error_scope(function: Function) -> Parameter | None:
    candidates = [p for p in function.parameters if p.direction != "out" and p.length is None and not p.raw]
    return next((p for kinds in ERROR_SCOPES for p in candidates if p.kind.name in kinds), None)


def checked_call(function: Function) -> list[str]:
    """The statements that convert the parameters, the scope of errors first, and call the body."""
    scope = error_scope(function)
    parameters = [p for p in function.parameters if p.kind.c_type != "..."]
    separate = [p for p in (*parameters, *(function.form or ())) if p.bundle is None]
    statements = [] if function.anytime else ["require_tools();" if function.tool else "require_running();"]
    for parameter in sorted(separate, key=lambda p: (p != scope, p.length is not None)):
        statements.append(f"auto&& {parameter.name}_ = {conversion(parameter)};")
        if parameter == scope:
            statements.append(f"entry.raise_on({parameter.name}_);")

    arguments = []
    if function.form is not None:
        statements.append(f"Form form{{{', '.join(f'{p.name}_' for p in function.form)}}};")
        arguments.append("form")
    for bundle, members in groupby(parameters, key=lambda p: p.bundle):
        if bundle is None:
            arguments += [f"{p.name}_" for p in members]
        else:
            arguments.append(f"bundle({', '.join(f'Named{{{with_name(p)}}}' for p in members)})")
    call = f"api::{function.body}({', '.join(arguments)});"
    return [*statements, *hooks_before(function), call, *hooks_after(function)]


def entry(function: Function) -> str:
    """The statement that takes the lock."""
    if not function.side:
        return f'{"Query" if function.query else "Entry"} entry("{function.symbol}");'
    requests = next((p for p in function.parameters if p.kind.name == "request"), None)
    opens_request = requests is not None and requests.direction == "out"
    if requests is None or opens_request:
        side = "side_of_comm(comm)"
    else:
        side = f"side_of_requests({c_name(requests)}, {requests.length or 1})"
    return f'Entry entry("{function.symbol}", [=] {{ return {side}; }}, {str(opens_request).lower()});'


def definition(function: Function) -> str:
    if function.result:
        lines = [f"return api::{function.body}({', '.join(c_name(p) for p in function.parameters)});"]
    else:
        lines = [
            entry(function),
            "try {",
            *(f"    {statement}" for statement in checked_call(function)),
            "    return MPI_SUCCESS;",
            "} catch (const std::exception& exception) {",
            *(RETURN_CODE if function.tool else RAISE),
        ]
    body = "".join(f"    {line}\n" for line in lines)
    # The weak alias lets a profiler define MPI_X and call PMPI_X.
    alias = f'[[gnu::weak, gnu::alias("P{function.symbol}")]] {prototype(function)};'
    inlining = "[[gnu::flatten]] " if function.hot else ""
    return f"{inlining}{prototype(function, 'P')} {{\n{body}}}\n{alias}\n\n"


def entry_points(chapter: str, functions: list[Function]) -> str:
    head = f"// Generated from spec/functions/{chapter}.txt.\nusing namespace chorus;\nusing namespace chorus::api;\n\n"
    return "".join([head, 'extern "C" {\n\n', *map(definition, functions), "}\n"])
