"""Programs built with MPICH and Open MPI run on Chorus, however they are started, and other programs do not notice."""

import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from shell import MPIEXEC, PREFIX, SANITIZE, SANITIZER_FLAGS, mpiexec, output_of, run, scratch_folder

SOURCE = Path(__file__).parent / "whose.c"
ON_CHORUS = "2 on Chorus\n"
AS_RPATH = "-Wl,--disable-new-dtags,-rpath,"


class Redirected:
    @classmethod
    def setUpClass(cls):
        cls.folder = scratch_folder(cls.addClassCleanup)
        cls.plain = cls.build("plain")
        # As conda has it: the vendor's library is in a folder that the program's DT_RPATH names.
        original = Path(output_of("cc", f"-print-file-name={cls.soname}").strip())
        for name in (cls.soname, "libmpi.so"):
            (cls.folder / name).symlink_to(original)
        cls.with_rpath = cls.build("with_rpath", f"{AS_RPATH}{cls.folder}")

    @classmethod
    def build(cls, name, *flags, wrapper="mpicc"):
        output_of(f"{wrapper}.{cls.vendor}", *SANITIZER_FLAGS, *flags, SOURCE, "-o", cls.folder / name)
        return cls.folder / name

    def check(self, *command, expected=ON_CHORUS, **options):
        result = mpiexec("-n", 2, *command, **options)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, expected, ""))

    def test_a_program(self):
        self.check(self.plain)
        self.check("--set", "redirect=path", self.plain)

    def test_a_program_at_a_fixed_address(self):
        self.check(self.build("fixed", "-no-pie", "-fno-pie", "-Wl,-z,now"))

    def test_a_cxx_program(self):
        self.check(self.build("cxx", "-Wl,--no-as-needed,-z,now", wrapper="mpicxx"))

    def test_a_program_with_an_rpath(self):
        self.check(self.with_rpath)

    @unittest.skipUnless((PREFIX / "bin/mpifort").exists(), "Chorus has no Fortran library")
    def test_a_program_whose_library_has_an_rpath(self):
        # As a program of one's own that uses conda's PETSc, which brings the vendor's Fortran library.
        source = self.folder / "stand_in.c"
        source.write_text("#include <stdlib.h>\n__attribute__((constructor)) static void load(void) { exit(3); }")
        output_of("cc", "-shared", "-fPIC", source, "-o", self.folder / self.fortran)
        needing = ("-Wl,--no-as-needed", f"-L{self.folder}")
        solver = self.folder / "libsolver.so"
        output_of("cc", "-shared", *needing, f"-l:{self.fortran}", f"{AS_RPATH}{self.folder}", "-o", solver)
        link = scratch_folder(self.addCleanup) / "link"
        link.symlink_to(self.folder / "solving")
        for runpath in (self.folder, "$ORIGIN", "${ORIGIN}/."):
            self.build("solving", *needing, "-lsolver", "-Wl,--enable-new-dtags", "-Xlinker", f"-rpath={runpath}")
            self.check(link)

    def test_a_script_that_sets_its_own_search_path(self):
        self.check("sh", "-c", f"LD_LIBRARY_PATH={self.folder} {self.plain}")
        self.check("--set", "redirect=path", "sh", "-c", self.plain)

    @unittest.skipIf(SANITIZE, "Python is not built with the sanitizers' runtime")
    def test_python(self):
        module = self.build("module.so", "-shared", "-fPIC", f"{AS_RPATH}{self.folder}")
        self.check(sys.executable, "-c", f"import ctypes; ctypes.CDLL('{module}').report(0, None)")
        # mpi4py learns which MPI there is by trying names.
        probe = f"""if 1:
            import ctypes
            for name in ("libmpi.so.12", "libmpi.so.40", "libmpi.so"):
                try: library = ctypes.CDLL("{self.folder}/" + name); break
                except OSError: pass
            version = ctypes.create_string_buffer(8192)
            library.MPI_Get_library_version(version, ctypes.byref(ctypes.c_int()))
            print(version.value[:6].decode(), hasattr(library, "ompi_mpi_comm_self"))
        """
        self.check(sys.executable, "-c", probe, expected=2 * f"Chorus {self.vendor == 'openmpi'}\n")

    def test_other_hosts(self):
        for program in (self.plain, self.with_rpath):
            self.check("--launcher", "fork", "-hosts", "node1,node2", "-x", "CHORUS_INTERFACES=lo", program)

    def test_spawned_programs(self):
        for parent, child in ((self.plain, self.with_rpath), (self.with_rpath, self.plain)):
            self.assertCountEqual(
                output_of(MPIEXEC, "-n", 2, parent, child).splitlines(), ["2 on Chorus", "3 on Chorus"]
            )

    def test_chorus_env(self):
        for program, argument in ((self.with_rpath, ""), (self.with_rpath, self.with_rpath), (self.plain, self.plain)):
            script = f'eval "$({PREFIX}/bin/chorus env {argument})"; {program}'
            self.assertEqual(output_of("sh", "-c", script), "1 on Chorus\n")


