"""Runs jobs in rounds. The MPIs take turns within each, so that drift in the machine meets them all alike."""

import os
import statistics
import sys
from collections import defaultdict
from itertools import groupby
from pathlib import Path

from jobs import Job, Sample
from mpis import OURS, Mpi
from results import Results, Row

Samples = dict[Row, dict[str, list[Sample]]]

# Loopback, and two more namespaces with a cable between them, for the ranks of a Workload that is `apart`.
# A link takes up to a second to come up, and until then libfabric would choose loopback.
NETWORK = """
ip link set lo up
mkdir -p /run/netns && mount -t tmpfs none /run/netns
ip netns add rank0 && ip netns add rank1
ip -n rank0 link add eth0 type veth peer name eth0 netns rank1
for n in 0 1; do ip -n rank$n address add 10.77.0.1$n/24 dev eth0 && ip -n rank$n link set eth0 up; done
for n in 0 1; do ip -n rank$n link set lo up; done
for n in 0 1; do until ip -n rank$n link show eth0 | grep -q 'state UP'; do sleep 0.05; done; done
exec "$@"
"""


def one_cpu_of_each_core() -> list[int]:
    """Among those that this process may use."""
    by_core: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        by_core.setdefault(Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text(), cpu)
    return list(by_core.values())


def isolate() -> None:
    """Starts this script over in a network namespace that has only loopback, unless that is done."""
    if "YARDSTICK_ISOLATED" in os.environ:
        return
    command = ["unshare", "--net", "--mount", "sh", "-ec", NETWORK, "-", sys.executable, *sys.argv]
    os.execvpe(command[0], command, os.environ | {"YARDSTICK_ISOLATED": "1"})


def measure(suite: str, jobs: list[Job], mpis: dict[str, Mpi], rounds: int) -> Samples:
    samples: Samples = defaultdict(lambda: {name: [] for name in mpis})
    for _, of_one_size in groupby(jobs, lambda job: job.ranks):
        for job in list(of_one_size) * rounds:
            for name, mpi in mpis.items():
                taken = {} if set(job.settings) & set(mpi.sits_out) else job.run(name, mpi)
                for case in job.cases:
                    samples[Row(suite, job.ranks, case)][name] += [taken[case]] if case in taken else []
    # A peer counts if it finished once. We count only if we finished every round.
    for by_mpi in samples.values():
        if 0 < len(by_mpi.get(OURS, [])) < rounds:
            by_mpi[OURS] = []
    return samples


def medians(samples: Samples) -> Results:
    return {
        row: {name: statistics.median(s.figure for s in taken) if taken else None for name, taken in by_mpi.items()}
        for row, by_mpi in samples.items()
    }
