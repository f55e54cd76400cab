"""All of checkpoints but the images, which need the lab's kernel. `true` stands in for CRIU, and saves nothing."""

import os
import select
import signal
import socket
import stat
import time
import unittest
from pathlib import Path

import shell
from checkpoints import LIBFABRIC, ONE_HOST, RANDOM_PROGRAMS, STOPPED, SUBJECT, TWO_HOSTS, CheckpointTest

CAP_SYS_ADMIN = 21
CAPABILITIES = int(Path("/proc/self/status").read_text().partition("CapEff:")[2].split()[0], 16)
privileged = unittest.skipUnless(CAPABILITIES >> CAP_SYS_ADMIN & 1, "checkpoints need root")


def ports_of_ranks(pid):
    """The TCP ports on which the subjects among this process and its descendants listen."""
    process = Path(f"/proc/{pid}")
    if (process / "exe").resolve() != SUBJECT.resolve():
        return [
            port for child in (process / f"task/{pid}/children").read_text().split() for port in ports_of_ranks(child)
        ]
    files = {os.path.realpath(file).rpartition("/")[2] for file in (process / "fd").iterdir()}
    rows = [line.split() for table in process.glob("net/tcp*") for line in table.read_text().splitlines()]
    return [int(row[1].partition(":")[2], 16) for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in files]


class WithStandIn(CheckpointTest):
    def setUp(self):
        super().setUp()
        self.env["CHORUS_CRIU"] = "true"

    def names(self):
        return sorted(path.name for path in self.saved.iterdir())


class Refusals(WithStandIn):
    def refused_and_runs_on(self, job, why):
        self.assert_refused(job, why)
        self.finish(job)

    def test_no_criu(self):
        job = self.start_subject("traffic", *TWO_HOSTS, "--set", "criu=no-such-criu")
        self.assert_refused(job, "CRIU is not installed: there is no program 'no-such-criu'")
        self.finish_traffic(job)

    def test_a_job_that_wants_checkpoints_is_warned_at_once(self):
        flags = ("--checkpoint-dir", self.saved, "--checkpoint-every", "1h", "--set", "criu=no-such-criu")
        result = shell.mpiexec(*flags, "-n", 1, "true")
        self.assertEqual(result.returncode, 0)
        self.assertIn("warning: the job will have no checkpoints: CRIU is not installed", result.stderr)

    def test_no_privileges(self):
        if os.geteuid() == 0:
            self.host = ["setpriv", "--bounding-set=-sys_admin"]
        self.refused_and_runs_on(self.start_subject("computing", *ONE_HOST), "CRIU needs root's privileges")

    def test_gpu(self):
        env = {"DRIVER": str(Path("pretend/libcuda.so.1").resolve())}
        self.refused_and_runs_on(self.start_subject("with_driver", *ONE_HOST, env=env), "uses a GPU.*libcuda.so.1")

    def test_connected_job(self):
        job = self.start_subject("with_spawned_job", "-n", 2, env={"SUBJECT": str(SUBJECT)})
        self.refused_and_runs_on(job, "rank 0 is connected to another job")

    def test_tools(self):
        self.refused_and_runs_on(self.start_subject("computing", *ONE_HOST, "--check"), "it runs under --check")

    def test_a_rank_has_ended(self):
        job = self.start(shell.MPIEXEC, "-n", 1, "true", ":", "-n", 1, "sh", "-c", "sleep 0.3; echo later; sleep 60")
        job.await_output("later")
        self.assert_refused(job, "rank 0 has ended")

    def test_another_launcher(self):
        job = self.start(SUBJECT, "computing")
        result = self.chorus("checkpoint", job.pid, self.saved)
        self.assertRegex(result.stderr, "is not an mpiexec of yours.*another launcher")
        self.finish(job)

    @privileged
    def test_a_window_on_the_card(self):
        job = self.start_subject("traffic", *TWO_HOSTS, *LIBFABRIC, "--set", "rma_offload=always")
        self.assert_refused(job, "has a window that a network card serves")
        self.finish_traffic(job)

    def test_bad_commands(self):
        mpiexec = (shell.MPIEXEC,)
        chorus = (shell.PREFIX / "bin/chorus",)
        for command, message in {
            (*chorus, "checkpoint", 1): "takes the process number of an mpiexec, and a folder",
            (*chorus, "checkpoint", "job", "saved"): "'job' is not one",
            (*chorus, "restart"): "takes a checkpoint's folder",
            (*chorus, "restart", self.work): "has no complete checkpoint",
            (*chorus, "restart", self.saved): "No such file",
            (*chorus, "restart", self.work, "solver"): "a restart takes no program",
            (*mpiexec, "--checkpoint-every", "1h", "true"): "add --checkpoint-dir",
            (*mpiexec, "--checkpoint-dir", self.saved, "true"): "needs --checkpoint-every or --checkpoint-signal",
            (*mpiexec, "--checkpoint-signal", "TERM", "--checkpoint-signal", "USR1", "true"): "takes one signal",
            (*mpiexec, "--checkpoint-signal", "KILL", "true"): "takes USR1, USR2, ALRM or TERM",
            (
                *mpiexec,
                "--checkpoint-dir",
                self.saved / "a/b",
                "--checkpoint-every",
                9,
                "true",
            ): "cannot make the folder",
        }.items():
            result = shell.run(*command)
            self.assertEqual(result.returncode, 1, command)
            self.assertIn(message, result.stderr)

    def test_a_later_format(self):
        later = self.saved / "checkpoint-7"
        later.mkdir(0o700, parents=True)
        (later / "description").write_text("Chorus checkpoint, format 2\n")
        self.assertIn("has format 2, and this Chorus knows format 1", self.chorus("restart", self.saved).stderr)
        later.chmod(0o777)
        self.assertIn("is not yours alone", self.chorus("restart", self.saved).stderr)

    def test_format_1_is_restarted_by_its_own_mpiexec(self):
        earlier = self.saved / "checkpoint-7"
        earlier.mkdir(0o700, parents=True)
        (earlier / "description").write_text("Chorus checkpoint, format 1\nrelease: 0.0\n")
        (earlier / "mpiexec").write_text('#!/bin/sh\necho "$@"\n')
        (earlier / "mpiexec").chmod(0o700)
        self.assertEqual(self.chorus("restart", self.saved, "-l").stdout, f"--restart {self.saved} -l\n")


