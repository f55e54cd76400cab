"""Fortran programs that were built with MPICH or Open MPI run on our libraries, which agree with their headers.
So do the header and modules that mpifort --abi builds with."""

import os
import re
import shutil
import unittest
from pathlib import Path

from shell import MPIEXEC, PREFIX, SANITIZER_FLAGS, mpiexec, output_of, scratch_folder

HERE = Path(__file__).parent
SOURCES = [HERE / name for name in ("support.F90", "arguments.F90", "callbacks.F90", "main.F90")]
FLAGS = ["-w", "-fallow-argument-mismatch", "-ffree-line-length-none", *SANITIZER_FLAGS]

# Chorus gives the version that it implements. Debian's MPICH lacks MPI_INTEGER16, and calls it null.
OUR_OWN = {"MPI_VERSION", "MPI_SUBVERSION", "MPI_INTEGER16"}
REMOVED = re.compile(r"MPI_COMBINER_\w+_INTEGER")
# Extensions, datatypes that only one vendor has, what only the vendor's own procedures use, and a misspelling.
NOT_OURS = re.compile(
    r"mpix|_delete_error_|_mpi_(2complex|2double_complex|cxx_complex)$|_mpi_c_interface|_assign_|_(c2f|f2c)$"
    r"|Status_(c2f08|f082c)|ompi_buffer_detach|iso_c_binding|_MOD_stream|ineighbor_alltoallv_init",
    re.IGNORECASE,
)
KEYS = "TAG_UB|HOST|IO|WTIME_IS_GLOBAL|APPNUM|LASTUSEDCODE|UNIVERSE_SIZE|WIN_(BASE|SIZE|DISP_UNIT|CREATE_FLAVOR|MODEL)"


def symbols(path, *flags):
    """The size of each defined symbol."""
    rows = (line.split() for line in output_of("nm", "-S", "--defined-only", *flags, path).splitlines())
    return {row[3]: int(row[1], 16) for row in rows if len(row) == 4}


