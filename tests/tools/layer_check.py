"""tools/check_layers.py catches each kind of violation, and nothing else."""

import sys
import unittest
from pathlib import Path

from shell import run, scratch_folder

CHECKER = Path(__file__).parents[2] / "tools/check_layers.py"


class LayerCheck(unittest.TestCase):
    def check(self, sources):
        folder = scratch_folder(self.addCleanup)
        for name, source in sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(source)
        return run(sys.executable, "-B", CHECKER, ".", cwd=folder)

    def test_violations(self):
        cases = {
            "base/a.hpp": ('#include "object/info.hpp"', "1: base may not include object/info.hpp"),
            "engine/a.cpp": ("\n# include <coll/select/rules.hpp>", "2: engine may not include coll/select/rules.hpp"),
            "transport/shm/a.cpp": ('#include "../../engine/x.hpp"', "1: transport may not include engine/x.hpp"),
            "launcher/a.cpp": ('#include "datatype/plan.hpp"', "1: launcher may not include datatype/plan.hpp"),
            "launcher/b.cpp": ("#include <mpi.h>", "1: launcher may not include mpi.h"),
            "dynamic/a.cpp": ('#include "standard/mpi.h"', "1: dynamic may not include mpi.h"),
            "api/a.cpp": ('#include "cli/plan.hpp"', "1: api may not include cli/plan.hpp"),
            "api/b.cpp": ('/*\n*/ f(\'"\', MPI_Barrier(comm), "");', "2: the library may not call MPI_Barrier"),
            "coll/a.cpp": ("f(1'000, &PMPI_Send_c, 'x');", "1: the library may not call PMPI_Send_c"),
            "attic/a.cpp": ("", "1: attic is not a room"),
        }
        result = self.check({name: source for name, (source, _) in cases.items()})
        self.assertEqual(result.returncode, 1)
        self.assertEqual(len(result.stderr.splitlines()), len(cases), result.stderr)
        for name, (_, message) in cases.items():
            self.assertIn(f"{name}:{message}", result.stderr)

    def test_what_is_allowed(self):
        result = self.check(
            {
                "coll/a.cpp": '#include "base/x.hpp"\n#include <sys/uio.h>\nf("\\"MPI_Init()"); // MPI_Send()',
                "api/a.cpp": '#include <mpi.h>\n#include "dynamic/x.hpp"\nauto a = MPI_Aint(1); f(R"("MPI_Init")");',
                "launcher/a.cpp": '#include "runtime/job.hpp"',
                "cli/a.cpp": "#include <mpi.h>\nint a = MPI_Finalize();",
            }
        )
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_wrong_folder(self):
        self.assertIn("holds no source files", self.check({}).stderr)


if __name__ == "__main__":
    unittest.main()
