"""At each limit on descriptors or memory, up to one that is enough, a job either works or says what it lacks."""

import unittest

import shell
from abuse import LONG, RING, TRANSPORTS, AbuseTest

RANKS = 3
needs_no_sanitizer = unittest.skipIf(shell.SANITIZE, "sanitizers reserve terabytes")


class Limits(AbuseTest):
    def sweep(self, flag, limits, explanation):
        enough = []
        for name, transport in TRANSPORTS.items():
            for who in ("mpiexec", "ranks"):
                with self.subTest(name, limited=who):
                    enough.append(next(n for n in limits if self.works(transport, who, f"{flag} {n}", explanation)))
        self.assertGreater(max(enough), limits[0])

    def works(self, transport, who, limit, explanation):
        """Whether it works. If not, it has to say why."""
        limited = ("sh", "-c", f'ulimit {limit}; exec "$@"', "sh")
        self.launch = (*limited, shell.MPIEXEC) if who == "mpiexec" else (shell.MPIEXEC,)
        result = self.mpiexec(*transport, "-n", RANKS, *(limited if who == "ranks" else ()), RING, 2, 100_000)
        if result.returncode == 0:
            self.assertEqual(result.stdout, f"{2 * RANKS} hops\n")
            return True
        self.assertRegex(result.stderr, explanation, limit)
        self.assertNotRegex(result.stderr, "killed by|terminate called|bad_alloc", limit)
        return False

    @unittest.skipIf(shell.SANITIZE, "sanitizers need descriptors of their own")
    def test_descriptors(self):
        self.sweep("-n", range(4, 64), "ulimit -n")

    @needs_no_sanitizer
    def test_address_space(self):
        # Much less, and the system cannot load a program.
        self.sweep("-v", range(12_000, 200_000, 100 if LONG else 6000), "ulimit -v")

    @needs_no_sanitizer
    def test_memory_runs_out_later(self):
        calls = {"requests": "MPI_Irecv", "communicators": "MPI_Comm_dup", "nothing_left": "MPI_Info_create"}
        for case, place in (calls | {"early_messages": "cannot go on"}).items():
            with self.subTest(case):
                result = self.mpiexec("-n", 2, "./hog", case)
                self.assertRegex(result.stderr, f"(?s)rank 0: {place}.*out of memory.*ulimit -v.*rank 0 .* aborted")

    @needs_no_sanitizer
    def test_a_program_may_free_memory_and_go_on(self):
        self.lines("-n", 2, "./hog", "recovery")
        self.lines("-n", 2, "./hog", "aggregator")


if __name__ == "__main__":
    unittest.main()