class Mpich(Redirected, unittest.TestCase):
    vendor, soname, fortran = "mpich", "libmpich.so.12", "libmpifort.so.12"


class OpenMpi(Redirected, unittest.TestCase):
    vendor, soname, fortran = "openmpi", "libmpi.so.40", "libmpi_mpifh.so.40"


class Others(unittest.TestCase):
    def setUp(self):
        self.folder = scratch_folder(self.addCleanup)

    def compile(self, name, source, *flags):
        output_of("cc", "-xc", "-", "-xnone", *flags, "-o", self.folder / name, input=source)
        return self.folder / name

    def test_the_original_library_need_not_be_installed(self):
        for library, include in (("chorus/mpich/libmpi.so.12", "gen/mpich"), ("libmpi_abi.so.1", "include")):
            program = self.compile(
                "whose", SOURCE.read_text(), *SANITIZER_FLAGS, f"-I{PREFIX / include}", PREFIX / "lib" / library
            )
            self.assertIn("cannot open shared object", mpiexec("--set", "redirect=off", "-n", 1, program).stderr)
            self.assertEqual(output_of(MPIEXEC, "-n", 2, program), ON_CHORUS)
            self.assertEqual(output_of(MPIEXEC, "-n", 2, "env", program), ON_CHORUS)

    def test_crays_names_on_stand_ins_for_its_libraries(self):
        names = ["libmpi_gnu_123.so.12", "libmpi_gnu_142.so.12", "libmpi_nvidia.so.12"]
        if (PREFIX / "bin/mpifort").exists():
            names.append("libmpifort_gnu_123.so.12")
        for name in names:
            stand_in = self.compile(name, "", "-shared", f"-Wl,-soname,{name}")
            flags = (f"-I{PREFIX}/gen/mpich", "-Wl,--no-as-needed,-z,undefs", stand_in, "-shared", "-fPIC")
            # A library may leave MPI's functions undefined, so the program's code goes into one.
            code = self.compile("libwhose.so", SOURCE.read_text(), *flags)
            program = self.compile(
                "cray", "", *SANITIZER_FLAGS, code, f"-Wl,--allow-shlib-undefined,-rpath-link,{self.folder}"
            )
            self.assertEqual(output_of(MPIEXEC, "-n", 2, program), ON_CHORUS, name)

    def test_a_missing_function_is_named(self):
        library = self.compile("libmpi.so.12", "void MPIX_Novelty(void) {}", "-shared", "-Wl,-soname,libmpi.so.12")
        program = self.compile(
            "novel", "void MPIX_Novelty(void); int main(void) { MPIX_Novelty(); }", *SANITIZER_FLAGS, library
        )
        result = mpiexec("-n", 1, program)
        self.assertEqual(result.returncode, 127)
        self.assertIn("undefined symbol: MPIX_Novelty", result.stderr)

    def test_an_unknown_interface_is_named(self):
        library = self.compile("libmpi.so.20", "void f(void) {}", "-shared", "-Wl,-soname,libmpi.so.20")
        program = self.compile("old", "void f(void); int main(void) { f(); }", library, f"-Wl,-rpath,{self.folder}")
        self.assertRegex(mpiexec("-n", 1, program).stderr, f"not running on Chorus, .* {library}")

    def test_an_mpi_of_any_name_is_named_once_but_a_tool_or_stub_is_not(self):
        for function, warnings in (("PMPI_Init", 1), ("MPI_Init", 0)):
            library = self.compile("libother.so", f"void {function}(void) {{}}", "-shared")
            program = self.compile("other", f"void {function}(void); int main(void) {{ {function}(); }}", library)
            for command in ((program,), ("sh", "-c", f"{program}; true")):
                self.assertEqual(mpiexec("-n", 3, *command).stderr.count("not running on Chorus"), warnings)
            self.assertEqual(mpiexec("-n", 1, program).stderr, "")

    def test_an_mpi_that_is_linked_in_or_out_of_reach_is_named_once(self):
        archive = output_of("cc", "-print-file-name=libmpich.a").strip()
        source = (
            "int MPIR_T_cvar_init(void), getchar(void); void* keep = MPIR_T_cvar_init; int main(void) { getchar(); }"
        )
        flags = ("-s", "-no-pie", "-Wl,--unresolved-symbols=ignore-all")
        static = self.compile("static", source, archive, *flags)
        self.assertRegex(mpiexec("-n", 3, static).stderr, rf"\Ampiexec: warning: .* the MPI in {static}, .*\n\Z")
        self.assertEqual(mpiexec("-n", 1, static).stderr + mpiexec("-n", 2, MPIEXEC, "-n", 1, "true").stderr, "")

        reader = "int getchar(void); int main(void) { getchar(); }"
        dynamic = self.compile("dynamic", reader, "-Wl,--no-as-needed", "-l:libmpi.so.40")
        for script, file in ((f"{static}; true", static), (f"env -i {dynamic}; true", "libmpi.so.40")):
            words = [MPIEXEC, "--timeout", "50", "-n", "2", "sh", "-c", script]
            with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
                self.assertRegex(job.stderr.readline(), f"not running on Chorus .*{file}")

    def test_a_library_with_much_thread_local_storage_loads(self):
        source = '__thread char all[1 << 20] __attribute__((tls_model("initial-exec"))); int f(void) { return all[9]; }'
        library = self.compile("libbig.so", source, "-shared", "-fPIC")
        source = "int f(void), puts(const char*); int main(int n, char** words) { puts(words[n - 1]); return f(); }"
        self.assertEqual(output_of(MPIEXEC, "-n", 1, self.compile("big", source, library), "a b"), "a b\n")

    def test_the_users_settings_stay(self):
        inner = ["sh", "-c", 'echo "$LD_LIBRARY_PATH $LD_AUDIT"']
        printed = output_of(MPIEXEC, "-n", 1, MPIEXEC, "-n", 1, *inner, env={"LD_LIBRARY_PATH": "/a::/b"})
        self.assertEqual(printed, f"/a::/b {PREFIX.resolve()}/lib/chorus/redirect.so\n")

    def test_a_damaged_program_is_left_to_the_kernel(self):
        whole = Path(shutil.which("true")).read_bytes()
        program = self.folder / "damaged"
        for content in (whole[:40], whole[:100], whole[:1000], whole[:32] + b"\xff" * 32):
            program.write_bytes(content)
            program.chmod(0o755)
            self.assertEqual(run(PREFIX / "bin/chorus", "env", program).returncode, 0)
        self.assertIn("there is no program", run(PREFIX / "bin/chorus", "env", self.folder / "none").stderr)


if __name__ == "__main__":
    unittest.main()
