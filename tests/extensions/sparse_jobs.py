"""What the deadlock report, --check and --profile say of MPIX_Sparse_alltoallv."""

import json
import re
import unittest

import shell
from shell import DEADLOCKED


def run(way: str, *flags: object) -> tuple[int, str]:
    job = shell.mpiexec(*flags, "-n", 3, "./sparse_job", way)
    return job.returncode, job.stderr


class SparseJobs(unittest.TestCase):
    def test_no_other_call_stands_in_for_it(self) -> None:
        for way in ("barrier", "graph", "duplicate"):
            status, report = run(way)
            self.assertEqual(status, DEADLOCKED, report)
            self.assertIn("MPIX_Sparse_alltoallv on MPI_COMM_WORLD has not been called by rank 1", report)

    def test_check(self) -> None:
        self.assertEqual(run("nothing", "--check"), (0, "mpiexec: check: no errors, no warnings\n"))
        self.assertIn("disagree on which collective comes next", run("barrier", "--check")[1])
        status, report = run("floats", "--check")
        self.assertNotEqual(status, 0)
        self.assertRegex(report, r"rank 0: MPIX_Sparse_alltoallv sends (3|5000) MPI_INT to rank 1")
        self.assertRegex(report, r"rank 1: MPIX_Sparse_alltoallv expects (3|5000) MPI_FLOAT from rank 0")

    def test_the_profile_counts_its_bytes(self) -> None:
        page = shell.scratch_folder(self.addCleanup) / "report.html"
        self.assertEqual(run("nothing", "--profile", page)[0], 0)
        profile = json.loads(re.findall(r'id="profile" type="application/json">(.*?)</script>', page.read_text())[0])
        self.assertEqual(profile["ranks"][1]["traffic"], [[2, 0, 0, 4 * 5003, 0, 0]])
        self.assertIn("MPIX_Sparse_alltoallv", [site["call"] for site in profile["sites"]])


if __name__ == "__main__":
    unittest.main()
