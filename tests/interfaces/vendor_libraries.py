"""A program built with our wrappers calls a library that was built with MPICH or Open MPI."""

import unittest

from shell import PREFIX, SANITIZE, mpiexec, output_of, run, scratch_folder

# In C++, so that the two sides must agree on the names of the types too.
DECLARATION = "#include <mpi.h>\nint ranks_in(MPI_Comm, MPI_Status*, MPI_Offset, MPI_Count, MPI_Aint)"
LIBRARY = f"""{DECLARATION.replace("MPI_Comm,", "MPI_Comm comm,")} {{
    int sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    return sum;
}}"""
PROGRAM = f"""{DECLARATION};
#include <stdio.h>
int main() {{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Init(0, 0);
    MPI_Get_library_version(version, &length);
    printf("%d on %.6s\\n", ranks_in(MPI_COMM_WORLD, MPI_STATUS_IGNORE, 0, 0, 0), version);
    return MPI_Finalize();
}}"""
IN_C = "#include <mpi.h>\nint size(void) { int n; MPI_Type_size(MPI_INT, &n); return n; }"
# The barrier keeps the error from ending the job before rank 0 has warned.
CALLER_IN_C = """#include <mpi.h>
int size(void);
int main(void) {
    MPI_Init(0, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    size();
    return MPI_Finalize();
}"""


class Vendor:
    def setUp(self):
        self.folder = scratch_folder(self.addCleanup)

    def library(self, source, language):
        flags = ["-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX", "-shared", "-fPIC", "-x", language, "-"]
        output_of(f"mpicc.{self.vendor}", *flags, "-o", self.folder / "libtheirs.so", input=source)
        return self.folder / "libtheirs.so"

    def program(self, source, library, *flags, wrapper="mpicc"):
        output_of(PREFIX / "bin" / wrapper, *flags, "-", "-xnone", library, "-o", self.folder / "mine", input=source)
        return self.folder / "mine"

    def test_with_the_vendors_interface(self):
        program = self.program(PROGRAM, self.library(LIBRARY, "c++"), f"--abi={self.vendor}", "-xc++", wrapper="mpicxx")
        for result, expected in ((mpiexec("-n", 2, program), 2 * "2 on Chorus\n"), (run(program), "1 on Chorus\n")):
            self.assertEqual((result.returncode, result.stdout, result.stderr), (0, expected, ""))
        self.assertNotIn("LD_AUDIT", output_of(PREFIX / "bin/chorus", "env", program))

    @unittest.skipIf(SANITIZE, "the vendor's own library would be loaded, and checked for leaks")
    def test_with_the_standard_interface(self):
        result = mpiexec("-n", 2, self.program(CALLER_IN_C, self.library(IN_C, "c"), "-xc"))
        self.assertNotEqual(result.returncode, 0)
        warning = f"libtheirs.so was built for {self.title} but mine for the standard ABI"
        self.assertEqual(result.stderr.count(warning), 1, result.stderr)
        self.assertRegex(result.stderr, f"MPI_Type_size: .* is one in {self.title}: .* mpicc --abi={self.vendor}")

    @unittest.skipUnless((PREFIX / "bin/mpifort").exists(), "there is no Fortran")
    def test_fortran_with_the_standard_interface(self):
        source = "use mpi\ncall MPI_Init(i)\ncall ask()\nend\n"
        library = self.library(f"{IN_C}\nvoid ask_(void) {{ size(); }}", "c")
        result = run(self.program(source, library, "-Wl,--as-needed", "-ffree-form", "-xf95", wrapper="mpifort"))
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, f"mine was built for {self.title} .* mpifort --abi={self.vendor}")

    def test_object_file_built_for_the_standard_interface(self):
        output_of(PREFIX / "bin/mpicc", "-c", "-xc", "-", "-o", self.folder / "size.o", input=IN_C)
        result = run(self.program(CALLER_IN_C, self.folder / "size.o", f"--abi={self.vendor}", "-xc"))
        self.assertRegex(result.stderr, f"is one in the standard ABI: .* mpicc --abi={self.vendor}")


class Mpich(Vendor, unittest.TestCase):
    vendor, title = "mpich", "MPICH"


class OpenMpi(Vendor, unittest.TestCase):
    vendor, title = "openmpi", "Open MPI"


if __name__ == "__main__":
    unittest.main()
