#!/usr/bin/env python3
"""Times Chorus beside MPICH, Open MPI and Intel MPI, on the same work in one run. Keep the machine idle.

The yardstick's suites have goals, and are the default:
  pair       2 ranks, shared memory
  tcp        2 ranks, sockets
  crowd      8 and 32 ranks
  start      whole-job time and memory
  hosts      16 ranks on 4 hosts that are network namespaces, where time mostly counts network messages
The others:
  sweep      ping-pong and the collectives at 2, 3 and 8 ranks, by the size of a rank's whole buffer
  patterns   halo exchanges, datatypes and collectives in the forms and sizes that programs use, at 2 and 8 ranks
  senders    many ranks sending to one, and to each other, with point-to-point calls; and a scan; at 8 and 32 ranks
  requests   MPI_Waitany on 500 receives that complete forwards, backwards and scattered
  variants   collectives in place, with the program's own operation, on the last of a thousand communicators, and
             on ranks that need nothing from one that is 20 ms late
  sparse     sending to 6 ranks that do not know it: "sparse" is MPIX_Sparse_alltoallv, or without it "counted", which
             is MPI_Alltoall and MPI_Alltoallv; "probed" is MPI_Issend, MPI_Iprobe and MPI_Ibarrier
  ofi-tcp    latency, message rate and bandwidth over libfabric's tcp, beside MPICH on the same library
  ofi-psm3   the same over psm3, which comes with the peer "intel"
  threads    message rate under MPI_THREAD_MULTIPLE, with one thread a rank and with two
  cores      collectives and halos on 2 ranks and more, and message rate on 1 thread and more, up to the number of
             cores; "threads-N" has N threads a rank, each with a communicator of its own
  growth     whole-job time, memory a rank, and the job's shared memory, at 32 and 320 ranks; peers only with --peers
  busy       latency while one busy process competes for the cores
  programs   Debian's LAMMPS melt and hpcc, which scripts/prebuilt installs
  io         collective access to a file in $TMPDIR
  one-sided  each kind of access to each kind of window

Lower is better in every row. "lead" is the best peer's median over ours, and "bare" the same transfer with no MPI. "-"
failed or sat out. The exit status is 1 if a lead is under its goal or one of our jobs failed.

All suites but "cores" use two cores. Jobs run in network namespaces with no way out. That needs root, and Debian's
iproute2. The peers need Debian's mpich and libmpich-dev, and micromamba, which installs the rest from conda-forge on
first use, in $YARDSTICK_HOME (~/.cache/yardstick).
"""

import argparse
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from jobs import Job
from measure import Samples, isolate, measure, medians, one_cpu_of_each_core
from mpis import OURS, PEERS, Mpi, ours
from report import print_tables
from results import BARE, save
from sizes import parse_size
from states import describe_states, split_by_state
from suites import GOALS, LARGEST, Suite, all_suites
from summaries import short_rows
from workload import Workload, bare


def words(text: str) -> list[str]:
    return [word for word in text.split(",") if word]


def size_range(text: str) -> range:
    try:
        smallest, largest = map(parse_size, text.split(":"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not two sizes, such as 8:64k") from None
    return range(smallest, largest + 1)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", default=list(GOALS))
    add("--ours", type=Path, metavar="PREFIX", help="has bin/mpicc and bin/mpiexec; without it only peers are timed")
    add("--peers", type=words, metavar="PEER,...", help=f"of {', '.join(PEERS)}; '' for none")
    add("--rounds", type=int, default=5, help="runs of each job (default: 5)")
    add("--only", type=words, metavar="NAME,...", help="cases, such as bcast-1m, or parts of them, such as bcast")
    add("--ranks", type=words, metavar="N,...", help="only the jobs with so many ranks")
    add("--sizes", type=size_range, default="1:64m", metavar="MIN:MAX", help="of the sweep (default: 1:64m)")
    add("--factor", type=int, choices=(2, 4), default=4, help="between the sweep's sizes (default: 4)")
    add("--paired", action="store_true", help="at 2 ranks, add tables for when the cores were near and far apart")
    add("--json", type=Path, metavar="FILE", help="save the figures, for bench/report.py and bench/plot.py")
    add("--markdown", action="store_true", help="print the tables as Markdown")
    return parser


def narrowed(jobs: list[Job], arguments: argparse.Namespace) -> list[Job]:
    chosen = []
    for job in jobs:
        cases = [case for case in job.cases if any(f"-{name}-" in f"-{case}-" for name in arguments.only or [case])]
        if cases and (not arguments.ranks or str(job.ranks) in arguments.ranks):
            chosen.append(replace(job, cases=cases))
    for job in chosen:
        if arguments.paired and isinstance(job, Workload) and job.ranks == 2 and "start" not in job.settings:
            job.options = [*job.options, "--probe"]
    return chosen


def make_plan(arguments: argparse.Namespace, cores: int) -> dict[str, tuple[Suite, dict[str, Mpi]]]:
    """By name: the suite with the chosen jobs, and the MPIs that run them. Installs missing peers."""
    powers = (arguments.factor**exponent for exponent in range(LARGEST.bit_length()))
    suites = all_suites([size for size in powers if size <= LARGEST and size in arguments.sizes], cores)
    for kind, names, known in (("suite", arguments.suites, [*suites]), ("peer", arguments.peers or [], [*PEERS])):
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"there is no {kind} '{unknown[0]}'; the {kind}s are: {', '.join(known)}")
    if arguments.rounds < 1:
        raise ValueError(f"--rounds {arguments.rounds} is not positive")
    if arguments.json and not arguments.json.parent.is_dir():
        raise ValueError(f"--json: {arguments.json.parent} is not a folder")
    if arguments.ours and not all((arguments.ours / "bin" / tool).exists() for tool in ("mpicc", "mpiexec")):
        raise ValueError(f"--ours {arguments.ours} lacks bin/mpicc or bin/mpiexec")
    own = {OURS: ours(arguments.ours.resolve())} if arguments.ours else {}
    plan = {}
    for name in arguments.suites:
        peers = suites[name].peers if arguments.peers is None else arguments.peers
        if (jobs := narrowed(suites[name].jobs, arguments)) and (peers or own):
            plan[name] = replace(suites[name], jobs=jobs), {peer: PEERS[peer]() for peer in peers} | own
    if not plan:
        raise ValueError("nothing is left to run")
    return plan


def run(arguments: argparse.Namespace) -> bool:
    """Whether all is well."""
    cpus = one_cpu_of_each_core()
    plan = make_plan(arguments, len(cpus))
    isolate()
    samples: Samples = {}
    for name, (suite, mpis) in plan.items():
        os.sched_setaffinity(0, cpus if suite.on_all_cores else cpus[:2])
        samples |= measure(name, suite.jobs, mpis, arguments.rounds)
    os.sched_setaffinity(0, cpus[:2])
    overall, by_state = medians(samples), split_by_state(samples)
    if rows := {row.name: row for row in overall if row.suite in GOALS}:
        for name, figure in bare(list(rows), arguments.rounds).items():
            overall[rows[name]][BARE] = figure
    results = overall | medians(by_state)
    print_tables(results, arguments.markdown)
    for line in describe_states(samples, by_state):
        print(line)
    if arguments.json:
        save(results, arguments.json)
    return not short_rows(overall) and all(figures.get(OURS, 0) is not None for figures in overall.values())


def main() -> int:
    parser = make_parser()
    try:
        return 0 if run(parser.parse_args()) else 1
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    sys.exit(main())
