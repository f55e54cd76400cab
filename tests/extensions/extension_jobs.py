"""The extensions in whole jobs: the verdict on deadlocks, the ends of MPI's life, and the example of an event loop."""

import socket
import subprocess
import unittest
from pathlib import Path

import shell
from shell import DEADLOCKED

PROGRAM = Path("whole_jobs").resolve()
ROUTES = ((), ("--set", "transport=tcp", "--set", "interfaces=lo"))


class ExtensionJobs(unittest.TestCase):
    def start(self, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        job = subprocess.Popen([str(word) for word in (shell.MPIEXEC, *arguments)], text=True, **pipes)
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.terminate)
        return job

    def test_only_real_deadlocks_are_reported(self):
        def start_each(*ways):
            return [self.start(*route, "-n", 2, PROGRAM, way) for way in ways for route in ROUTES]

        timed, looping = start_each("timed"), start_each("event_loop")
        for job in timed + looping:
            self.assertEqual(job.stdout.readline(), "ready\n")
        # These start later, so by the time that they have been reported the others have had their chance.
        for job in start_each("continuation", "polled_continuation", "endless"):
            errors = job.communicate(timeout=60)[1]
            self.assertEqual(job.returncode, DEADLOCKED, errors)
            self.assertIn("waits for a message from rank 1 with tag 42 on MPI_COMM_WORLD", errors)
            self.assertIn("cycle: rank 0 waits for 1, which waits for 0", errors)
        self.assertEqual([job.poll() for job in timed], [None] * len(timed))
        for job in looping:
            self.assertEqual((job.communicate(timeout=60)[1], job.returncode), ("", 0))

    def test_callbacks_before_during_and_after_mpis_life(self):
        output = shell.output_of(shell.MPIEXEC, "-n", 1, PROGRAM, "leftovers")
        self.assertEqual(output, "before\ndue\nfinalized\nafter\n")

    def test_the_example_serves_a_socket(self):
        for route in ROUTES:
            address = shell.scratch_folder(self.addCleanup) / "socket"
            job = self.start(*route, "-n", 3, shell.PREFIX / "examples/event_loop", address)
            self.assertIn("listening", job.stdout.readline())
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
                client.settimeout(60)
                client.connect(str(address))
                for word in (b"one", b"two", b"three"):
                    client.send(word)
                    self.assertEqual(client.recv(100), word.upper())
            self.assertEqual((job.communicate(timeout=60)[1], job.returncode), ("", 0))


if __name__ == "__main__":
    unittest.main()
