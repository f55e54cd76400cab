"""The header suits every dialect, the library exports what it declares and no more, and profilers can step in."""

import re
import unittest
from pathlib import Path

from shell import MPIEXEC, PREFIX, output_of, scratch_folder

PROJECT = Path(__file__).parent / "project"
MPICC = PREFIX / "bin/mpicc"
LIBRARY = PREFIX / "lib/libmpi_abi.so.1"
VENDORS = [folder.name for folder in PREFIX.glob("include/chorus/*")]
HEADER = (PREFIX / "include/mpi.h").read_text()


class Header(unittest.TestCase):
    def check(self, language, standards, warnings):
        constants = re.findall(r"^#define (MPIX?_[A-Z0-9_]+) ", HEADER, re.MULTILINE)
        self.assertIn("MPI_COMM_WORLD", constants)
        uses = "".join(f"(void){name};\n" for name in [*constants, "OMPI_HAVE_MPI_EXT_CONTINUE"])
        source = f"#include <mpi-ext.h>\n#include <mpi.h>\nint main(void) {{\n{uses}return 0;\n}}\n"
        strict = ["-pedantic-errors", "-Wall", "-Wextra", "-Wshadow", "-Wundef", "-Wconversion", "-Werror", *warnings]
        builds = [(standard, "standard") for standard in standards] + [(standards[0], name) for name in VENDORS]
        for standard, interface in builds:
            with self.subTest(standard, interface=interface):
                flags = [f"--abi={interface}", f"-std={standard}", *strict]
                output_of(MPICC, *flags, "-fsyntax-only", "-x", language, "-", input=source)

    def test_sentinels_are_not_taken_for_empty_arrays(self):
        source = """#include <mpi.h>
            void f(MPI_Comm comm, MPI_Request* requests, int* n) {
                MPI_Waitall(*n, requests, MPI_STATUSES_IGNORE);
                MPI_Testsome(*n, requests, n, n, MPI_STATUSES_IGNORE);
                MPI_Dist_graph_neighbors(comm, *n, n, MPI_UNWEIGHTED, *n, n, MPI_WEIGHTS_EMPTY);
                MPI_Dist_graph_create(comm, *n, n, n, n, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm);
            }"""
        for interface in ("standard", *VENDORS):
            flags = [f"--abi={interface}", "-O2", "-Wall", "-Wextra", "-Werror"]
            output_of(MPICC, *flags, "-S", "-o", "-", "-xc", "-", input=source)

    def test_c(self):
        self.check("c", ["c89", "c99", "c11", "c17", "c2x"], ["-Wstrict-prototypes"])

    def test_cxx(self):
        self.check("c++", ["c++98", "c++11", "c++14", "c++17", "c++20"], [])


class Library(unittest.TestCase):
    def test_exports_are_the_declared_functions_and_their_twins(self):
        declared = set(re.findall(r"^\w+ P?(MPIX?_\w+)\(", HEADER, re.MULTILINE))
        self.assertIn("MPI_Send_c", declared)
        exported = {line.split()[-1] for line in output_of("nm", "-D", "--defined-only", LIBRARY).splitlines()}
        for_fortran = {"chorus_stage_request", "chorus_copy_on_device"}
        self.assertEqual(exported, declared | {f"P{name}" for name in declared} | for_fortran)

    def test_soname(self):
        self.assertIn("soname: [libmpi_abi.so.1]", output_of("readelf", "-d", LIBRARY, env={"LC_ALL": "C"}))


class Profiler(unittest.TestCase):
    def check(self, program):
        lines = output_of(MPIEXEC, "-n", 2, program).splitlines()
        self.assertCountEqual(lines, ["2 ranks"] + 2 * ["1 reductions, 0 barriers"])

    def test_in_the_program(self):
        program = scratch_folder(self.addCleanup) / "ranks"
        output_of(MPICC, PROJECT / "ranks.c", PROJECT / "profiler.c", "-o", program)
        self.check(program)

    def test_in_a_shared_library(self):
        folder = scratch_folder(self.addCleanup)
        output_of(MPICC, "-shared", "-fPIC", PROJECT / "profiler.c", "-o", folder / "profiler.so")
        output_of(MPICC, PROJECT / "ranks.c", folder / "profiler.so", "-o", folder / "ranks")
        self.check(folder / "ranks")


if __name__ == "__main__":
    unittest.main()
