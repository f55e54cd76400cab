"""mpiexec in allocations of PBS, LSF, Grid Engine and Flux. None of them runs here: the variables are as their manuals
give them, and scripts stand in for their commands, with the same arguments and the same lack of input or output."""

import json
import os
import socket
import struct
import sys
import unittest
from pathlib import Path

import shell
from cluster import wait_until
from jobs import PROBE, AgentBehaviour, JobTest
from slurm import Isolated

# Each gives its task NODE, which tells the test where that runs.
STAND_INS = {
    "pbsdsh": """
        [ "$1 $3" = "-n --" ] || exit 2
        line=$2; shift 3
        echo "$@" >"$FOLDER/command"
        while [ -e "$FOLDER/hold" ]; do sleep 0.05; done
        exec env -i PATH="$PATH" LAUNCHER_TEST=$LAUNCHER_TEST PBS_JOBCOOKIE=${COOKIE:-$PBS_JOBCOOKIE} \\
            PBS_VNODENUM=$line NODE=$(sed -n "$((line + 1))s/[.].*//p" "$FOLDER/nodes") "$@" </dev/null >/dev/null""",
    "blaunch": """NODE=$1; shift; exec env NODE=$NODE CUDA_VISIBLE_DEVICES=of-$NODE sh -c "$*" """,
    "qrsh": """
        [ "$1" = -inherit ] || exit 2
        NODE=$2; shift 2
        exec env -i PATH="$PATH" NODE=$NODE TMPDIR=/tmp/of-$NODE sh -c "$*" """,
    "flux": """
        case "$1 $2" in
        "getattr security.owner") echo "$OWNER" ;;
        "resource R") cat "$FOLDER/R" ;;
        "exec --noinput") rank=${3#--rank=}; shift 3; NODE=broker$rank FLUX_URI=local:///$rank exec "$@" >/dev/null ;;
        *) exit 2 ;;
        esac""",
    "ssh": """NODE=ssh-$1; shift; NODE=$NODE exec sh -c "$*" """,
}
WHERE = ("sh", "-c", "echo $CHORUS_JOB_RANK ${NODE:-here}")


def places(*nodes):
    return [f"{rank} {node}" for rank, node in enumerate(nodes)]


class StandIn(JobTest):
    @classmethod
    def setUpClass(cls):
        cls.place = cls.enterClassContext(Isolated())

    def setUp(self):
        super().setUp()
        self.folder = shell.scratch_folder(self.addCleanup)
        for name, script in STAND_INS.items():
            self.write(name, f"#!/bin/sh\n{script}\n").chmod(0o755)
        self.env |= {"PATH": f"{self.folder}:{os.environ['PATH']}", "FOLDER": str(self.folder)}
        self.launch = (*self.place.enter, shell.MPIEXEC)

    def write(self, name, content):
        (self.folder / name).write_text(content)
        return self.folder / name

    def assert_remarks(self, arguments, remark, lines, **options):
        result = self.assert_fails(arguments, 0, rf"\Ampiexec: [^\n]*{remark}[^\n]*\n\Z", **options)
        self.assertEqual(sorted(result.stdout.splitlines()), lines)


class Pbs(StandIn):
    def setUp(self):
        super().setUp()
        self.cookie = "0123456789ABCDEF0123456789ABCDEF"
        nodes = self.write("nodes", f"{socket.gethostname()}.example.org\n" + "a.example.org\n" * 2 + "b.example.org\n")
        self.env |= {"PBS_NODEFILE": str(nodes), "PBS_JOBCOOKIE": self.cookie, "PBS_VNODENUM": "0"}

    test_text = AgentBehaviour.test_arguments_and_variables_stay_text
    test_failures = AgentBehaviour.test_failures_are_named_after_their_last_words

    def test_each_line_is_a_slot(self):
        for fanout in (64, 1):
            self.assertEqual(self.lines("--set", f"launch_fanout={fanout}", *WHERE), places("here", "a", "a", "b"))
        self.assertEqual(self.lines("printenv", "PBS_VNODENUM"), ["0", "1", "1", "3"])
        self.assertEqual(self.lines(PROBE, "long"), [])

    def test_nodes_may_be_named(self):
        self.assertEqual(self.lines("--host", "B,a.example.org", *WHERE), places("b", "a"))
        self.assertEqual(self.lines("--launcher", "ssh", "--host", "b", *WHERE), places("ssh-b"))

    def test_ssh_takes_over_with_a_remark(self):
        reached = places("ssh-a.example.org", "ssh-b-ib")
        self.assert_remarks(("--host", "a,b-ib", *WHERE), "b-ib is not in the allocation", reached)
        self.assert_fails(("--launcher", "pbs", "--host", "c", "true"), 1, "through pbs: c is not in the allocation")
        (self.folder / "pbsdsh").unlink()
        self.assert_remarks(("-n", 2, *WHERE), "pbsdsh is not in PATH", places("here", "ssh-a.example.org"))

    def test_a_missing_node_file_is_remarked_on(self):
        (self.folder / "nodes").unlink()
        self.assert_remarks(("-n", 2, *WHERE), "cannot read PBS_NODEFILE=", places("here", "here"))

    def test_a_ranks_own_mpiexec_stays_on_its_node(self):
        self.assertEqual(self.lines("--host", "b", shell.MPIEXEC, "-n", 2, *WHERE), places("b", "b"))

    def test_an_agent_with_another_secret_is_turned_away(self):
        result = self.assert_fails(
            ("--host", "a", "echo", "ran"), 1, "does not know the job's", env={"COOKIE": "other"}
        )
        self.assertEqual(result.stdout, "")

    def test_callers_without_the_secret_get_nothing_and_do_not_keep_the_agent_out(self):
        hold = self.write("hold", "")
        command = self.write("command", "")
        job = self.start("--host", "a", "sh", "-c", "echo ran ${CHORUS_JOB_PASSWORD-}")
        wait_until(command.read_text, "pbsdsh")
        self.assertNotIn(self.cookie.lower(), command.read_text().lower())
        (port,) = struct.unpack_from("H", bytes.fromhex(command.read_text().split()[-1]), 16)
        callers = self.place.run(sys.executable, Path(__file__).with_name("strangers.py"), port, hold)
        self.assertEqual((callers.returncode, callers.stderr), (0, ""))
        self.assertEqual(self.finish(job), (0, "ran\n", ""))


