"""Each library exports only MPI's names, and those that its vendor's interface adds."""

import re
import unittest

from shell import PREFIX, SANITIZE, output_of

LIBRARIES = sorted(path for path in (PREFIX / "lib").rglob("*.so*") if not path.is_symlink())

C = r"P?MPIX?_\w+|chorus_stage_request|chorus_copy_on_device"  # The last two are for the Fortran library.
# Procedures and common blocks, and the members of gfortran's modules.
FORTRAN = r"p?mpix?r?_\w+|__mpi\w*_MOD_\w+"
BY_FOLDER = {
    "lib": [C, FORTRAN],
    "mpich": [C, FORTRAN, r"MPIR_\w+", r"mpipriv[12c]_|mpifcmb\w_"],
    "openmpi": [C, FORTRAN, r"ompi_\w+|OMPI_\w+", r"_ZN3MPI\w+"],
    "chorus": [r"la_\w+"],  # What the loader calls in the module that redirects programs.
}


class Exports(unittest.TestCase):
    def test_no_other_name(self):
        self.assertIn(PREFIX / "lib/libmpi_abi.so.1", LIBRARIES)
        for library in LIBRARIES:
            with self.subTest(library):
                allowed = "|".join(BY_FOLDER[library.parent.name])
                names = output_of("nm", "-D", "--defined-only", "--just-symbols", library).split()
                self.assertEqual([name for name in names if not re.fullmatch(allowed, name)], [])

    @unittest.skipIf(SANITIZE, "a sanitized build needs the sanitizers' libraries")
    def test_only_the_systems_basic_libraries_are_needed(self):
        basic = r"(libc|libm|libgcc_s|libgfortran|ld-linux.*)\.so\.\d"
        for library in LIBRARIES:
            needed = re.findall(r"NEEDED +(\S+)", output_of("objdump", "-p", library))
            others = [name for name in needed if not re.fullmatch(basic, name) and not (library.parent / name).exists()]
            self.assertEqual(others, [], library)


if __name__ == "__main__":
    unittest.main()