@privileged
class Folder(WithStandIn):
    def criu_that_runs(self, script):
        criu = self.work / "criu"
        criu.write_text("#!/bin/sh\n" + script)
        criu.chmod(0o755)
        return ("--set", f"criu={criu}")

    def test_description_and_modes(self):
        job = self.start_subject("computing", *TWO_HOSTS)
        self.checkpoint(job)
        self.checkpoint(job)
        self.assertEqual(self.names(), ["checkpoint-2", "lock"])
        self.assertRegex(
            (self.saved / "checkpoint-2/description").read_text(),
            r"^Chorus checkpoint, format 1\nrelease: [\d.]+\nsaved: \d{4}-\d\d-\d\dT[\d:]{8}Z\n"
            r"command: \S*checkpoint_subject computing\nranks: 3\nhosts: \S+ other\n$",
        )
        for path in (self.saved, *self.saved.rglob("*")):
            self.assertEqual(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), 0, path)
        self.assertIn("belongs to a job that is still running", self.chorus("restart", self.saved).stderr)
        self.finish(job)

    def test_a_crash_of_criu_leaves_the_earlier_one(self):
        flags = self.criu_that_runs(f"[ ! -e {self.work}/crash ] || kill -KILL $$\n")
        job = self.start_subject("traffic", *TWO_HOSTS, *flags)
        self.checkpoint(job)
        (self.work / "crash").touch()
        self.assert_refused(job, "CRIU has failed.*killed by SIGKILL")
        self.assertEqual(self.names(), ["checkpoint-1", "lock"])
        self.await_more_traffic()
        self.finish_traffic(job)

    def test_ranks_that_are_being_ended_do_not_replace_the_earlier_one(self):
        script = "for word; do case $word in --tree=*) root=${word#*=};; esac; done\n"
        script += f"[ ! -e {self.work}/end ] || kill -TERM $(cat /proc/$root/task/$root/children)\n"
        job = self.start_subject("computing", *ONE_HOST, *self.criu_that_runs(script))
        self.checkpoint(job)
        (self.work / "end").touch()
        self.assert_refused(job, "")
        self.assertEqual(job.wait(), 128 + signal.SIGTERM)
        self.assertEqual(self.names(), ["checkpoint-1", "lock"])

    def test_a_restart_that_fails_leaves_the_files_whole(self):
        job = self.start_subject("traffic", *TWO_HOSTS)
        self.checkpoint(job)
        self.await_more_traffic()
        self.finish_traffic(job)
        restart = self.restart("--set", "criu=false")
        self.assertEqual(restart.wait(), 1)
        self.assertRegex(restart.output(), "(?s)log.0 is cut back.*log.0 is as it was")
        self.finish_traffic(job)
        self.assertEqual(list(self.saved.rglob("tail-*")), [])

    def test_a_death_ends_the_checkpoints_with_a_warning(self):
        flags = ("--with-ft", "ulfm", "--checkpoint-dir", self.saved, "--checkpoint-every", "1h", "--set", "criu=true")
        result = shell.mpiexec(*flags, "-n", 4, shell.PREFIX / "examples/resilient")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("warning: the job will have no more checkpoints: rank 2 has ended", result.stderr)

    def test_stop(self):
        job = self.start_subject("computing", *TWO_HOSTS)
        self.checkpoint(job, "--stop")
        self.assertEqual(job.wait(), STOPPED)
        advice = f"mpiexec: the job is saved and stopped; continue it with `chorus restart {self.saved}`"
        self.assertEqual(job.output(), f"running\n{advice}\n")

    def test_signals(self):
        job = self.start_subject("computing", *ONE_HOST, "--checkpoint-dir", "saved", "--checkpoint-signal", "usr1")
        job.process.send_signal(signal.SIGUSR1)
        job.await_output("the job is saved in")
        self.finish(job)
        (self.work / "finish").unlink()
        flags = (*ONE_HOST, "--checkpoint-dir", "saved", "--checkpoint-signal", "SIGTERM")
        for criu, status in (("true", STOPPED), ("false", 128 + signal.SIGTERM)):
            job = self.start_subject("computing", *flags, "--set", f"criu={criu}")
            job.process.terminate()
            self.assertEqual(job.wait(), status, job.output())
        self.assertEqual(self.names(), ["checkpoint-2", "lock"])