class Lsf(StandIn):
    def test_hosts_and_slots_come_from_the_variable_or_the_file(self):
        listed = {"LSB_MCPU_HOSTS": f"{socket.gethostname()} 1 a 2 b 1 "}
        filed = {"LSB_DJOB_HOSTFILE": str(self.write("hosts", "localhost\na\na\nb\n"))}
        for env in (listed, filed):
            self.assertEqual(self.lines(*WHERE, env=env), places("here", "a", "a", "b"))

    def test_each_node_keeps_its_own_gpus(self):
        self.env |= {"LSB_MCPU_HOSTS": "localhost 1 a 1", "CUDA_VISIBLE_DEVICES": "first"}
        self.assertEqual(self.lines("printenv", "CUDA_VISIBLE_DEVICES"), ["first", "of-a"])

    def test_nonsense_is_refused(self):
        for hosts, message in (
            ("a 2 b", "b has no number"),
            ("a x", "'x'"),
            ("-oProxy 1", "not a valid name"),
            ("a,b 2", "not one host"),
        ):
            self.assert_fails(("true",), 1, f"from LSB_MCPU_HOSTS: .*{message}", env={"LSB_MCPU_HOSTS": hosts})

    def test_a_command_that_fails_is_named(self):
        self.write("blaunch", "#!/bin/sh\nexit 3\n")
        self.assert_fails(("true",), 1, "blaunch ended with status 3", env={"LSB_MCPU_HOSTS": "a 1"})


class GridEngine(StandIn):
    def test_a_host_has_the_slots_of_all_its_queues_and_its_own_scratch_folder(self):
        lines = "localhost 1 all.q@localhost UNDEFINED\na 2 all.q@a 0,0:0,1\nb 1 all.q@b <NULL>\na 1 long.q@a <NULL>\n"
        self.env |= {"PE_HOSTFILE": str(self.write("pe", lines)), "TMPDIR": "/tmp"}
        self.assertEqual(self.lines(*WHERE), places("here", "a", "a", "b", "a"))
        self.assertEqual(self.lines("-ppn", 1, "printenv", "TMPDIR"), ["/tmp", "/tmp/of-a", "/tmp/of-b"])

    def test_an_empty_file_is_named(self):
        self.env |= {"PE_HOSTFILE": str(self.write("pe", "\n"))}
        self.assert_fails(("true",), 1, "PE_HOSTFILE=.* names no host")


class Flux(StandIn):
    def setUp(self):
        super().setUp()
        cores = [{"rank": "0,3", "children": {"core": "4"}}, {"rank": "1", "children": {"core": "0-1", "gpu": "0"}}]
        self.write("R", json.dumps({"version": 1, "execution": {"R_lite": cores, "nodelist": ["localhost,n[1,3]"]}}))
        self.env |= {"FLUX_URI": "local:///0", "OWNER": str(os.getuid())}

    def test_each_core_is_a_slot(self):
        for fanout in (64, 1):
            lines = self.lines("--set", f"launch_fanout={fanout}", *WHERE)
            self.assertEqual(lines, places("here", "broker1", "broker1", "broker3"))
        lines = self.lines("-ppn", 1, "sh", "-c", "echo $FLUX_URI${CHORUS_JOB_PASSWORD-}")
        self.assertEqual(lines, ["local:///0", "local:///1", "local:///3"])

    def test_an_instance_that_is_not_the_jobs_own_is_left_alone(self):
        self.assertEqual(self.lines("-n", 2, *WHERE, env={"OWNER": "4711"}), places("here", "here"))
        task = {"FLUX_JOB_ID": "f1", "FLUX_JOB_NNODES": "2"}
        self.assert_remarks(("-n", 2, *WHERE), "a task of `flux run`", places("here", "here"), env=task)

    def test_nonsense_is_refused(self):
        self.write("R", "{}")
        self.assert_fails(("true",), 1, "cannot read the allocation from `flux resource R`")
        cores = [{"rank": "0-2", "children": {"core": "0"}}]
        self.write("R", json.dumps({"version": 1, "execution": {"R_lite": cores, "nodelist": ["n[1-2]"]}}))
        self.assert_fails(("true",), 1, "more ranks than names")


class Others(StandIn):
    def test_an_allocation_that_is_not_read_is_remarked_on(self):
        self.assert_remarks(("-n", 1, *WHERE), "OAR_NODEFILE", places("here"), env={"OAR_NODEFILE": "/nodes"})

    def test_a_job_without_its_list_of_nodes_is_remarked_on(self):
        for missing, env in {
            "PBS_NODEFILE": {"PBS_JOBID": "1.server", "PBS_NODEFILE": ""},
            "LSB_MCPU_HOSTS": {"LSB_JOBID": "1"},
            "PE_HOSTFILE": {"SGE_ROOT": "/sge", "PE": "mpi"},
        }.items():
            self.assert_remarks(("-n", 1, *WHERE), f"{missing} is not set", places("here"), env=env)


if __name__ == "__main__":
    unittest.main()
