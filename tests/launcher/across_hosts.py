"""Runs an MPI test program on three namespaces, two ranks a host: across_hosts.py MAPPING PROGRAM [ARGUMENT...]"""

import subprocess
import sys
import unittest

from cluster import Cluster

SKIPPED = 77

try:
    with Cluster() as cluster:
        command = [*cluster.mpiexec_command(), "-ppn", "2", "--timeout", "280", "--map-by", *sys.argv[1:]]
        sys.exit(subprocess.call(command, stdin=subprocess.DEVNULL))
except unittest.SkipTest as reason:
    print(f"skipped: {reason}")
    sys.exit(SKIPPED)
