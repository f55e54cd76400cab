"""A job of the `subject` program that a test looks at while it runs."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from shell import MPIEXEC


class WatchedJob:
    """Starts the job and waits until each rank is ready. Leaving the block ends it."""

    def __init__(self, ranks, case, env=None, command=(MPIEXEC,)):
        self.folder = tempfile.TemporaryDirectory()
        self.go = Path(self.folder.name) / "go"
        self.process = subprocess.Popen(
            [str(word) for word in (*command, "-n", ranks, Path("subject").resolve(), case)],
            env=os.environ | {"GO": str(self.go)} | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        lines = [self.process.stdout.readline() for _ in range(ranks)]
        assert all(line.startswith("ready") for line in lines), self.finish()
        self.pids = [int(line.split()[1]) for line in lines]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.terminate()
            self.process.communicate(timeout=60)
        self.folder.cleanup()

    def wait(self):
        """The exit status and the standard error."""
        errors = self.process.communicate(timeout=60)[1]
        return self.process.returncode, errors

    def finish(self):
        self.go.touch()
        return self.wait()


def sockets_of(pid):
    """The inode numbers of a process's sockets."""
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # The process has closed it since the listing.
            targets.append(os.readlink(link))
    return {target.split("[")[1][:-1] for target in targets if "socket:[" in target}


def ip_sockets_of(pid):
    """The local port and the state of each."""
    own = sockets_of(pid)
    tables = [Path(f"/proc/{pid}/net/{name}") for name in ("tcp", "tcp6", "udp", "udp6")]
    rows = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:]]
    return [(int(row[1].split(":")[1], 16), row[3]) for row in rows if row[9] in own]


def listening_port_of(pid):
    (port,) = {port for port, state in ip_sockets_of(pid) if state == "0A"}
    return port
