"""An installation works after a move to an awkward path, and build systems find it there."""

import os
import shutil
import unittest
from pathlib import Path

from shell import PREFIX, SANITIZE, output_of, scratch_folder

PROJECT = Path(__file__).parent / "project"


class MovedInstallation(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = scratch_folder(cls.addClassCleanup)
        output_of("cmake", "--install", PREFIX, "--prefix", folder / "first")
        cls.prefix = (folder / "first").rename(folder / "moved here")
        cls.env = {"PATH": f"{cls.prefix}/bin:{os.environ['PATH']}"}

    def setUp(self):
        self.work = scratch_folder(self.addCleanup)

    def shell(self, *command):
        return output_of(*command, env=self.env, cwd=self.work, timeout=200)

    def check_program(self):
        self.assertIn(f"{self.prefix}/lib/libmpi_abi.so.1", self.shell("ldd", "./ranks"))
        self.assertEqual(self.shell("mpiexec", "-n", 3, "./ranks"), "3 ranks\n")

    def test_contents(self):
        for name in ("mpicc", "mpicxx", "mpic++", "mpiexec", "mpirun", "chorus"):
            self.assertTrue(os.access(self.prefix / "bin" / name, os.X_OK), name)
        for name in ("libmpi_abi.so", "libmpi_abi.so.0"):
            self.assertEqual((self.prefix / "lib" / name).resolve(), self.prefix / "lib/libmpi_abi.so.1")

    def test_each_wrapper(self):
        for wrapper in ("mpicc", "mpicxx", "mpic++"):
            with self.subTest(wrapper):
                self.shell(wrapper, PROJECT / "ranks.c", "-o", "ranks")
                self.check_program()

    def test_shown_command_works_in_a_shell(self):
        self.shell("sh", "-c", self.shell("mpicc", "-show", PROJECT / "ranks.c", "-o", "ranks"))
        self.check_program()

    def test_chorus_command(self):
        self.assertIn(str(self.prefix), self.shell("chorus", "info"))
        self.shell("chorus", "tune", "-n", 2, "--operations", "barrier", "--time", "10ms", "-o", "rules.json")
        self.assertIn("barrier", (self.work / "rules.json").read_text())

    def test_cmake(self):
        # FindMPI keeps a wrapper's -f flags for compiling only.
        linking = f"-DCMAKE_EXE_LINKER_FLAGS=-fsanitize={SANITIZE}" if SANITIZE else "-DCMAKE_EXE_LINKER_FLAGS="
        self.shell("cmake", "-S", PROJECT, "-B", ".", linking)
        self.shell("cmake", "--build", ".")
        self.check_program()

    def test_meson(self):
        self.shell("meson", "setup", ".", PROJECT, f"-Db_sanitize={SANITIZE or 'none'}")
        self.shell("meson", "compile")
        self.check_program()

    def test_autoconf(self):
        shutil.copy(PROJECT / "configure.ac", self.work)
        self.shell("autoconf")
        self.assertIn("checking for MPI_Init... yes", self.shell("./configure"))


if __name__ == "__main__":
    unittest.main()
