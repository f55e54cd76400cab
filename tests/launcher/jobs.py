"""What must hold of a job wherever its ranks run, and the means to watch one."""

import contextlib
import json
import os
import random
import select
import signal
import subprocess
import sys
import unittest
import uuid
from pathlib import Path

import shell
from cluster import wait_until

PROBE = Path("launcher_probe").resolve()
MEMBER = Path("launcher_member").resolve()

# Three hosts with an agent each, all on this machine.
FORKED = ("--launcher", "fork", "-hosts", "node1,node2,node3", "-x", "CHORUS_INTERFACES=lo")


def stat_of(pid):
    """The fields after the name: state, parent and so on."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    except OSError:
        return ["Z"]


def parent_of(pid):
    return int(stat_of(pid)[1])


class JobTest(unittest.TestCase):
    """Marks the processes of its jobs with a variable, and fails if any outlives the test."""

    launch = (shell.MPIEXEC,)

    def setUp(self):
        self.env = {"LAUNCHER_TEST": uuid.uuid4().hex}
        self.addCleanup(wait_until, lambda: not self.processes(), "the job's processes to end", 20)

    def processes(self):
        marked = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if self.env["LAUNCHER_TEST"].encode() in (folder / "environ").read_bytes():
                    marked.append(int(folder.name))
        return marked

    def mpiexec(self, *arguments, env=None, **options):
        return shell.run(*self.launch, *arguments, env=self.env | (env or {}), **options)

    def lines(self, *arguments, **options):
        """The sorted output of a job that must succeed without a word on standard error."""
        result = self.mpiexec(*arguments, **options)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return sorted(result.stdout.splitlines())

    def assert_fails(self, arguments, status, message, **options):
        result = self.mpiexec(*arguments, **options)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertRegex(result.stderr, message)
        return result

    def start(self, *arguments, **options):
        words = [str(word) for word in (*self.launch, *arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
        job = subprocess.Popen(words, env=os.environ | self.env, **pipes | options)
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.kill)
        return job

    def read_until(self, job, ending):
        seen = b""
        while not seen.endswith(ending):
            self.assertTrue(select.select([job.stdout], [], [], 60)[0], f"nothing came after {seen}")
            letter = job.stdout.read(1)
            self.assertTrue(letter, f"the output ended after {seen}")
            seen += letter
        return seen.decode()

    def ready(self, job, ranks):
        """Waits for each rank's "ready RANK PID", and returns the pids by rank."""
        lines = [self.read_until(job, b"\n").split() for _ in range(ranks)]
        return [pid for _, pid in sorted((int(rank), int(pid)) for _, rank, pid in lines)]

    def finish(self, job):
        output, errors = job.communicate(timeout=60)
        return job.returncode, output.decode(), errors.decode()

    def gate(self):
        """A command that waits, and a function that lets it go on."""
        path = shell.scratch_folder(self.addCleanup) / "open"
        self.addCleanup(path.touch)
        return f"until [ -e {path} ] || [ ! -d {path.parent} ]; do sleep 0.05; done", path.touch

    def members(self, *arguments, **options):
        return sorted(map(json.loads, self.lines(*arguments, MEMBER, **options)), key=lambda member: member["rank"])


# A process that leaves its parent, its process group and its session, and ignores what it can.
STRAY = "(setsid sh -c 'trap \"\" TERM HUP; exec sleep 100' >/dev/null 2>&1 &)"
WAITER = "echo ready $CHORUS_JOB_RANK $$; exec sleep 100"
PLACES = (
    "echo $OMPI_COMM_WORLD_RANK/$OMPI_COMM_WORLD_SIZE $OMPI_COMM_WORLD_LOCAL_RANK/$OMPI_COMM_WORLD_LOCAL_SIZE; "
    "echo $PMI_RANK/$PMI_SIZE $MPI_LOCALRANKID/$MPI_LOCALNRANKS; "
    "echo $CHORUS_JOB_RANK/$CHORUS_JOB_SIZE $CHORUS_JOB_LOCAL_RANK/$CHORUS_JOB_LOCAL_SIZE"
)