class Vendor:
    @classmethod
    def setUpClass(cls):
        cls.compiler = f"mpifort.{cls.interface}"
        if shutil.which(cls.compiler) is None:
            raise unittest.SkipTest(f"{cls.compiler} is not installed")
        cls.folder = scratch_folder(cls.addClassCleanup)
        cls.ours = PREFIX / "lib/chorus" / cls.interface / cls.library

    def wrapper(self, ours):
        return [PREFIX / "bin/mpifort", f"--abi={self.interface}"] if ours else [self.compiler]

    def build(self, *arguments, ours=False):
        output_of(*self.wrapper(ours), *FLAGS, *arguments, "-o", "program", cwd=self.folder, timeout=200)
        return self.folder / "program"

    def test_programs(self):
        for binding in ("F77", "F90", "F08"):
            with self.subTest(binding):
                program = self.build("-DVENDOR", f"-D{self.interface.upper()}", f"-D{binding}", *SOURCES)
                output_of(MPIEXEC, "-n", 2, program, cwd=self.folder)
                output_of(MPIEXEC, "-n", 1, program, "spawn", cwd=self.folder)
        output_of(MPIEXEC, "-n", 2, self.build(HERE / "legacy.f"))

    def test_rest_of_the_f08_module(self):
        flags = ["-DF08", f"-D{self.interface.upper()}", "-no-pie", "-fno-pie", "-Wl,-z,now"]
        result = mpiexec("-n", 1, self.build(*flags, SOURCES[0], HERE / "vendor_module.F90"), cwd=self.folder)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))

    def test_programs_built_with_our_wrapper(self):
        output_of(MPIEXEC, "-n", 2, self.build("-DF08", *SOURCES, ours=True), cwd=self.folder)
        output_of(self.build("-DF08", SOURCES[0], HERE / "sections.F90", ours=True))
        output_of(MPIEXEC, "-n", 2, self.build(HERE / "legacy.f", ours=True))

    def test_f08_symbols(self):
        """MORE_VENDORS may list, separated by colons, the prefixes of other installations, such as conda's."""
        name, other_name = self.f08_libraries
        prefixes = filter(None, os.environ.get("MORE_VENDORS", "").split(":"))
        others = [path for prefix in prefixes for path in Path(prefix, "lib").glob(other_name)]
        ours = symbols(self.ours, "-D")
        for library in (output_of("cc", f"-print-file-name={name}").strip(), *others):
            theirs = {name for name in symbols(library, "-D") if re.search("_f08|_MOD_", name, re.IGNORECASE)}
            self.assertGreater(len(theirs), 900)
            self.assertEqual([name for name in sorted(theirs - ours.keys()) if not NOT_OURS.search(name)], [])

    def test_common_blocks(self):
        (self.folder / "blocks.f90").write_text("subroutine s\ninclude 'mpif.h'\nend\n")
        theirs = {name: size for name, size in symbols(self.build("-c", "blocks.f90")).items() if name != "s_"}
        self.assertGreater(len(theirs), 4)
        ours = symbols(self.ours, "-D")
        self.assertEqual({name: ours.get(name) for name in theirs}, theirs)
        self.assertLessEqual(theirs.items(), symbols(self.build("-c", "blocks.f90", ours=True)).items())

    def test_procedures(self):
        linked = output_of("ldd", self.build(HERE / "legacy.f"))
        library = re.search(r"=> (\S*lib(mpichfort|mpi_mpifh)\S*)", linked)[1]
        theirs = {name for name in symbols(library, "-D") if re.fullmatch(r"mpi_\w+[^_]_", name) and "f08" not in name}
        self.assertGreater(len(theirs), 300)
        self.assertEqual(theirs - symbols(self.ours, "-D").keys(), set())

    def constants(self, ours):
        (self.folder / "constants.f90").write_text("include 'mpif.h'\nend\n")
        command = [*self.wrapper(ours), "-fsyntax-only", "-fdump-fortran-original", "constants.f90"]
        pattern = r"symbol: '(mpi_\w+)'\s+type spec : \(INTEGER \d\)\s+.*PARAMETER.*\s+value: (-?\d+)"
        return {name.upper(): int(value) for name, value in re.findall(pattern, output_of(*command, cwd=self.folder))}

    def test_constants(self):
        theirs = self.constants(ours=False)
        for ours in (self.our_constants(), self.constants(ours=True)):
            shared = {name for name in (theirs.keys() & ours.keys()) - OUR_OWN if not REMOVED.fullmatch(name)}
            self.assertGreater(len(shared), 200)
            self.assertEqual({name: ours[name] for name in shared}, {name: theirs[name] for name in shared})

    def our_constants(self):
        """What our library takes each name to be in Fortran."""
        header = PREFIX / "gen" / self.interface / "mpi.h"
        definitions = re.findall(
            r"^#define (MPI_[A-Z0-9_]+) (?:\(\(MPI_([A-Za-z]+)\)|\(?-?\d)", header.read_text(), re.M
        )
        expressions = {name: f"MPI_F_{name[4:]} + 1" for name in ("MPI_SOURCE", "MPI_TAG", "MPI_ERROR")}
        expressions["MPI_STATUS_SIZE"] = "sizeof(MPI_Status) / sizeof(MPI_Fint)"
        for name, handle in definitions:
            if handle and handle != "Offset":
                expressions[name] = f"MPI_{handle.replace('Datatype', 'Type')}_toint({name})"
            elif re.fullmatch(f"MPI_({KEYS})", name):
                expressions[name] = f"{name} + chorus::fortran::predefined_key_offset"
            else:
                expressions[name] = f"{name} - 1" if name.startswith("MPI_MAX_") else name
        prints = "".join(f'printf("{name} %ld\\n", (long)({value}));\n' for name, value in expressions.items())
        source = f"#include <stdio.h>\n#include <interface.hpp>\nint main() {{\n{prints}}}\n"
        code = HERE.parent.parent / "src"
        includes = [f"-I{folder}" for folder in (header.parent, code, code / "fortran" / self.interface)]
        libraries = [self.ours, self.ours.parent / self.c_library, f"-Wl,-rpath,{self.ours.parent}", *FLAGS[3:]]
        program = self.folder / "constants"
        output_of("c++", "-std=c++17", *includes, "-xc++", "-", "-xnone", *libraries, "-o", program, input=source)
        return {name: int(value) for name, value in map(str.split, output_of(program).splitlines())}


class Mpich(Vendor, unittest.TestCase):
    interface, library, c_library = "mpich", "libmpichfort.so.12", "libmpi.so.12"
    f08_libraries = "libmpichfort.so.12", "libmpifort.so.12"

    def test_a_descriptor_like_intels_is_refused(self):
        """Its words are an address, a size, an offset, flags, a rank, a spare, and three for each dimension."""
        (self.folder / "intel.f90").write_text("""include 'mpif.h'
            integer :: values(4)
            call MPI_Init(i)
            call MPI_Send_f08ts([integer(8) :: loc(values), 4, 0, 1, 1, 0, 2, 8, 1], &
                2, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_SELF, i)
            call MPI_Finalize(i)
            end
        """)
        result = mpiexec("-n", 1, self.build("intel.f90"))
        self.assertEqual(result.returncode, 1)
        self.assertIn("was not compiled by gfortran", result.stderr)

    def test_array_sections(self):
        output_of(MPIEXEC, "-n", 3, self.build("-DVENDOR", "-DF08", SOURCES[0], HERE / "sections.F90"))


class OpenMpi(Vendor, unittest.TestCase):
    interface, library, c_library = "openmpi", "libmpi_mpifh.so.40", "libmpi.so.40"
    f08_libraries = "libmpi_usempif08.so.40", "libmpi_usempif08.so.40"


if __name__ == "__main__":
    unittest.main()
