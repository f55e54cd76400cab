"""Programs that are started separately and find each other, and what becomes of a family when a member fails."""

import contextlib
import os
import subprocess
import unittest
import uuid
from pathlib import Path

import shell
from cluster import wait_until

VISITOR = Path("visitor").resolve()


@contextlib.contextmanager
def server(*command):
    """Yields the process and its port's name."""
    words = [str(word) for word in command]
    with subprocess.Popen(
        words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, env=os.environ
    ) as process:
        try:
            yield process, process.stdout.readline()
        finally:
            process.kill()


class OneMachine(unittest.TestCase):
    def assert_met(self, client, serving, servers):
        self.assertEqual((client.returncode, client.stdout), (0, f"met {servers}\n"), client.stderr)
        self.assertEqual(serving.wait(60), 0)

    def test_programs_with_no_launcher_talk_over_shared_memory(self):
        with server(VISITOR, "serve") as (serving, port):
            client = shell.run(VISITOR, "visit", input=port, env={"CHORUS_LOG": "connect"})
            self.assert_met(client, serving, 1)
        self.assertIn("shared memory", client.stderr)
        self.assertNotIn("tcp", client.stderr)

    def test_jobs_find_each_other_by_a_published_name(self):
        service = str(uuid.uuid4())
        with server(shell.MPIEXEC, "-n", 2, VISITOR, "serve", service) as (serving, _):
            self.assert_met(shell.mpiexec("-n", 3, VISITOR, "visit", service), serving, 2)

    def test_two_jobs_may_publish_one_name(self):
        service = str(uuid.uuid4())
        with server(shell.MPIEXEC, "-n", 2, VISITOR, "serve", service) as (serving, _):
            second = shell.mpiexec("-n", 2, VISITOR, "publish", service)
            self.assertEqual(second.returncode, 0, second.stderr)
            self.assert_met(shell.mpiexec("-n", 1, VISITOR, "visit", service), serving, 2)

    def test_a_server_takes_over_the_name_of_one_that_it_has_overlapped(self):
        service = str(uuid.uuid4())
        with server(VISITOR, "serve", service) as (first, _), server(VISITOR, "serve", service) as (second, _):
            first.kill()
            first.wait()
            wait_until(lambda: shell.run(VISITOR, "visit", service).returncode == 0, "the name to be found", 20)
            self.assertEqual(second.wait(60), 0)

    def test_a_killed_server_leaves_neither_name_nor_port(self):
        service = str(uuid.uuid4())
        with server(VISITOR, "serve", service) as (_, port):
            pass
        self.assertIn("MPI_ERR_NAME", shell.run(VISITOR, "visit", service).stderr)
        self.assertIn("its process has ended (MPI_ERR_PORT)", shell.run(VISITOR, "visit", input=port).stderr)

    def test_a_program_with_no_launcher_spawns(self):
        result = shell.run(VISITOR, "spawn", "talk")
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_a_child_that_dies_ends_its_waiting_parents(self):
        for launcher in ([], [shell.MPIEXEC, "-n", 2]):
            result = shell.run(*launcher, VISITOR, "spawn", "die")
            self.assertNotEqual(result.returncode, 0)
            self.assertIn("SIGKILL", result.stderr)

    def test_a_parent_that_dies_ends_its_waiting_children(self):
        result = shell.run(VISITOR, "abandon")  # Returns once the children have closed their output too.
        self.assertEqual(result.returncode, 3)
        self.assertIn("without finalizing", result.stderr)

    def test_the_example(self):
        for size in (2, 5, 16):
            output = shell.output_of(shell.MPIEXEC, "-n", size, shell.PREFIX / "examples/grow")
            self.assertEqual(output, f"grew to {size} members, whose ranks add up to {sum(range(size))}\n")


if __name__ == "__main__":
    unittest.main()
