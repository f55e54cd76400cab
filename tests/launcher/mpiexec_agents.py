"""Jobs that have an agent for each host, all on this machine, so that no privilege is needed."""

import os
import shutil
import signal
import unittest

import shell
from jobs import WAITER, AgentBehaviour, JobTest, parent_of


class Forked(AgentBehaviour, JobTest):
    launch = (shell.MPIEXEC, "--launcher", "fork", "-hosts", "node1,node2,node3", "-x", "CHORUS_INTERFACES=lo")

    def test_this_machine_may_be_one_of_the_hosts(self):
        members = self.members("--host", "node1:2,localhost:3")
        self.assertEqual([member["here"] for member in members], [2, 2, 3, 3, 3])

    def test_a_silent_agent_is_named(self):
        job = self.start("-n", 3, "--set", "link_timeout=2s", "sh", "-c", WAITER)
        os.kill(parent_of(self.ready(job, 3)[2]), signal.SIGSTOP)
        status, _, errors = self.finish(job)
        self.assertEqual(status, 1)
        self.assertIn("lost the agent on node3: nothing was heard for 2 s", errors)


class Launchers(JobTest):
    def through(self, script):
        return "--launcher", f"sh -c '{script}' launcher", "--host", "far", "-n", 1

    def test_a_talkative_login_and_an_odd_path_do_no_harm(self):
        folder = shell.scratch_folder(self.addCleanup) / "it's $HOME; really"
        folder.mkdir()
        self.launch = (shutil.copy(shell.MPIEXEC, folder),)
        result = self.mpiexec(*self.through('printf "Welcome to $1\\nno newline"; eval "$2"'), "echo", "ran")
        self.assertEqual((result.stdout, result.stderr), ("ran\n", "mpiexec: far says: Welcome to far\n"))

    def test_the_command_line_holds_nothing_of_the_job(self):
        result = self.mpiexec(*self.through('echo "$*" >&2; eval "$2"'), "-x", "A=b", "true")
        self.assertEqual(result.stderr, f"far exec '{shell.MPIEXEC.resolve()}' --agent\n")

    def test_failures_to_start_name_the_host(self):
        for script, message in (
            ("exit 255", "cannot start the agent on far: .* status 255"),
            ("exit 127", "is .*mpiexec there too"),
            ("echo chorus-agent 0.0.0/0; cat >/dev/null", "far answers .* another release"),
        ):
            self.assert_fails((*self.through(script), "true"), 1, message)
        self.assert_fails(("--set", "launch_timeout=100ms", *self.through("sleep 100"), "true"), 1, "far: no answer")
        self.assert_fails(("--launcher", "no-such-ssh", "--host", "far", "true"), 1, "cannot run no-such-ssh")

    def test_garbage_on_the_link_is_named(self):
        script = 'eval "$2" </dev/null | head -n 1; yes'
        self.assert_fails((*self.through(script), "true"), 1, "lost the agent on far: something else wrote")


if __name__ == "__main__":
    unittest.main()
