"""What programs are told about GPUs: without a driver, with one that is installed, and with one that they load."""

import ctypes.util
import unittest
from pathlib import Path

from shell import PREFIX, SANITIZER_FLAGS, mpiexec, output_of, scratch_folder

ASKED = "cuda:device,cuda:host:managed,cuda:junk,rocm"
YES, NO = (f"cuda {answer} {answer}, others 0 0 0 0 0" for answer in (1, 0))
KINDS = [
    "mpi_memory_alloc_kinds: mpi,system,cuda,cuda:device,cuda:host:managed",
    "mpi_assert_memory_alloc_kinds: system,cuda:managed",
]
needs_no_driver = unittest.skipIf(ctypes.util.find_library("cuda"), "this machine has CUDA's driver")


class Queries(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = scratch_folder(cls.addClassCleanup)
        # It has no functions to call, and tells when it is loaded.
        cls.driver = folder / "libcuda.so.1"
        source = '#include <stdio.h>\n__attribute__((constructor)) static void tell(void) { puts("loaded"); }'
        output_of("cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-xc", "-", "-o", cls.driver, input=source)
        cls.programs = ["./gpu_queries"]
        for interface in (path.name for path in PREFIX.glob("include/chorus/*")):
            flags = [f"--abi={interface}", *SANITIZER_FLAGS]
            output_of(PREFIX / "bin/mpicc", *flags, Path(__file__).with_suffix(".c"), "-o", folder / interface)
            cls.programs.append(folder / interface)

    def check(self, lines, *arguments, search_path=""):
        for program in self.programs:
            with self.subTest(program):
                flags = ("-n", 1, "--set", f"memory_alloc_kinds={ASKED}")
                result = mpiexec(*flags, program, *arguments, env={"LD_LIBRARY_PATH": search_path})
                self.assertEqual((result.returncode, result.stdout.splitlines()), (0, lines), result.stderr)
                self.assertIn("gpu_type is 3, but must be one of MPIX_GPU_SUPPORT_CUDA,", result.stderr)

    @needs_no_driver
    def test_without_a_driver(self):
        kinds = ["mpi_memory_alloc_kinds: mpi,system", KINDS[1]]
        self.check([f"before: {NO}", f"running: {NO}", *kinds])

    def test_an_installed_driver_counts_and_is_not_loaded(self):
        self.check([f"before: {YES}", f"running: {YES}", *KINDS], search_path=str(self.driver.parent))

    @needs_no_driver
    def test_a_driver_from_elsewhere_counts_once_it_is_loaded(self):
        self.check([f"before: {NO}", "loaded", f"running: {YES}", *KINDS], self.driver)


if __name__ == "__main__":
    unittest.main()
