"""The library has every function of the standard ABI, and a test calls each of those and of the extensions."""

import hashlib
import unittest

from shell import PREFIX, output_of

# Of the names that the MPI Forum's mpi.h declares for MPI 5.0, sorted, a line each.
STANDARD_COUNT = 664
STANDARD_DIGEST = "22e459f13e28dcd56b1e5ecbf6d396750947e6d711d9562a71602471d23d78b8"


def symbols(which, *files):
    return {line.split()[-1] for line in output_of("nm", "-D", which, *files).splitlines() if line.strip()}


def is_program(path):
    if not path.is_file() or "CMakeFiles" in path.parts:
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


EXPORTED = symbols("--defined-only", PREFIX / "lib/libmpi_abi.so.1")
FUNCTIONS = sorted(name for name in EXPORTED if name.startswith("MPI_"))
EXTENSIONS = sorted(name for name in EXPORTED if name.startswith("MPIX_"))


class EveryFunction(unittest.TestCase):
    def test_is_exported(self):
        self.assertEqual(len(FUNCTIONS), STANDARD_COUNT)
        listing = "".join(f"{name}\n" for name in FUNCTIONS)
        self.assertEqual(hashlib.sha256(listing.encode()).hexdigest(), STANDARD_DIGEST)

    def test_has_its_profiling_twin(self):
        self.assertEqual([name for name in FUNCTIONS + EXTENSIONS if f"P{name}" not in EXPORTED], [])

    def test_is_called_by_a_test_program(self):
        self.maxDiff = None
        called = symbols("--undefined-only", *filter(is_program, (PREFIX / "tests").rglob("*")))
        self.assertEqual([name for name in FUNCTIONS + EXTENSIONS if name not in called], [])


if __name__ == "__main__":
    unittest.main()
