"""Runs survivor.cpp with random kills."""

import os
import unittest
from pathlib import Path

from shell import SANITIZE, scratch_folder

SURVIVOR = Path("survivor").resolve()
SUM = sum(range(100)) * sum(range(20))

# scripts/soak gives a seed, and asks for the long form.
SOAK_SEED = os.environ.get("SOAK_SEED")
JOBS = 50 if SOAK_SEED else 2 if SANITIZE else 6
FIRST_SEED = 1 + JOBS * int(SOAK_SEED or 0)


class RandomKills(unittest.TestCase):
    def survive(self, mpiexec, mode="kill", jobs=JOBS, **variables):
        for seed in range(FIRST_SEED, FIRST_SEED + jobs):
            ranks = 3 + seed % 5
            deaths = 1 + seed // 5 % (ranks - 1)
            variables["SURVIVOR_FOLDER"] = str(scratch_folder(self.addCleanup))
            with self.subTest(seed=seed, ranks=ranks, deaths=deaths):
                result = mpiexec("--with-ft", "ulfm", "-n", ranks, SURVIVOR, seed, deaths, mode, env=variables)
                left = ranks if mode == "replace" else ranks - deaths
                self.assertEqual(
                    (result.returncode, result.stdout), (0, f"sum {SUM}, on {left} ranks\n"), result.stderr
                )
                self.assertEqual(result.stderr.count("the job goes on without"), deaths, result.stderr)
