"""SIGKILL to any process of a job, at any moment: the job ends, and nothing is left."""

import signal
import time
import unittest
from pathlib import Path

import shell
from abuse import LONG, RING, TRANSPORTS, AbuseTest
from cluster import wait_until

KILLS = 30 if shell.SANITIZE else 200


class Kills(AbuseTest):
    def kill_one(self, transport, folder):
        """Returns how long the job took to go."""
        job = self.start(*transport, "-n", 4, RING, 0, self.random.choice((1, 20_000, 1 << 20)), cwd=folder)
        time.sleep(self.random.uniform(0, 1) ** 3 * (1 if shell.SANITIZE else 0.1))  # Often while it starts.
        while not self.send(self.random.choice(self.processes() or [job.pid]), signal.SIGKILL):
            self.assertIsNone(job.poll(), "the job ended by itself")
        killed_at = time.monotonic()
        status, _, errors = self.finish(job)
        wait_until(lambda: not self.processes(), f"the job's processes to end, after: {errors}")
        took = time.monotonic() - killed_at
        self.assertNotEqual(status, 0, errors)
        if LONG:  # Only scripts/soak has the machine to itself.
            self.assertLess(took, 2, errors)
        return took

    def test_nothing_is_left(self):
        folder = shell.scratch_folder(self.addCleanup)
        self.env |= dict.fromkeys(("TMPDIR", "HOME", "XDG_RUNTIME_DIR"), str(folder))
        transports = list(TRANSPORTS.values())
        times = [self.kill_one(transports[kill % len(transports)], folder) for kill in range(KILLS)]
        self.assertEqual([*folder.iterdir(), *Path("/dev/shm").glob("*chorus*")], [])
        print(f"the slowest of {KILLS} jobs was gone in {max(times):.2f} s")


if __name__ == "__main__":
    unittest.main()
