"""What mpicc and mpicxx hand to the compiler, and what they tell build tools."""

import shutil
import unittest
from pathlib import Path

from shell import PREFIX, SANITIZER_FLAGS, output_of, run, scratch_folder

ROOT = PREFIX.resolve()
MPICC = ROOT / "bin/mpicc"
COMPILE = [*SANITIZER_FLAGS, f"-I{ROOT}/include"]
LINK = [f"-L{ROOT}/lib", f"-Wl,-rpath,{ROOT}/lib", "-lmpi_abi"]
AWKWARD = ["a b.c", '-DNAME="$x `y` \\"', "*", "", "-I", "it's"]


def shown(*arguments, wrapper=MPICC, **options):
    """The words that a shell makes of the wrapper's answer."""
    return output_of("sh", "-c", "printf '%s\\n' " + output_of(wrapper, *arguments, **options)).splitlines()


def passed(*arguments):
    return output_of(MPICC, r"-cc=printf %s\n", *arguments).splitlines()


class Wrappers(unittest.TestCase):
    def test_questions(self):
        answers = {
            "-show": ["cc", *COMPILE, *LINK],
            "-showme": ["cc", *COMPILE, *LINK],
            "--showme": ["cc", *COMPILE, *LINK],
            "-link-info": ["cc", *COMPILE, *LINK],
            "-compile-info": ["cc", *COMPILE],
            "-showme:compile": COMPILE,
            "--showme:link": SANITIZER_FLAGS + LINK,
            "--showme:command": ["cc"],
            "--showme:incdirs": [f"{ROOT}/include"],
            "--showme:libdirs": [f"{ROOT}/lib"],
            "--showme:libs": ["mpi_abi"],
        }
        for question, answer in answers.items():
            self.assertEqual(shown(question), answer, question)
        self.assertRegex(output_of(MPICC, "--showme:version"), r"Chorus \d+\.\d+\.\d+")
        self.assertIn("CHORUS_CXX", output_of(ROOT / "bin/mpicxx", "--help"))

    def test_unknown_question(self):
        result = run(MPICC, "--showme:lnik")
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn("--showme:lnik is unknown", result.stderr)

    def test_choice_of_interface(self):
        for vendor in (name for name in ("mpich", "openmpi") if (ROOT / "lib/chorus" / name).exists()):
            expected = [*SANITIZER_FLAGS, f"-I{ROOT}/include/chorus/{vendor}"]
            self.assertEqual(passed(f"--abi={vendor}", "-c", "a.c"), [*expected, "-c", "a.c"])
            self.assertEqual(shown("--showme:compile", env={"MPICC_ABI": vendor}), expected)
            self.assertEqual(shown("--showme:compile", "--abi=standard", env={"MPICC_ABI": vendor}), COMPILE)
        for flag, words in (("--abi=ompi", "must be standard, openmpi or mpich"), ("--abi", "--abi=openmpi")):
            result = run(MPICC, flag, "a.c")
            self.assertEqual(result.returncode, 2)
            self.assertIn(words, result.stderr)

    def test_arguments_stay_whole(self):
        self.assertEqual(passed(*AWKWARD), COMPILE + AWKWARD + LINK)
        self.assertEqual(shown("-show", *AWKWARD), ["cc", *COMPILE, *AWKWARD, *LINK])

    def test_library_is_named_only_for_linking(self):
        for line in ("-c a.c", "-E a.c", "-S a.c", "-MM a.c", "-v", "--version", "-x c a.h -o a.gch"):
            self.assertEqual(passed(*line.split()), COMPILE + line.split())
        for line in ("a.o", "-MD a.c", "-x c -", "-lmain", "a.o -Xlinker -E"):
            self.assertEqual(passed(*line.split()), COMPILE + line.split() + LINK)

    def test_choice_of_compiler(self):
        env = {}
        for variable in ("OMPI_CC", "MPICH_CC", "CHORUS_CC"):
            env[variable] = f"ccache {variable.lower()}"
            self.assertEqual(shown("-show", env=env)[:2], ["ccache", variable.lower()])
        self.assertEqual(shown("-show", "-cc=clang", env=env)[0], "clang")
        self.assertEqual(shown("-show", wrapper=ROOT / "bin/mpic++", env=env)[0], "c++")
        self.assertEqual(shown("-show", wrapper=ROOT / "bin/mpic++", env={"CHORUS_CXX": "g++"})[0], "g++")

    def test_a_wrapper_that_is_its_own_compiler_says_so(self):
        result = run(ROOT / "bin/mpicc", "--version", env={"MPICH_CC": str(ROOT / "bin/mpicc")})
        self.assertEqual(result.returncode, 2)
        self.assertIn("is this wrapper itself", result.stderr)

    def test_compiler_with_a_space_in_its_path_and_its_status(self):
        compiler = scratch_folder(self.addCleanup) / "my cc"
        compiler.write_text("#!/bin/sh\nexit 7\n")
        compiler.chmod(0o755)
        self.assertEqual(run(MPICC, "a.c", env={"CHORUS_CC": str(compiler)}).returncode, 7)

    def test_link_to_the_wrapper(self):
        link = scratch_folder(self.addCleanup) / "mpicc.chorus"
        link.symlink_to(MPICC)
        self.assertEqual(shown("--showme:compile", wrapper=link), COMPILE)

    def test_comma_in_the_prefix(self):
        prefix = scratch_folder(self.addCleanup) / "a,b"
        (prefix / "bin").mkdir(parents=True)
        for folder in ("include", "lib"):
            (prefix / folder).symlink_to(ROOT / folder)
        output_of(shutil.copy(MPICC, prefix / "bin"), Path(__file__).parent / "project/ranks.c", "-o", prefix / "ranks")
        self.assertEqual(output_of(prefix / "ranks"), "1 ranks\n")

    def test_interface_that_was_not_built(self):
        (folder := scratch_folder(self.addCleanup) / "bin").mkdir()
        self.assertIn("built without the interface mpich", run(shutil.copy(MPICC, folder), "--abi=mpich").stderr)


if __name__ == "__main__":
    unittest.main()