@privileged
class Continuing(WithStandIn):
    """Each checkpoint drains the network, closes it, and connects again."""

    OFTEN = ("--checkpoint-dir", "saved", "--checkpoint-every", "300ms" if shell.SANITIZE else "30ms")

    def test_a_window_uses_the_card_that_follows_a_checkpoint(self):
        spoil_freed_memory = ("-x", "MALLOC_PERTURB_=165", "-x", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0")
        job = self.start_subject(
            "with_dynamic_window", *TWO_HOSTS, *LIBFABRIC, "--set", "rma_offload=always", *spoil_freed_memory
        )
        self.checkpoint(job)
        self.finish(job)

    def traffic(self, *flags):
        job = self.start_subject("traffic", *flags, *self.OFTEN)
        job.await_output("the job is saved", times=3)
        self.finish_traffic(job)

    def test_tcp(self):
        self.traffic(*TWO_HOSTS)

    def test_tcp_on_one_host(self):
        self.traffic(*ONE_HOST, "--set", "transport=tcp")

    def test_tree_of_agents(self):
        self.traffic("--launcher", "fork", "--host", "a,b,c", "--set", "interfaces=lo", "--set", "launch_fanout=1")

    # libfabric loses the memory of a connection that is still being made when its endpoint closes.
    LIBFABRIC_LEAKS = ("-x", "LSAN_OPTIONS=detect_leaks=0")

    def test_libfabric(self):
        self.traffic(*TWO_HOSTS, *LIBFABRIC, *self.LIBFABRIC_LEAKS)

    def test_a_connection_that_is_half_made_is_closed_too(self):
        """CRIU would refuse it. Between ranks one is left only now and then, when two have called each other."""
        for flags in (("--set", "transport=tcp"), (*LIBFABRIC, *self.LIBFABRIC_LEAKS)):
            job = self.start_subject("traffic", *ONE_HOST, "--set", "interfaces=127.0.0.1", *flags)
            ports = ports_of_ranks(job.pid)
            self.assertEqual(len(ports), 3)
            callers = [self.enterContext(socket.create_connection(("127.0.0.1", port))) for port in ports]
            time.sleep(0.2)  # A call that has not been accepted ends with the port.
            self.checkpoint(job)
            for caller in callers:
                self.assertTrue(select.select([caller], [], [], 5)[0], flags)
            self.finish_traffic(job)
            (self.work / "finish").unlink()
            (self.work / "rounds").unlink()

    def test_libfabric_with_rma_reads(self):
        self.traffic(*TWO_HOSTS, "--set", "transport=ofi", "-x", "FI_PROVIDER=udp;ofi_rxd")

    def test_random_programs(self):
        said = ""
        # libfabric takes long to open, and then to connect.
        for flags, threads in (
            (("--set", "unexpected_limit=4KiB"), 2),
            ((*LIBFABRIC, *self.LIBFABRIC_LEAKS, "--checkpoint-every", "200ms"), 1),
        ):
            env = {"RANDOM_SEED": os.environ.get("SOAK_SEED", "9000"), "RANDOM_PROGRAMS": "1"}
            env["RANDOM_THREADS"] = str(threads)
            job = self.start(shell.MPIEXEC, *TWO_HOSTS, *self.OFTEN, *flags, RANDOM_PROGRAMS, env=env)
            job.await_output("RANDOM_SEED")
            said += self.try_checkpoint(job).stdout
            self.assertEqual(job.wait(), 0, job.output())
            said += job.output()
        self.assertIn("the job is saved", said)


if __name__ == "__main__":
    unittest.main()
