"""An installation works after a move to an awkward path, and build systems find it there."""

import os
import shutil
import unittest

from installed import PROJECT, Installed
from shell import PREFIX, SANITIZE, output_of, run, scratch_folder


class MovedInstallation(Installed, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = scratch_folder(cls.addClassCleanup)
        output_of("cmake", "--install", PREFIX, "--prefix", folder / "first")
        cls.prefix = (folder / "first").rename(folder / "moved here")
        cls.env = {"PATH": f"{cls.prefix}/bin:{os.environ['PATH']}", "PKG_CONFIG_PATH": f"{cls.prefix}/lib/pkgconfig"}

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

    def test_a_missing_component_is_named(self):
        (self.work / "CMakeLists.txt").write_text("project(P C)\nfind_package(Chorus REQUIRED COMPONENTS Java)\n")
        result = run("cmake", ".", env=self.env, cwd=self.work)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("has no component Java", " ".join(result.stderr.split()))

    def test_meson(self):
        self.shell("meson", "setup", ".", PROJECT, f"-Db_sanitize={SANITIZE or 'none'}")
        self.shell("meson", "compile")
        for program in ("./by_default", "./by_wrapper"):
            self.check_program(program)

    def test_autoconf(self):
        shutil.copy(PROJECT / "configure.ac", self.work)
        self.shell("autoconf")
        self.assertIn("checking for MPI_Init... yes", self.shell("./configure"))


if __name__ == "__main__":
    unittest.main()
