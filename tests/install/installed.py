"""What must hold of Chorus however it was installed."""

import shlex
from pathlib import Path

from shell import PREFIX, SANITIZER_FLAGS, output_of, scratch_folder

PROJECT = Path(__file__).parent / "project"


class Installed:
    """To mix into a TestCase that sets `prefix`, and in `env` and `cmake_flags` what a user needs to find it."""

    languages = ("C", "CXX", "Fortran") if (PREFIX / "bin/mpifort").exists() else ("C", "CXX")
    cmake_flags = ()

    def setUp(self):
        self.work = scratch_folder(self.addCleanup)

    def shell(self, *command):
        return output_of(*command, env=self.env, cwd=self.work, timeout=200)

    def check_program(self, program="./ranks", mpiexec=None):
        (library,) = (line for line in self.shell("ldd", program).splitlines() if "libmpi_abi.so.1 =>" in line)
        path = Path(library.partition("=> ")[2].rpartition(" (")[0])
        self.assertEqual(path.resolve(), self.prefix / "lib/libmpi_abi.so.1")
        self.assertEqual(self.shell(mpiexec or self.prefix / "bin/mpiexec", "-n", 3, program), "3 ranks\n")

    def check_cmake(self, finder, version):
        # FindMPI keeps a wrapper's -f flags for compiling only.
        linking = f"-DCMAKE_EXE_LINKER_FLAGS={' '.join(SANITIZER_FLAGS)}"
        choices = (f"-DFINDER={finder}", f"-DVERSION={version}", f"-DLANGUAGES={';'.join(self.languages)}")
        self.shell("cmake", "-S", PROJECT, "-B", ".", linking, *choices, *self.cmake_flags)
        self.shell("cmake", "--build", ".")
        for language in self.languages:
            self.check_program(f"./{language}", (self.work / "mpiexec_path").read_text())

    def test_find_mpi(self):
        self.check_cmake("MPI", "5.0")

    def test_find_chorus(self):
        self.check_cmake("Chorus", "0.1")

    def test_pkg_config(self):
        builds = {"C": ("cc", "ranks.c", "chorus"), "Fortran": ("gfortran", "ranks.f90", "chorus-fort")}
        for compiler, source, package in (builds[language] for language in builds if language in self.languages):
            flags = shlex.split(self.shell("pkg-config", "--cflags", "--libs", package))
            self.shell(compiler, *SANITIZER_FLAGS, PROJECT / source, *flags, "-o", "ranks")
            self.check_program()
