"""`chorus info`, and the page of the manual that it generates."""

import unittest
from pathlib import Path

from shell import MPIEXEC, PREFIX, output_of, run, scratch_folder

CHORUS = PREFIX / "bin/chorus"


class Info(unittest.TestCase):
    def refused(self, *arguments, **env):
        result = run(CHORUS, *arguments, env=env)
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        return result.stderr

    def test_build_and_algorithms(self):
        page = output_of(CHORUS, "info")
        self.assertRegex(page, r"\AChorus \d+\.\d+\.\d+: MPI 5\.0, standard ABI 1\.0\nBuild: .+")
        self.assertRegex(
            page, r"\n  alltoallv +self: self; shared: shared, streamed;.* general: linear,.* pairwise; inter: "
        )

    def test_values_and_origins(self):
        page = output_of(CHORUS, "info", env={"CHORUS_EAGER_LIMIT": "1k", "OMPI_MCA_coll_basic_crossover": "9"})
        self.assertRegex(page, r"\n  eager_limit +1k +CHORUS_EAGER_LIMIT\n")
        self.assertRegex(page, r"\n  coll_crossover +9 +OMPI_MCA_coll_basic_crossover\n")
        self.assertRegex(page, r"\n  coll_bcast +auto +default\n")

    def test_origin_in_the_launcher(self):
        page = output_of(MPIEXEC, "--set", "coll_crossover=6", "-n", 1, CHORUS, "info", "CHORUS_COLL_CROSSOVER")
        self.assertRegex(page, r"\Acoll_crossover +6 +mpiexec --set\n  Up to this many ranks")

    def test_warnings(self):
        result = run(CHORUS, "info", env={"CHORUS_EAGER_LIMT": "1", "CHORUS_COLL_BCAST": "binomal"})
        self.assertEqual(result.returncode, 0)
        self.assertIn("CHORUS_EAGER_LIMT is not a parameter; did you mean CHORUS_EAGER_LIMIT?", result.stderr)
        self.assertRegex(result.stderr, "'binomal' .* does not exist.* binomial")

    def test_mistakes(self):
        self.assertIn("did you mean coll?", self.refused("info", CHORUS_LOG="col"))
        self.assertIn("nearest valid value is 100", self.refused("info", CHORUS_COLL_SELF_PRIORITY="101"))
        self.assertIn("did you mean eager_limit?", self.refused("info", "eagerlimit"))
        self.assertIn("--markdown alone, not --markdwn", self.refused("info", "--markdwn"))
        self.assertIn("did you mean info?", self.refused("inof"))

    def test_bad_rules_file(self):
        rules = scratch_folder(self.addCleanup) / "rules.json"
        rules.write_text('{"version": 1,\n"rules": [}')
        self.assertIn("rules.json, line 2", self.refused("info", CHORUS_COLL_RULES=str(rules)))

    def test_help(self):
        for arguments in ([], ["--help"], ["tune", "-h"]):
            self.assertIn("Usage: chorus info", output_of(CHORUS, *arguments))

    def test_manual_is_current(self):
        self.assertEqual(
            (Path(__file__).parents[2] / "docs/parameters.md").read_text(),
            output_of(CHORUS, "info", "--markdown", env={"CHORUS_COLL_CROSSOVER": "77"}),
            "run: build/bin/chorus info --markdown > docs/parameters.md",
        )


if __name__ == "__main__":
    unittest.main()
