"""Building Fortran programs as users do: with the wrappers, with CMake, and under strict flags."""

import unittest
from pathlib import Path

from shell import MPIEXEC, PREFIX, SANITIZE, output_of, run, scratch_folder

PROJECT = Path(__file__).parent / "project"
MPIFORT = PREFIX / "bin/mpifort"
LIBRARY = PREFIX / "lib/libmpifort_abi.so.1"


def compile_text(source, *flags):
    return run(MPIFORT, "-fsyntax-only", "-x", "f95", *flags, "-", input=source)


class Tools(unittest.TestCase):
    def test_wrappers(self):
        program = scratch_folder(self.addCleanup) / "ranks"
        output_of(MPIFORT, PROJECT / "ranks.f90", "-o", program)
        self.assertEqual(output_of(MPIEXEC, "-n", 2, program), "2 ranks\n")
        for name in ("mpif77", "mpif90"):
            self.assertEqual(output_of(PREFIX / "bin" / name, "-show"), output_of(MPIFORT, "-show"))
        self.assertRegex(output_of(MPIFORT, "-show", env={"CHORUS_FC": "flang"}), "^flang .* -lmpifort_abi -lmpi_abi")

    def test_find_mpi(self):
        build = scratch_folder(self.addCleanup)
        compiler = output_of(MPIFORT, "--showme:command").strip()
        env = {"FC": compiler, "FFLAGS": f"-fsanitize={SANITIZE}" if SANITIZE else ""}
        output_of("cmake", "-S", PROJECT, "-B", build, f"-DMPI_HOME={PREFIX}", env=env, timeout=200)
        self.assertIn(f"{PREFIX}/lib/libmpifort_abi.so", (build / "CMakeCache.txt").read_text())
        output_of("cmake", "--build", build)
        self.assertEqual(output_of(MPIEXEC, "-n", 2, build / "ranks"), "2 ranks\n")

    def test_header_suits_both_forms_and_old_standards(self):
        source = "      implicit none\n      include 'mpif.h'\n      print *, MPI_COMM_WORLD\n      end\n"
        for flags in (["-ffixed-form"], ["-ffixed-form", "-ffixed-line-length-132"], ["-ffree-form"]):
            result = compile_text(source, "-std=f95", "-Wall", "-Werror", *flags)
            self.assertEqual(result.returncode, 0, result.stderr)

    def test_header_allows_buffers_of_two_types(self):
        calls = "".join(f"call MPI_Bcast({x}, 1, MPI_BYTE, 0, MPI_COMM_WORLD, i)\n" for x in ("1", "1.5", "[1]"))
        self.assertEqual(compile_text(f"include 'mpif.h'\n{calls}end\n", "-ffree-form").returncode, 0)

    def test_modules_check_arguments_and_know_their_names(self):
        for module in ("mpi", "mpi_f08"):
            source = f"use {module}\ncall MPI_Comm_size(size=i, comm=MPI_COMM_WORLD, ierror=j)\nend\n"
            self.assertEqual(compile_text(source, "-ffree-form", "-std=f2008").returncode, 0)
            self.assertNotEqual(compile_text(source.replace("=i", "=x"), "-ffree-form").returncode, 0)

    def test_a_profiler_for_c_sees_each_call_but_not_its_twin(self):
        folder = scratch_folder(self.addCleanup)
        profiler = PROJECT.parents[1] / "install/project/profiler.c"
        output_of(PREFIX / "bin/mpicc", "-shared", "-fPIC", profiler, "-o", folder / "profiler.so")
        calls = ["Barrier(MPI_COMM_WORLD, i)", "Reduce(1, n, 1, MPI_INTEGER, MPI_SUM, 0, MPI_COMM_WORLD, i)"]
        body = "".join(f"call {prefix}MPI_{call}\n" for call in calls for prefix in ("", "P"))
        for module in ("mpi", "mpi_f08"):
            (folder / "calls.f90").write_text(f"use {module}\ncall MPI_Init(i)\n{body}call MPI_Finalize(i)\nend\n")
            output_of(MPIFORT, "calls.f90", "-Wl,--no-as-needed", folder / "profiler.so", cwd=folder)
            self.assertEqual(output_of(folder / "a.out"), "1 reductions, 1 barriers\n")

    def test_exports_are_mpi_names_with_profiling_twins(self):
        exported = {line.split()[-1] for line in output_of("nm", "-D", "--defined-only", LIBRARY).splitlines()}
        ours = ("mpi_", "pmpi_", "mpix_", "pmpix_", "pmpixr_", "__mpi_")
        self.assertEqual([name for name in exported if not name.startswith(ours)], [])
        self.assertLessEqual({"pmpi_send_", "pmpi_send_f08ts_", "pmpi_send_c_f08ts_", "pmpi_wait_f08_"}, exported)
        self.assertLessEqual({name[1:] for name in exported if name.startswith(("pmpi_", "pmpix_"))}, exported)


if __name__ == "__main__":
    unittest.main()
