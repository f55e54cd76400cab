"""The MPIR interface, with gdb in the place of a parallel debugger."""

import re
import socket
import unittest

import shell
from cluster import wait_until
from jobs import FORKED, PROBE, JobTest

GDB = ("gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off")
PRINT_TABLE = ("-ex", "print -elements unlimited -repeats unlimited -- *MPIR_proctable@MPIR_proctable_size")


def table_in(output):
    return re.findall(r'host_name = \w+ "(.*?)", executable_name = \w+ "(.*?)", pid = (\d+)', output)


class Debuggers(JobTest):
    def setUp(self):
        super().setUp()
        self.env["ASAN_OPTIONS"] = "detect_leaks=0"  # That check cannot run under a debugger.

    def check_launch(self, flags, hosts):
        commands = ("break main", "run", "set var MPIR_being_debugged = 1", "break MPIR_Breakpoint", "continue")
        after = (
            "print MPIR_debug_state",
            "print &MPIR_partial_attach_ok",
            "shell sleep 0.3; echo attached",
            "continue",
        )
        script = [word for command in commands for word in ("-ex", command)]
        script += [*PRINT_TABLE, *(word for command in after for word in ("-ex", command))]
        ranks = ("-n", 3, "sh", "-c", f"{PROBE} system 'echo process $PMI_RANK $PPID'; true")
        said = shell.run(*GDB, *script, "--args", shell.MPIEXEC, *flags, *ranks, env=self.env).stdout
        held, _, released = said.partition("attached\n")
        self.assertRegex(held, r"\$2 = 1\n\$3 = .*<MPIR_partial_attach_ok>")
        self.assertIn("exited normally", released)
        pids = dict(re.findall(r"process (\d) (\d+)", released))
        self.assertEqual(table_in(held), [(host, str(PROBE), pids[str(rank)]) for rank, host in enumerate(hosts)])

    def test_ranks_wait_for_a_debugger_that_starts_the_job(self):
        self.check_launch((), [socket.gethostname()] * 3)

    def test_the_table_has_every_host(self):
        self.check_launch(FORKED, ["node1", "node2", "node3"])

    def test_the_table_does_not_disturb_a_job_that_may_queue_no_signals(self):
        self.launch = ("bash", "-c", 'ulimit -i 0; exec "$@"', "bash", shell.MPIEXEC)
        self.assertEqual(self.lines("-n", 1, PROBE, "system", "sleep 0.5; echo alive"), ["alive"])

    def test_a_debugger_that_attaches_later_finds_the_program_that_runs_now(self):
        job = self.start("-n", 2, "--on-deadlock=ignore", "sh", "-c", f"{PROBE} system 'sleep 0.3'; {PROBE} wait")
        pids = self.ready(job, 2)

        def shown():
            said = shell.run(*GDB, "-p", job.pid, *PRINT_TABLE)
            if "Operation not permitted" in said.stderr:
                self.skipTest("this system lets a debugger attach only to its own children")
            return [int(pid) for _, _, pid in table_in(said.stdout)] == pids

        wait_until(shown, "the table to show the second program")
        job.terminate()
        self.assertEqual(job.wait(60), 143)


if __name__ == "__main__":
    unittest.main()
