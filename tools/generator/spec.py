"""Reads the files of spec/, whose syntax spec/README.md describes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

FLAGS = ("anytime", "collective", "constructor", "extension", "fortran", "hot", "lends", "query", "side", "tool")


class SpecError(Exception):
    """A mistake in a spec file."""


@dataclass(frozen=True)
class Kind:
    name: str
    c_type: str
    large_c_type: str | None
    converter: str


@dataclass(frozen=True)
class Parameter:
    kind: Kind
    name: str
    direction: str = "in"
    length: str | None = None  # None: not an array. Empty: an array whose length the body knows.
    raw: bool = False
    large_only: bool = False
    bundle: int | None = None  # Which pair of braces it is in.


@dataclass(frozen=True)
class Function:
    """One C function. A line of the spec gives up to six."""

    name: str
    body: str
    parameters: tuple[Parameter, ...]
    result: Kind | None
    anytime: bool = False
    constructor: bool = False
    extension: bool = False
    fortran: bool = False
    hot: bool = False
    lends: bool = False
    query: bool = False
    side: bool = False
    tool: bool = False
    large: bool = False
    form: tuple[Parameter, ...] | None = None  # For a collective: the parameters that its form adds.

    @property
    def prefix(self) -> str:
        return "MPIX" if self.extension else "MPI"

    @property
    def symbol(self) -> str:
        """Its name in C. The profiling twin has a P in front."""
        return f"{self.prefix}_{self.name}"


@dataclass
class Family:
    c_type: str
    options: dict[str, str]
    values: dict[str, dict[str, int]] = field(default_factory=dict)  # By name, then by interface.
    symbols: dict[str, dict[str, str]] = field(default_factory=dict)  # Likewise, for those that are addresses.

    def add(self, name: str, cells: dict[str, str]) -> None:
        self.values[name], self.symbols[name] = {}, {}
        for interface, cell in cells.items():
            for part in cell.split(":"):
                if part.isidentifier():
                    self.symbols[name][interface] = part
                else:
                    self.values[name][interface] = (int(part, 0) + 2**31) % 2**32 - 2**31


def content_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank or a comment, after its place for messages."""
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        if line.strip() and not line.startswith("#"):
            yield f"{path}:{number}", line


def read_constants(path: Path) -> list[Family]:
    families: list[Family] = []
    interfaces: list[str] = []
    for _, line in content_lines(path):
        first, *rest = line.strip("[]").split()
        if first == "interfaces":
            interfaces = rest
        elif line.startswith("["):
            families.append(Family(first, dict(word.partition("=")[::2] for word in rest)))
        else:
            families[-1].add(first, dict(zip(interfaces, rest, strict=True)))
    return families


def read_kinds(path: Path) -> dict[str, Kind]:
    rows = (line.split() for _, line in content_lines(path))
    return {name: Kind(name, c_type, None if large == "-" else large, how) for name, c_type, large, how in rows}


def find_kind(kinds: dict[str, Kind], name: str) -> Kind:
    if name.startswith("MPIX_"):
        return Kind(name, f"{name}*", None, "Callback")
    if name[0].isupper():
        has_large_form = name in ("User_function", "Datarep_conversion_function")
        return Kind(name, f"MPI_{name}*", f"MPI_{name}_c*" if has_large_form else None, "Callback")
    if name not in kinds:
        raise SpecError(f"unknown kind '{name}'")
    return kinds[name]


def parse_parameters(kinds: dict[str, Kind], text: str) -> Iterator[Parameter]:
    bundle = None
    for position, item in enumerate(filter(None, text.split(", "))):
        parts = re.fullmatch(r"(\{)?(large )?(raw )?(?:(out|inout) )?(\w+)(?: (\w+))?(?:\[(\w*)\])?(\})?", item)
        if not parts:
            raise SpecError(f"cannot read the parameter '{item}'")
        opens, large, raw, direction, kind, name, length, closes = parts.groups()
        bundle = position if opens else bundle
        yield Parameter(find_kind(kinds, kind), name or kind, direction or "in", length, bool(raw), bool(large), bundle)
        bundle = None if closes else bundle


def parse_line(kinds: dict[str, Kind], line: str) -> Iterator[Function]:
    parts = re.fullmatch(rf"(\w+)\((.*)\)(?: -> (\w+))?((?: (?:{'|'.join(FLAGS)}))*)", line)
    if not parts:
        raise SpecError(f"expected Name(parameters) [-> kind], and then any of {', '.join(FLAGS)}")
    name, parameter_text, result, flags = parts.groups()
    parameters = tuple(parse_parameters(kinds, parameter_text))
    result_kind = find_kind(kinds, result) if result else None
    marks: dict[str, Any] = {flag: True for flag in flags.split() if flag != "collective"}
    body = "continue_" if name == "Continue" else name.lower()  # A keyword in C++.
    plain = Function(name, body, parameters, result_kind, **marks)
    forms = [plain]
    if "collective" in flags:
        request, info = Parameter(kinds["request"], "request", "out"), Parameter(kinds["hints"], "info")
        forms = [
            replace(plain, form=()),
            replace(plain, name=f"I{name.lower()}", form=(request,)),
            replace(plain, name=f"{name}_init", form=(info, request), hot=False),
        ]
    for form in forms:
        yield replace(form, parameters=tuple(p for p in parameters if not p.large_only))
        if any(p.kind.large_c_type for p in parameters):
            yield replace(form, name=f"{form.name}_c", large=True, hot=False)


def read_functions(kinds: dict[str, Kind], path: Path) -> list[Function]:
    functions: list[Function] = []
    for place, line in content_lines(path):
        try:
            functions += parse_line(kinds, line)
        except SpecError as mistake:
            raise SpecError(f"{place}: {mistake}") from None
    return functions
