"""Jobs on one machine: how they end, what they leave, and where they must still run."""

import os
import pty
import resource
import signal
import sys
import unittest
from pathlib import Path

import shell
from cluster import wait_until
from jobs import PLACES, PROBE, STRAY, WAITER, Behaviour, JobTest, parent_of

DENY = Path("launcher_deny").resolve()
PAIR = ["0 of 2 in 0", "1 of 2 in 0"]


def command_of(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()[:6]
    except OSError:
        return b""


class Basics(Behaviour, JobTest):
    pass


class Endings(JobTest):
    def test_statuses(self):
        self.assert_fails(("-n", 3, PROBE, "system", "true", 3), 3, "exited with status 3 without calling MPI_Finalize")
        self.assert_fails(("-n", 2, PROBE, "fail", "abort", 0), 0, "rank 1 .* aborted the job with status 0")
        self.assert_fails(("-n", 2, PROBE, "fail", "abort", 256), 1, "aborted")
        self.assert_fails(("-n", 1, "sleep", 100, ":", "-n", 1, "sh", "-c", "exit 9"), 9, "rank 1 .* status 9")

    def test_a_session_that_is_left_open_is_named(self):
        self.assert_fails(("-n", 2, PROBE, "open-session"), 1, "exited without calling MPI_Session_finalize")

    def test_a_failure_after_finalizing_lets_the_others_finish(self):
        result = self.assert_fails(("-n", 2, PROBE, "late"), 5, "rank 0 .* exited with status 5")
        self.assertEqual(result.stdout, "results\n")

    def test_a_script_cannot_hide_a_failure(self):
        for after in ("true", "sleep 100"):
            self.assert_fails(("-n", 2, "sh", "-c", f"{PROBE} fail abort 7; {after}"), 7, "rank 1 .* aborted")
            self.assert_fails(("-n", 2, "sh", "-c", f"{PROBE} fail signal 9; {after}"), 1, "rank 1 .* MPI_Finalize")

    def test_time_limit(self):
        self.assert_fails(
            ("--on-deadlock=ignore", "-n", 2, "--timeout", "200ms", PROBE, "wait"), 124, "time limit of 0.2 s"
        )
        self.assert_fails(("-n", 1, "sleep", 100), 124, "time limit", env={"MPIEXEC_TIMEOUT": ".001"})

    def test_an_abort_with_status_0_leaves_nothing(self):
        self.assert_fails(("-n", 1, "sh", "-c", f"{STRAY}; exec {PROBE} fail abort 0"), 0, "aborted")
        self.assertEqual(self.processes(), [])

    def test_signals_reach_helpers(self):
        helper = (
            "trap 'echo got it; exit' TERM; while [ -e /proc/$$ ]; do sleep 0.05; done; echo ready; sleep 100 & wait"
        )
        job = self.start("-n", 1, "--set", "kill_delay=50s", "sh", "-c", f"({helper}) &")
        self.read_until(job, b"ready\n")
        wait_until(lambda: b"sleep\0" in b"".join(map(command_of, self.processes())), "the helper's child")
        job.terminate()
        self.assertEqual(self.finish(job)[:2], (143, "got it\n"))

    def test_a_program_that_its_script_leaves_running_is_still_watched(self):
        later = "(while [ -e /proc/$$ ]; do sleep 0.05; done; exec " + str(PROBE)
        self.assert_fails(("-n", 2, "sh", "-c", later + " fail abort 7) &"), 7, "rank 1 .* aborted")
        self.assert_fails(("-n", 1, "sh", "-c", later + " fail signal 9) &"), 1, "without calling MPI_Finalize")
        self.assertEqual(self.lines("-n", 2, "sh", "-c", later + " hello) &"), PAIR)

    def test_a_program_whose_output_closes_long_before_it_is_a_zombie_has_died(self):
        # A dying process closes its files in either order, and freeing the pages of a deleted one takes a while.
        slow_files = "".join(
            f'f=$(mktemp); head -c 100M /dev/zero >"$f"; exec {number}<"$f"; rm "$f"; ' for number in (0, 9)
        )
        later = f"({slow_files} while [ -e /proc/$$ ]; do sleep 0.05; done; exec {PROBE} fail signal 9) &"
        self.assert_fails(("-n", 1, "sh", "-c", later), 1, "without calling MPI_Finalize")

    def test_nothing_outlives_the_death_of_mpiexecs_second_process(self):
        job = self.start("-n", 2, "sh", "-c", f"{STRAY}; {WAITER}")
        os.kill(parent_of(self.ready(job, 2)[0]), signal.SIGKILL)
        self.assertEqual(self.finish(job)[0], 137)

    def test_children_of_the_shell_that_became_mpiexec_are_spared(self):
        self.launch = ("sh", "-c", 'sleep 100 >&- 2>&- & echo $!; exec "$@"', "sh", shell.MPIEXEC)
        job = self.start("-n", 1, "sh", "-c", WAITER)
        stranger = int(self.read_until(job, b"\n"))
        os.kill(parent_of(self.ready(job, 1)[0]), signal.SIGKILL)
        self.finish(job)
        self.assertEqual(self.processes(), [stranger])
        os.kill(stranger, signal.SIGKILL)

    def test_a_closed_or_full_output_ends_the_job(self):
        job = self.start("-n", 2, "yes")
        job.stdout.close()
        self.assertEqual(job.wait(60), 141)
        with open("/dev/full", "w") as full:
            job = self.start("-n", 1, "echo", "lost", stdout=full)
        self.assertIn(b"No space left", job.communicate(timeout=60)[1])
        self.assertEqual(job.returncode, 1)

    def test_a_terminal_feeds_and_interrupts_the_job(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.launch = ("setsid", "--ctty", shell.MPIEXEC)
        job = self.start("-n", 1, "sh", "-c", 'test -t 0 && read line && echo "$line" && exec sleep 100', stdin=theirs)
        os.close(theirs)
        os.write(ours, b"typed\n")
        self.assertEqual(self.read_until(job, b"\n"), "typed\n")
        os.write(ours, b"\x03")
        self.assertEqual(self.finish(job), (-signal.SIGINT, "", "mpiexec: ending the job on SIGINT (Interrupt)\n"))

    def test_nohup_is_respected(self):
        self.launch = ("nohup", shell.MPIEXEC)
        job = self.start("-n", 1, "sh", "-c", "echo ready 0 $$; exec cat")
        self.ready(job, 1)
        job.send_signal(signal.SIGHUP)
        self.assertEqual(self.finish(job), (0, "", ""))


class Descendants(JobTest):
    def test_a_ranks_child_is_not_taken_for_it(self):
        self.assertEqual(self.lines("-n", 2, PROBE, "system", f"{PROBE} hello"), ["0 of 1 in 0"] * 2)
        with_copy = f"export COPY=$CHORUS_JOB; exec {PROBE} system 'CHORUS_JOB=$COPY {PROBE} hello'"
        self.assertEqual(self.lines("-n", 2, "sh", "-c", with_copy), ["0 of 1 in 0"] * 2)

    def test_places_are_those_in_the_innermost_job(self):
        stale = ("PMI_RANK", "PMI_SIZE", "PMI_FD", "PMIX_RANK", "PMIX_NAMESPACE", "MPI_LOCALNRANKS", "SLURM_PROCID")
        stale += ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_NODE_RANK", "OMPI_MCA_ess_base_vpid", "SLURM_LOCALID")
        outer = dict.fromkeys(stale, "7777")
        values = [line.partition("=")[2] for line in self.lines("-n", 2, "env", env=outer)]
        self.assertNotIn("7777", values)
        self.assertEqual(self.lines("-n", 2, "printenv", "SLURM_PROCID", env=outer), ["0", "1"])
        self.assertEqual(self.lines("-n", 2, shell.MPIEXEC, "-n", 1, "sh", "-c", PLACES), ["0/1 0/1"] * 6)
        spawned = self.lines("-n", 2, PROBE, "spawn", "system", PLACES)
        self.assertEqual(spawned, sorted(["0/3 0/3", "1/3 1/3", "2/3 2/3"] * 3))

    def test_another_launcher_within_a_rank_is_still_believed(self):
        result = self.mpiexec("-n", 2, PROBE, "system", f"PMI_SIZE=5 {PROBE} hello")
        self.assertIn("PMI_SIZE=5 says that this process is one rank of several", result.stderr)

    def test_a_program_may_clear_its_environment(self):
        self.assertEqual(shell.output_of(PROBE, "clearenv", "hello"), "0 of 1 in 0\n")
        self.assertEqual(self.lines("-n", 2, PROBE, "clearenv", "hello"), PAIR)
        spawned = self.lines("-n", 2, PROBE, "clearenv", "spawn", "hello")
        self.assertEqual(spawned, ["0 of 3 in 0", "1 of 3 in 0", "2 of 3 in 0"])

    def test_a_ranks_child_inherits_none_of_the_jobs_files(self):
        listing = "\n".join(self.lines("-n", 2, PROBE, "system", "ls -l /proc/self/fd"))
        self.assertIn("pipe:", listing)
        self.assertNotIn("chorus", listing.replace(os.getcwd(), ""))

    def test_mpiexec_nests(self):
        inner = f"{shell.MPIEXEC} -n 2 {PROBE} hello"
        self.assertEqual(self.lines("-n", 2, PROBE, "system", inner), sorted(PAIR * 2))
        self.assertEqual(self.lines("-n", 1, "sh", "-c", inner), PAIR)

    def test_wrappers_may_close_or_reuse_descriptors(self):
        closing = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"
        self.assertEqual(self.lines("-n", 2, sys.executable, "-S", "-c", closing, PROBE, "hello"), PAIR)
        reusing = " ".join(f"{number}</dev/null" for number in range(3, 10))
        self.assertEqual(self.lines("-n", 2, "sh", "-c", f"exec {PROBE} hello {reusing}"), PAIR)


class Spawned(JobTest):
    def spawning(self, script):
        """Arguments for a rank that starts a spawned job, and goes on once that runs."""
        started = shell.scratch_folder(self.addCleanup) / "started"
        os.mkfifo(started)
        child = f"echo $PPID >{started}; {script}"
        command = f"{shell.MPIEXEC} --spawned-by $PPID -n 1 sh -c '{child}' & read line <{started}"
        return PROBE, "system", command

    def test_it_reads_no_input(self):
        self.assertEqual(self.lines("--spawned-by", os.getpid(), "-n", 1, "cat", input="text"), [])

    def test_it_outlasts_a_parent_that_finalizes_and_its_status_counts(self):
        parent = self.spawning("sleep 0.5; echo alive; exit 6")
        result = self.assert_fails(("--set", "kill_delay=0", "-n", 1, *parent), 6, "spawned ended with status 6")
        self.assertEqual(result.stdout, "alive\n")

    def test_its_helpers_are_waited_for_and_its_detached_processes_share_the_parents_fate(self):
        wait, go_on = self.gate()
        spawning = (PROBE, "spawn", "system", f"({wait}) >/dev/null 2>&1 & (sleep 0.5; echo late) &")
        self.assertEqual(self.lines("--set", "kill_delay=0", "-n", 1, *spawning), ["late"] * 3)
        self.assertGreaterEqual(len(self.processes()), 3)
        self.assert_fails(("-n", 1, "sh", "-c", f'{PROBE} spawn system "$0"; exit 4', STRAY), 4, "status 4")
        go_on()

    def test_it_ends_with_a_parent_that_does_not_finalize(self):
        result = shell.run(*self.spawning("exec sleep 100"), 0, env=self.env)
        self.assertIn("which spawned this job, ended without finalizing", result.stderr)

    def test_it_ends_with_its_parents_job(self):
        self.assert_fails(("-n", 1, *self.spawning("exec sleep 100"), 4), 4, "rank 0 .* status 4")


class Confinement(JobTest):
    def test_without_kernel_copies_or_sockets(self):
        self.launch = (DENY, "copies", DENY, "sockets", shell.MPIEXEC)
        self.assertEqual(self.lines("-n", 2, PROBE, "long", env={"CHORUS_TRANSPORT": ""}), [])

    def test_without_a_network_or_room_for_files(self):
        unshare = ("unshare", "--map-root-user", "--mount", "--net")
        if shell.run(*unshare, "true").returncode != 0:
            self.skipTest("namespaces are not allowed here")
        script = 'mount -t tmpfs -o size=64m,ro tmpfs /dev/shm && TMPDIR=/dev/shm exec "$@"'
        self.launch = (*unshare, "sh", "-c", script, "sh", shell.MPIEXEC)
        self.assertEqual(self.lines("-n", 8, PROBE, "long", env={"CHORUS_TRANSPORT": ""}), [])

    def test_many_ranks_under_a_low_limit_on_descriptors(self):
        if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2048:
            self.skipTest("the hard limit on descriptors is low")
        self.launch = ("sh", "-c", 'ulimit -Sn 1024; exec "$@"', "sh", shell.MPIEXEC)
        self.assertEqual(self.lines("-n", 600, "sh", "-c", "ulimit -Sn"), ["1024"] * 600)
        ranks = 32 if shell.SANITIZE else 256
        self.assertEqual(len(set(self.lines("-n", ranks, PROBE, "hello", timeout=200))), ranks)

    @shell.exhausts_descriptors
    def test_running_out_of_descriptors_is_explained(self):
        self.launch = ("sh", "-c", 'ulimit -n 40; exec "$@"', "sh", shell.MPIEXEC)
        self.assert_fails(("-n", 40, "sleep", 100), 1, "ulimit -n")

    def test_with_closed_standard_streams(self):
        self.launch = ("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", shell.MPIEXEC)
        self.assertEqual(self.lines("-n", 2, PROBE, "hello"), [])


class Placement(JobTest):
    def setUp(self):
        super().setUp()
        self.cpus = sorted(os.sched_getaffinity(0))[:2]
        if len(self.cpus) < 2:
            self.skipTest("there is only one CPU")
        self.launch = ("taskset", "-c", ",".join(map(str, self.cpus)), shell.MPIEXEC)

    def masks(self, *arguments, **options):
        lines = self.lines("-l", *arguments, "grep", "Cpus_allowed:", "/proc/self/status", **options)
        return [int(line.split()[-1].replace(",", ""), 16) for line in lines]

    def test_ranks_share_the_allowed_cpus(self):
        first, second = (1 << cpu for cpu in self.cpus)
        self.assertEqual(self.masks("-n", 1), [first | second])
        self.assertEqual(self.masks("-n", 2), [first, second])
        self.assertEqual(self.masks("-n", 4), [first, first, second, second])
        self.assertEqual(self.masks("-n", 2, "--bind-to", "none"), [first | second] * 2)
        self.assertEqual(self.masks("-n", 2, env={"OMP_NUM_THREADS": "2"}), [first | second] * 2)
        self.assertEqual(self.masks("-n", 2, "-x", "OMP_NUM_THREADS=2", "--bind-to", "hwthread"), [first, second])

    def test_lists_of_cpus_hold_for_ranks_and_count_as_the_jobs_cpus(self):
        first, second = (1 << cpu for cpu in self.cpus)
        self.assertEqual(self.masks("-n", 3, "-bind-to", f"user:{self.cpus[1]}"), [second] + [first | second] * 2)
        only_second = ("--use-hwthread-cpus", "--cpu-set", 1)
        self.assertEqual(self.masks(*only_second), [second])
        self.assertTrue(self.members("-n", 2, *only_second)[0]["oversubscribed"])

    def test_ranks_that_share_a_cpu_may_leave_it_while_they_compute(self):
        lines = self.lines("-n", 4, PROBE, "roam", 10_000)
        self.assertEqual(lines, ["1 CPUs after talking"] * 4 + ["2 CPUs after computing"] * 4)

    def test_hosts_that_have_the_same_cpus_are_dealt_together(self):
        hosts = ("--launcher", "fork", "--host", "a:4,b:4", "-x", "CHORUS_INTERFACES=lo")
        lines = self.lines(*hosts, PROBE, "settle", 3, self.cpus[0])
        self.assertEqual(lines, [f"{rank} on CPU {self.cpus[rank // 4]}" for rank in range(8)])
        lines = self.lines(*hosts, PROBE, "roam", 10_000)
        self.assertEqual(lines, ["1 CPUs after talking"] * 8 + ["2 CPUs after computing"] * 8)
        lines = self.lines(*hosts, PROBE, "settle-and-confine", 3, *self.cpus)
        self.assertEqual((lines.count("1 CPUs after computing"), lines.count("kept")), (8, 8))

    def test_a_rank_that_has_roamed_may_bind_itself_where_it_began(self):
        lines = self.lines("-n", 4, PROBE, "roam-and-return", *self.cpus)
        self.assertEqual((lines.count("1 CPUs after computing"), lines.count("kept")), (4, 4))

    def test_a_split_by_hardware_is_true_and_stays_true(self):
        roamed_and_stayed = ["1 CPUs after computing"] * 4 + ["2 CPUs after computing"] * 4
        lines = self.lines("-n", 4, PROBE, "roam-and-split")
        self.assertEqual(lines, roamed_and_stayed + ["2 ranks on this CPU"] * 4)
        lines = self.lines("-n", 4, PROBE, "roam-and-split", self.cpus[0])
        self.assertEqual(lines, roamed_and_stayed + ["4 ranks on this CPU"] * 4)

    def test_ranks_stay_where_the_user_bound_them(self):
        lines = self.lines("-n", 4, "--bind-to", "hwthread", PROBE, "roam", 200)
        self.assertEqual(lines, ["1 CPUs after computing"] * 4 + ["1 CPUs after talking"] * 4)
        lines = self.lines("-n", 4, *self.launch[:3], PROBE, "talk")
        self.assertEqual(lines, ["2 CPUs after talking"] * 4)

    def test_more_ranks_than_cpus_is_a_crowd(self):
        self.assertFalse(self.members("-n", 1)[0]["oversubscribed"])
        self.assertTrue(self.members("-n", 3)[0]["oversubscribed"])


if __name__ == "__main__":
    unittest.main()