class Behaviour:
    """To mix into a JobTest."""

    def test_lines_stay_whole_and_in_order(self):
        script = (
            "import os\n"
            "rank = os.environ['CHORUS_JOB_RANK']\n"
            "text = ''.join(f'{rank} {i} {rank * (i * 37 % 9000)}\\n' for i in range(300)).encode()\n"
            "for i in range(0, len(text), 1000): os.write(1, text[i : i + 1000])\n"
        )
        result = self.mpiexec("-n", 3, sys.executable, "-S", "-c", script)
        for rank in "012":
            own = [line for line in result.stdout.splitlines() if line.startswith(rank)]
            self.assertTrue(own == [f"{rank} {i} {rank * (i * 37 % 9000)}" for i in range(300)], result.stderr)

    def test_megabytes_of_input_reach_a_slow_reader_exactly(self):
        data = random.Random(1).randbytes(3 << 20)
        job = self.start("-n", 3, "sh", "-c", "sleep 0.2; dd bs=1000 status=none")
        output, errors = job.communicate(data, timeout=60)
        self.assertEqual((job.returncode, errors), (0, b""))
        self.assertTrue(output == data)

    def test_a_prompt_without_a_newline_is_shown(self):
        job = self.start("-n", 1, "sh", "-c", 'printf "name? "; read name; echo "hello $name"')
        self.read_until(job, b"name? ")
        job.stdin.write(b"you\n")
        self.assertEqual(self.finish(job), (0, "hello you\n", ""))

    def test_arguments_and_variables_stay_text(self):
        text = "a 'b' \"c\" $(echo d) `echo e`; \\ * é"
        script = 'printf "%s\\n" "$0" "$GIVEN" "$INHERITED" "$(pwd -P)"'
        lines = self.lines("-n", 3, "-x", f"GIVEN={text}", "sh", "-c", script, text, env={"INHERITED": text})
        self.assertEqual(lines, sorted([text, text, text, os.getcwd()] * 3))

    def test_ranks_exchange_cards_and_share_a_secret(self):
        members = self.members("-n", 7)
        self.assertEqual([member["rank"] for member in members], list(range(7)))
        self.assertEqual(len({(member["id"], *member["secret"]) for member in members}), 1)
        self.assertNotIn(0, members[0]["secret"])

    def test_failures_are_named_after_their_last_words(self):
        for how, status, message in (
            (("abort", 7), 7, "aborted the job with status 7"),
            (("signal", signal.SIGSEGV.value), 139, "was killed by SIGSEGV"),
            (("exit", 0), 1, "exited without calling MPI_Finalize"),
        ):
            with self.subTest(how):
                result = self.assert_fails(("-n", 3, PROBE, "fail", *how), status, rf"mpiexec: rank 2 on \S+ {message}")
                self.assertEqual(result.stdout, "last words\n")

    def test_a_rank_that_never_initializes_does_not_strand_the_others(self):
        arguments = ("-n", 2, PROBE, "hello", ":", "-n", 1, "true")
        self.assert_fails(arguments, 1, r"rank 2 on \S+ exited without calling MPI_Init")

    def test_signals_reach_the_programs_behind_scripts(self):
        job = self.start("-n", 3, "--set", "kill_delay=30s", "sh", "-c", f"trap : TERM; {PROBE} signals; true")
        self.ready(job, 3)
        for number in (signal.SIGUSR1, signal.SIGTERM):
            job.send_signal(number)
            self.assertEqual([self.read_until(job, b"\n") for _ in range(3)], [f"got {number.value}\n"] * 3)
        self.assertEqual(self.finish(job), (143, "", "mpiexec: ending the job on SIGTERM (Terminated)\n"))

    def test_the_job_stops_and_continues(self):
        job = self.start("-n", 3, "sh", "-c", WAITER, preexec_fn=os.setpgrp)
        pids = [job.pid, *self.ready(job, 3)]
        job.send_signal(signal.SIGTSTP)
        wait_until(lambda: all(stat_of(pid)[0] == "T" for pid in pids), "the job to stop")
        job.send_signal(signal.SIGCONT)
        wait_until(lambda: all(stat_of(pid)[0] == "S" for pid in pids), "the job to continue")

    def test_a_killed_rank_ends_ranks_that_ignore_signals(self):
        job = self.start("-n", 3, "--set", "kill_delay=100ms", "sh", "-c", f"trap '' TERM; {STRAY}; {WAITER}")
        os.kill(self.ready(job, 3)[1], signal.SIGKILL)
        status, _, errors = self.finish(job)
        self.assertEqual(status, 137)
        self.assertRegex(errors, r"^mpiexec: rank 1 on \S+ was killed by SIGKILL \(Killed\)\n")

    def test_nothing_outlives_a_killed_mpiexec(self):
        job = self.start("-n", 3, "sh", "-c", f"{STRAY}; sleep 100 & {WAITER}")
        self.ready(job, 3)
        self.assertGreaterEqual(len(self.processes()), 10)
        job.kill()

    def test_a_successful_job_waits_for_helpers_and_spares_detached_processes(self):
        folder = shell.scratch_folder(self.addCleanup)
        wait, go_on = self.gate()
        script = (
            f"nohup sh -c '{wait}; touch nohup$PMI_RANK' >/dev/null 2>&1 & "
            f"setsid sh -c '{wait}; touch setsid$PMI_RANK' >/dev/null 2>&1 & "
            "seq 1000 > >(sleep 0.5; wc -l >count$PMI_RANK); (sleep 0.5; echo late) &"
        )
        self.assertEqual(self.lines("-n", 3, "--set", "kill_delay=0", "bash", "-c", script, cwd=folder), ["late"] * 3)
        self.assertEqual([path.read_text() for path in folder.iterdir()], ["1000\n"] * 3)
        go_on()
        wait_until(lambda: len(list(folder.iterdir())) == 9, "the detached processes to do their work", 20)

    def test_a_long_wait_for_a_helper_is_explained_and_is_no_failure(self):
        page = shell.scratch_folder(self.addCleanup) / "profile.html"
        wait, go_on = self.gate()
        flags = ("--set", "link_timeout=4s", "--set", "possible_deadlock_after=1ms", "--profile", page)
        script = f"{PROBE} quiet; if [ $PMI_RANK = 1 ]; then ({wait}; echo late) & fi"
        job = self.start("-n", 3, *flags, "sh", "-c", script, stderr=subprocess.STDOUT)
        said = self.read_until(job, b"2>&1 &`\n")
        self.assertRegex(said, r"waiting for what still holds their output on \S+: .*sh \(pid \d+, of rank 1\)")
        self.assertNotIn("deadlock", said)
        self.assertIn("</html>", page.read_text())
        go_on()
        self.assertEqual((job.communicate(timeout=60)[0], job.returncode), (b"late\n", 0))

    def test_a_signal_or_the_time_limit_ends_the_wait_and_leaves_nothing(self):
        script = f"{STRAY}; (trap '' TERM; exec sleep 100) &"
        self.assert_fails(("-n", 3, "--timeout", "0.5", "sh", "-c", script), 124, "time limit of 0.5 s")
        for number, status in ((signal.SIGTERM, 143), (signal.SIGKILL, -9)):
            job = self.start("-n", 3, "sh", "-c", f"{script} echo ready $PMI_RANK $$")
            ranks = self.ready(job, 3)
            wait_until(lambda ranks=ranks: not any(Path(f"/proc/{pid}").exists() for pid in ranks), "the ranks to end")
            job.send_signal(number)
            self.assertEqual(self.finish(job)[0], status)

    def test_a_late_failure_leaves_nothing_of_the_ranks_that_had_succeeded(self):
        for ending in ("exit 3", f"{PROBE} quiet; exit 3"):
            early = f"{STRAY}; {ending.replace('exit 3', 'true')}"
            late = f"{STRAY}; sleep 100 & sleep 0.3; {ending}"
            arguments = ("--set", "kill_delay=0.2", "-n", 2, "sh", "-c", early, ":", "-n", 1, "sh", "-c", late)
            self.assert_fails(arguments, 3, r"killing what still holds .*: sleep \(pid \d+, of rank 2\)")

    def test_a_stalled_reader_holds_back_the_ranks_but_not_a_signal(self):
        job = self.start("-n", 1, "--set", "kill_delay=0", "sh", "-c", "echo ready 0 $$; exec yes")
        (writer,) = self.ready(job, 1)
        written = [-1]

        def stalled():
            written.append(int(Path(f"/proc/{writer}/io").read_text().split()[3]))
            return len(set(written[-10:])) == 1

        wait_until(stalled, "the rank to block", 20)
        self.assertLess(written[-1], 64 << 20)
        job.terminate()
        self.assertEqual(job.wait(60), 143)


