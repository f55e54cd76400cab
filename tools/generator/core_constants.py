"""Writes the core's view of the constants, which always has the standard ABI's values."""

import re

from .spec import Family

KEYWORDS = {"char", "double", "float", "int", "long", "short", "struct", "unsigned"}

PREAMBLE = """// Generated from spec/constants.txt.
#pragma once

namespace chorus {

/// `all` lists an enum's values.
template <class Enum>
struct Members;

"""


def identifier(name: str, family: Family) -> str:
    name = re.sub(r"^MPIX_(?=ERR_|FT$)", "MPI_", name)
    word = name.removeprefix(family.options.get("prefix", "")).removeprefix("MPI_").lower()
    word = f"two_{word[1:]}" if word.startswith("2") else word
    return f"{word}_" if word in KEYWORDS else word


def enum_definition(family: Family) -> str:
    enum = family.options["enum"]
    first_names: dict[int, str] = {}
    for name, values in family.values.items():
        first_names.setdefault(values["standard"], name)
    members = {name: f"{enum}::{identifier(name, family)}" for name in first_names.values()}
    return "".join(
        [
            f"enum class {enum} {{\n",
            *(f"    {identifier(name, family)} = {value},\n" for value, name in first_names.items()),
            f"}};\n\ntemplate <>\nstruct Members<{enum}> {{\n",
            f"    static constexpr {enum} all[] = {{{', '.join(members.values())}}};\n}};\n\n",
            f"/// Null if `value` is none of them.\nconstexpr const char* name_of({enum} value) {{\n",
            "    switch (value) {\n",
            *(f'        case {member}: return "{name}";\n' for name, member in members.items()),
            "    }\n    return nullptr;\n}\n\n",
        ]
    )


def integer_definitions(family: Family) -> str:
    c_type = "int" if family.c_type == "int" else "unsigned"
    rows = family.values.items()
    return "".join(f"inline constexpr {c_type} {identifier(name, family)} = {by['standard']};\n" for name, by in rows)


def core_header(families: list[Family]) -> str:
    enums = [enum_definition(family) for family in families if "enum" in family.options]
    integers = [integer_definitions(family) for family in families if "core" in family.options]
    return "".join([PREAMBLE, *enums, *integers, "\n}  // namespace chorus\n"])
