"""Three hosts on one machine: network namespaces with their own addresses and host names, joined by a bridge.

    with Cluster() as cluster:
        cluster.mpiexec("-ppn", 2, program)       # through --launcher
        cluster.start_sshd()
        cluster.mpiexec("-ppn", 2, program)       # through ssh

mpiexec runs in a fourth namespace, which holds the bridge. Nothing is routed beyond it, and no name resolves.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import shell

HOSTS = ("node1", "node2", "node3")

# Like ssh, it gives the command a shell and none of the caller's environment.
LAUNCHER = """\
#!/bin/sh
holder=$(cat "{folder}/$1.pid") || exit 255
shift
exec env -i PATH="$PATH" nsenter --target "$holder" --net --uts sh -c "cd /; $*"
"""

# Logins get a home without start-up files. Those of the user may print, or trip over each other when they run at once.
SSHD_CONFIGURATION = """\
SetEnv HOME={folder}
HostKey {folder}/key
AuthorizedKeysFile {folder}/key.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
"""

SSH_CONFIGURATION = """\
Host *
    IdentityFile {folder}/key
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile {folder}/known_hosts
    BatchMode yes
    KexAlgorithms curve25519-sha256
"""


def require(*programs):
    """Skips the test unless it may make namespaces, and these programs are installed."""
    for program in ("unshare", "nsenter", "ip", *programs):
        if shutil.which(program) is None:
            raise unittest.SkipTest(f"{program} is not installed")
    if os.geteuid() != 0 or shell.run("unshare", "--net", "--uts", "true").returncode != 0:
        raise unittest.SkipTest("making a network namespace needs root")


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.02)


class Cluster(contextlib.ExitStack):
    """Each host has `addresses[host]` on its eth0. The namespaces end with this process, however it ends."""

    def __init__(self):
        require()
        super().__init__()
        self.hosts = HOSTS
        self.addresses = {host: f"10.77.0.{number}" for number, host in enumerate(HOSTS, 1)}
        self._holders = {}
        try:
            self._build()
        except BaseException:
            self.close()
            raise

    def enter(self, host):
        """The words that run a command on a host, or on "head"."""
        return ["nsenter", "--target", str(self._holders[host]), "--net", "--uts"]

    def run(self, host, *command, **options):
        return shell.run(*self.enter(host), *command, **options)

    def mpiexec_command(self, hosts=None):
        return [*self.enter("head"), shell.MPIEXEC, "--launcher", self.launcher, "-hosts", hosts or ",".join(HOSTS)]

    def mpiexec(self, *arguments, hosts=None, **options):
        return shell.run(*self.mpiexec_command(hosts), *arguments, **options)

    @contextlib.contextmanager
    def cut(self, host):
        """Meanwhile, packets to and from the host vanish."""
        self._ip("head", f"link set {host} nomaster")
        try:
            yield
        finally:
            self._ip("head", f"link set {host} master switch")
            for name in self._holders:
                self._ip(name, "neigh flush dev " + ("switch" if name == "head" else "eth0"))

    def start_sshd(self):
        """From now on, `launcher` is a real ssh."""
        require("ssh", "sshd", "ssh-keygen", "setpriv")
        folder = self.folder
        shell.output_of("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key")
        (folder / "known_hosts").write_text("* " + (folder / "key.pub").read_text())
        (folder / "sshd_config").write_text(SSHD_CONFIGURATION.format(folder=folder))
        names = "".join(f"Host {host}\n    HostName {address}\n" for host, address in self.addresses.items())
        (folder / "ssh_config").write_text(names + SSH_CONFIGURATION.format(folder=folder))
        # sshd insists on /run/sshd, so each gets a /run of its own.
        script = 'mount -t tmpfs tmpfs /run && mkdir /run/sshd && exec "$0" -D -f "$1" -E "$2"'
        for host in HOSTS:
            log = folder / f"{host}.log"
            log.touch()
            words = [*self.enter(host), "unshare", "--mount", "setpriv", "--pdeathsig", "KILL", "sh", "-c", script]
            daemon = subprocess.Popen([*words, shutil.which("sshd"), folder / "sshd_config", log])
            self.callback(daemon.wait)
            self.callback(daemon.kill)
            wait_until(lambda log=log: "listening on 0.0.0.0" in log.read_text(), f"sshd on {host}")
        self.launcher = f"ssh -F {folder}/ssh_config"

    def _build(self):
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="cluster")))
        for host in ("head", *HOSTS):
            script = f"hostname {host} && ip link set lo up && echo ready && exec cat"
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            holder = self.enter_context(subprocess.Popen(["unshare", "--net", "--uts", "sh", "-c", script], **pipes))
            if holder.stdout.readline() != b"ready\n":
                raise RuntimeError("cannot set up a network namespace")
            self._holders[host] = holder.pid
            (self.folder / f"{host}.pid").write_text(str(holder.pid))
        self._ip("head", "link add switch type bridge", "addr add 10.77.0.254/24 dev switch", "link set switch up")
        for host, address in self.addresses.items():
            cable = f"link add {host} type veth peer name eth0 netns {self._holders[host]}"
            self._ip("head", cable, f"link set {host} master switch up")
            self._ip(host, f"addr add {address}/24 dev eth0", "link set eth0 up")
        script = self.folder / "launcher"
        script.write_text(LAUNCHER.format(folder=self.folder))
        script.chmod(0o755)
        self.launcher = str(script)

    def _ip(self, host, *commands):
        shell.output_of(*self.enter(host), "ip", "-batch", "-", input="\n".join(commands) + "\n")
