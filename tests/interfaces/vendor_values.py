"""Compares every constant, size and exported name with the vendors' installed headers and libraries.

Debian's are always compared. MORE_VENDORS may list, separated by colons, the prefixes of others, such as conda's.
"""

import os
import re
import unittest
from dataclasses import dataclass
from pathlib import Path

from shell import PREFIX, SANITIZER_FLAGS, output_of, scratch_folder

HANDLES = ["Comm", "Datatype", "Errhandler", "File", "Group", "Info", "Message", "Op", "Request", "Win"]
SIZES = [
    *(f"sizeof(MPI_{name})" for name in [*HANDLES, "Aint", "Offset", "Count", "Fint", "Status", "T_enum"]),
    *(f"offsetof(MPI_Status, MPI_{name})" for name in ("SOURCE", "TAG", "ERROR")),
]
# MPI_Get_version tells what the library implements. MPICH 4 makes a type null if its compiler had none such.
MAY_DIFFER = {"MPI_VERSION", "MPI_SUBVERSION", "MPI_INTEGER16"}
# Not values that a library receives; or removed from MPI, or never in it.
NOT_OURS = re.compile(
    r"MPI_(\w+_T|AINT_FMT_\w+|T_\w+_(INVALID|FIRST|LAST|NUMBER)|ATTR_PREDEFINED_KEY_MAX|INFO_KEY_\w+|INCLUDED"
    r"|COMBINER_\w+_INTEGER|2COMPLEX|2DOUBLE_COMPLEX|CXX_COMPLEX|FT|ERR_PROC_FAILED\w*|ERR_REVOKED)"
)
OUR_NAMES = re.compile(r"P?MPIX?_\w+|MPIR_\w+|ompi_\w+|OMPI_C_\w+|mpi_fortran_\w+|_ZN3MPI\w+|chorus_\w+")
CONVERSIONS = {kind: kind for kind in [*HANDLES, "Session"]} | {"Datatype": "Type"}


@dataclass
class Vendor:
    include: Path
    library: Path

    def __post_init__(self):
        self.name = "openmpi" if "OPEN_MPI" in (self.include / "mpi.h").read_text() else "mpich"
        self.our_include = PREFIX / "gen" / self.name
        self.our_library = PREFIX / "lib/chorus" / self.name / f"libmpi.so.{40 if self.name == 'openmpi' else 12}"


def vendors():
    for wrapper in ("mpicc.mpich", "mpicc.openmpi"):
        flags = dict(reversed(re.findall(r" -([ILl])(\S+)", output_of(wrapper, "-show"))))
        yield Vendor(Path(flags["I"]), Path(flags["L"]) / f"lib{flags['l']}.so")
    for prefix in filter(None, os.environ.get("MORE_VENDORS", "").split(":")):
        yield Vendor(Path(prefix) / "include", Path(prefix) / "lib/libmpi.so")


def preprocessed(include):
    return output_of("cc", "-E", "-dD", f"-I{include}", "-", input="#include <mpi.h>\n")


def constants_in(include):
    """Those that a program may use: Open MPI defines the removed ones as compile errors."""
    text = preprocessed(include)
    macros = re.findall(r"^#define (MPI_[A-Z0-9_]+) +(?!THIS_SYMBOL_WAS_REMOVED)\S", text, re.MULTILINE)
    enumerations = " ".join(re.findall(r"\benum\b[^{;]*(\{[^}]*)", text))
    variables = re.findall(r"^extern [^(;]*\b(MPI_[A-Z_]+)\b[^;]*;", text, re.MULTILINE)
    return {*macros, *re.findall(r"[{,]\s*(MPI_[A-Z0-9_]+)", enumerations), *variables}


def exports_of(library):
    """The size of each object, and None for each function."""
    rows = (line.split() for line in output_of("nm", "-DS", "--defined-only", library).splitlines())
    return {row[-1]: int(row[1], 16) if row[-2] in "BDRV" and len(row) == 4 else None for row in rows}


class Vendors(unittest.TestCase):
    def each_vendor(self, check):
        for vendor in vendors():
            with self.subTest(vendor.include):
                check(vendor)

    def evaluate(self, vendor, include, expressions):
        """With our library, so that a constant that is an address shows as the name of what is there."""
        source = f"""
            #define _GNU_SOURCE
            #include <dlfcn.h>
            #include <mpi.h>
            #include <stddef.h>
            #include <stdio.h>
            static void show(long value) {{
                Dl_info place;
                dladdr((void*)value, &place) && place.dli_sname ? puts(place.dli_sname) : printf("%ld\\n", value);
            }}
            int main(void) {{ {"".join(f"show((long)({expression}));" for expression in expressions)} }}
        """
        program = scratch_folder(self.addCleanup) / "values"
        flags = [
            "-w",
            f"-I{include}",
            f"-Wl,-rpath,{vendor.our_library.parent}",
            *SANITIZER_FLAGS,
        ]
        output_of("cc", *flags, "-xc", "-", "-xnone", vendor.our_library, "-o", program, input=source)
        return dict(zip(expressions, output_of(program).split(), strict=True))

    def test_constants_and_sizes(self):
        def check(vendor):
            theirs, ours = constants_in(vendor.include), constants_in(vendor.our_include)
            self.assertEqual(
                {name for name in theirs - ours if not NOT_OURS.fullmatch(name)} - {*exports_of(vendor.our_library)},
                set(),
            )
            compared = sorted((theirs & ours) - MAY_DIFFER) + SIZES
            self.assertGreater(len(compared), 330)
            self.assertEqual(
                self.evaluate(vendor, vendor.our_include, compared), self.evaluate(vendor, vendor.include, compared)
            )

        self.each_vendor(check)

    def test_fortran_values_of_handles(self):
        def check(vendor):
            text = "".join(path.read_text() for path in vendor.include.glob("mpif*.h"))
            theirs = dict(re.findall(r"parameter *\((MPI_\w+)=(-?\d+)\)", text, re.IGNORECASE))
            ours = re.findall(r"#define (\w+) \(\(MPI_(\w+)\)", (vendor.our_include / "mpi.h").read_text())
            expected = {
                f"MPI_{CONVERSIONS[kind]}_c2f({name})": theirs[name]
                for name, kind in ours
                if kind in CONVERSIONS and name in theirs.keys() - MAY_DIFFER
            }
            self.assertGreater(len(expected), 80)
            self.assertEqual(self.evaluate(vendor, vendor.our_include, list(expected)), expected)

        self.each_vendor(check)

    def test_exports(self):
        def check(vendor):
            theirs, ours = exports_of(vendor.library), exports_of(vendor.our_library)
            # A macro's name hides the function that Open MPI exports under it for Fortran.
            text = re.sub(r'#define \w+|".*"', "", preprocessed(vendor.include))
            declared = set(re.findall(r"\w+", text))
            usable = {name for name in theirs.keys() & declared if not re.match(r"P?MPIX_|P?MPIO_|QMPI", name)}
            self.assertGreater(len(usable), 800)
            self.assertEqual(usable - ours.keys(), set())
            self.assertEqual({name: ours[name] for name in usable}, {name: theirs[name] for name in usable})
            self.assertEqual([name for name in ours if not OUR_NAMES.fullmatch(name)], [])

        self.each_vendor(check)


if __name__ == "__main__":
    unittest.main()
