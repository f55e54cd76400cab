"""Jobs that have an agent for each host, all on this machine, so that no privilege is needed."""

import collections
import os
import shutil
import signal
import unittest

import shell
from jobs import FORKED, PROBE, WAITER, AgentBehaviour, JobTest, parent_of


class Forked(AgentBehaviour, JobTest):
    launch = (shell.MPIEXEC, *FORKED)

    def test_this_machine_may_be_one_of_the_hosts(self):
        members = self.members("--host", "node1:2,localhost:3")
        self.assertEqual([member["here"] for member in members], [2, 2, 3, 3, 3])

    def test_a_silent_agent_is_named(self):
        job = self.start("-n", 3, "--set", "link_timeout=2s", "sh", "-c", WAITER)
        os.kill(parent_of(self.ready(job, 3)[2]), signal.SIGSTOP)
        status, _, errors = self.finish(job)
        self.assertEqual(status, 1)
        self.assertIn("lost the agent on node3: nothing was heard for 2 s", errors)


class InAChain(JobTest):
    """mpiexec starts node1's agent, which starts node2's, which starts node3's."""

    launch = (*Forked.launch, "--set", "launch_fanout=1")

    test_lines = Forked.test_lines_stay_whole_and_in_order
    test_text = Forked.test_arguments_and_variables_stay_text
    test_failures = Forked.test_failures_are_named_after_their_last_words
    test_deserter = Forked.test_a_rank_that_never_initializes_does_not_strand_the_others
    test_signals = Forked.test_signals_reach_the_programs_behind_scripts
    test_stop = Forked.test_the_job_stops_and_continues
    test_killed_mpiexec = Forked.test_nothing_outlives_a_killed_mpiexec
    test_killed_agent = Forked.test_a_killed_agent_is_named_and_leaves_nothing
    test_silent_agent = Forked.test_a_silent_agent_is_named
    test_helpers = Forked.test_a_successful_job_waits_for_helpers_and_spares_detached_processes

    def test_input_reaches_the_last_host(self):
        self.assertEqual(self.lines("-n", 3, "--stdin", 2, "-l", "wc", "-c", input="x" * 500_000)[2], "[2] 500000")

    def test_a_stalled_reader_holds_back_the_last_host(self):
        self.launch = (*self.launch, "-n", 2, "true", ":")
        Forked.test_a_stalled_reader_holds_back_the_ranks_but_not_a_signal(self)

    def test_a_deadlock_is_seen_on_every_host(self):
        self.assert_fails(("-n", 3, PROBE, "wait"), 123, "deadlock: every rank is blocked(.|\n)*ranks 0-2 on 3 hosts")

    def test_the_profile_has_every_host(self):
        page = shell.scratch_folder(self.addCleanup) / "profile.html"
        self.assert_fails(("-n", 3, "--profile", page, PROBE, "long"), 0, "profile: 3 ranks ran")


class ManyHosts(JobTest):
    def test_no_process_starts_more_than_64_logins(self):
        log = shell.scratch_folder(self.addCleanup) / "logins"
        hosts = [f"h{number}" for number in range(150)]
        hosts.insert(70, "localhost")
        launcher = f"""sh -c 'echo $PPID >>{log}; eval "$2"' launcher"""
        flags = ("--launcher", launcher, "-hosts", ",".join(hosts), "--map-by", "node", "-n", 200)
        self.assertEqual([member["rank"] for member in self.members(*flags)], list(range(200)))
        logins = collections.Counter(log.read_text().split())
        self.assertEqual((logins.total(), max(logins.values())), (150, 64))

    def test_a_login_that_fails_further_down_is_named(self):
        launcher = """sh -c '[ $1 != e ] || exit 255; eval "$2"' launcher"""
        flags = ("--launcher", launcher, "-hosts", "a,b,c,d,e,f,g", "--set", "launch_fanout=2")
        self.assert_fails((*flags, "sleep", 100), 1, "^mpiexec: cannot start the agent on e: .* status 255\n$")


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
