"""A real Slurm with one node or three, inside a network namespace of its own."""

import contextlib
import os
import socket
import stat
import subprocess
import tempfile
from pathlib import Path

import shell
from cluster import require, wait_until

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/%n.pid
TmpFS={folder}
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
MpiDefault=none
KillWait=1
"""

ONE_NODE = """\
NodeName={host} NodeAddr=127.0.0.1 CPUs=8
PartitionName=p Nodes={host} Default=YES OverSubscribe=FORCE
"""

THREE_NODES = """\
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
TaskPlugin=task/affinity
GresTypes=gpu
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1
NodeName=DEFAULT Sockets=1 CoresPerSocket=2 ThreadsPerCore=1 Gres=gpu:2
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port=7001
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port=7002
NodeName=nodeBig3 NodeHostname={host} NodeAddr=127.0.0.1 Port=7003
PartitionName=p Nodes=ALL Default=YES
"""


class Isolated(contextlib.ExitStack):
    """A network namespace that leads nowhere. `enter` is the words that run a command in it."""

    def __init__(self):
        super().__init__()
        require()
        # Slurm's address look-ups fail unless there is an address besides 127.0.0.1.
        # Open MPI 4 also wants an interface besides loopback; both ends of this one are inside.
        script = (
            "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && ip link add near type veth peer name far && "
            "ip addr add 10.77.0.1/24 dev near && ip link set near up && ip link set far up && echo ready && exec cat"
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = self.enter_context(subprocess.Popen(["unshare", "--net", "sh", "-c", script], **pipes))
        if holder.stdout.readline() != b"ready\n":
            raise RuntimeError("cannot set up a network namespace")
        self.enter = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        self.env = {}

    def run(self, *command, env=None, **options):
        return shell.run(*self.enter, *command, env=self.env | (env or {}), **options)


class Slurm(Isolated):
    """`with Slurm() as slurm: slurm.run("srun", ...)`. The node has 8 CPUs."""

    layout = ONE_NODE

    def __init__(self):
        require("munged", "mungekey", "slurmctld", "slurmd", "srun", "sinfo", "setpriv")
        super().__init__()
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def _start(self):
        self.folder = folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        folder.chmod(0o755)
        (folder / "state").mkdir()
        self.host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text((CONFIGURATION + self.layout).format(host=self.host, folder=folder))
        # Nothing here uses the plugin, but slurmd loads one, and that for version 2 would need systemd.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}

        self.run("mungekey", "--create", f"--keyfile={folder}/key").check_returncode()
        files = {"key-file": "key", "socket": "munge.sock", "pid-file": "munge.pid", "seed-file": "munge.seed"}
        self._daemon(
            "munged", "--foreground", "--force", *(f"--{flag}={folder}/{name}" for flag, name in files.items())
        )
        wait_until((folder / "munge.sock").exists, "munged")
        self._start_daemons()
        wait_until(lambda: self.run("sinfo", "--noheader", "--format=%t").stdout.strip() == "idle", "Slurm's nodes")

    def _start_daemons(self):
        self._daemon("slurmctld", "-D")
        self._daemon("slurmd", "-D")

    def _daemon(self, *command):
        log = self.enter_context((self.folder / f"{command[0]}.log").open("a"))
        words = [*self.enter, "setpriv", "--pdeathsig", "KILL", *command]
        daemon = subprocess.Popen(words, env=os.environ | self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.callback(daemon.wait)
        self.callback(daemon.kill)


class ThreeNodes(Slurm):
    """Each has two cores, to which Slurm binds tasks, and two GPUs that are only device files."""

    layout = THREE_NODES
    nodes = ("n1", "n2", "nodeBig3")

    def _start_daemons(self):
        for number in range(2):
            os.mknod(self.folder / f"gpu{number}", stat.S_IFCHR | 0o666, os.makedev(1, 3 + 2 * number))
        (self.folder / "gres.conf").write_text(f"Name=gpu File={self.folder}/gpu[0-1]\n")
        self._daemon("slurmctld", "-D")
        for node in self.nodes:
            self._daemon("slurmd", "-D", "-N", node)
