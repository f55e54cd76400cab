"""Files on a real NFS server, used from two hosts that each have a client and a cache of their own."""

import os
import tempfile
import unittest
from pathlib import Path

from cluster import Cluster

PATIENCE = 900
CLIENTS = ("node1", "node2")
SERVER_ADDRESS = "10.77.0.254"

# The export is small, so that a case can fill it. The server opens no file during its grace time.
START_SERVER = """
modprobe -a nfsd nfsv3 nfsv4
mkdir -p /run/export /run/rpcbind
mount -t tmpfs -o size=2M export /run/export
mount -t nfsd nfsd /proc/fs/nfsd
exportfs -o rw,no_root_squash,fsid=0,no_subtree_check 10.77.0.0/24:/run/export
rpcbind
rpc.mountd
rpc.nfsd --grace-time 10 4
"""


@unittest.skipUnless("IN_LAB" in os.environ, "it starts the kernel's NFS server, so it runs only under scripts/lab")
class TwoClients(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(Cluster())
        cls.run_on("head", "sh", "-ec", START_SERVER)

    @classmethod
    def run_on(cls, host, *command):
        result = cls.cluster.run(host, *command, timeout=PATIENCE)
        assert result.returncode == 0, f"{command} failed on {host}:\n{result.stderr}"

    def run_cases(self, export, options):
        """Runs nfs.cpp, with each rank in its own host's mount."""
        self.run_on("head", "find", "/run/export", "-mindepth", 1, "-delete")
        mounts = Path(tempfile.mkdtemp(dir="/run"))
        for host in CLIENTS:
            (mounts / host).mkdir()
            # Without -i, a helper would start the daemon that version 3 needs for locks. Caches never expire.
            words = ["-i", "-t", "nfs", "-o", f"addr={SERVER_ADDRESS},actimeo=3600,{options}"]
            self.run_on(host, "mount", *words, f"{SERVER_ADDRESS}:{export}", mounts / host)
        rank = ["sh", "-c", 'cd "$0/$(uname -n)" && exec "$1"', mounts, Path("nfs").resolve()]
        job = self.cluster.mpiexec("-n", 3, *rank, hosts="node1:1,node2:2", timeout=PATIENCE)
        self.assertEqual(job.returncode, 0, job.stderr)

    def test_version_4(self):
        self.run_cases("/", "vers=4.2")

    def test_version_3_with_locks_that_hold_within_a_host(self):
        self.run_cases("/run/export", "vers=3,nolock")

    def test_version_3_with_locks_refused(self):
        self.run_cases("/run/export", "vers=3")


if __name__ == "__main__":
    unittest.main()