class AgentBehaviour(Behaviour):
    """Also, where the ranks of a job of three are on node1, node2 and node3."""

    def test_each_host_has_a_memory_of_its_own(self):
        members = self.members("-n", 5, "--map-by", "node")
        machines = members[0]["nodes"]
        self.assertEqual([machines.index(machine) for machine in machines], [0, 1, 2, 0, 1])
        self.assertEqual([member["here"] for member in members], [2, 2, 1, 2, 2])

    def test_ranks_find_their_place_under_every_launchers_names(self):
        lines = self.lines("-n", 4, "--map-by", "node", "sh", "-c", PLACES)
        self.assertEqual(lines, sorted(["0/4 0/2", "1/4 0/1", "2/4 0/1", "3/4 1/2"] * 3))

    def test_a_killed_agent_is_named_and_leaves_nothing(self):
        for generations in (1, 2):  # The agent is two processes.
            job = self.start("-n", 3, "sh", "-c", f"{STRAY}; {WAITER}")
            victim = self.ready(job, 3)[1]
            for _ in range(generations):
                victim = parent_of(victim)
            os.kill(victim, signal.SIGKILL)
            status, _, errors = self.finish(job)
            self.assertNotEqual(status, 0)
            self.assertRegex(errors, "mpiexec: .*agent on node2")
