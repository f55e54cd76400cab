"""What is measured: the jobs of each suite."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jobs import Job
from mpis import USUAL_PEERS
from prebuilt import Prebuilt
from sizes import size_name
from workload import WHOLE_JOB, Workload

# The yardstick. By suite, ranks and case: the lead that we want over the best peer.
GOALS: dict[str, dict[str, dict[str, float]]] = json.loads(Path(__file__).with_name("goals.json").read_text())
LARGEST = 64 << 20
MOST_RANKS = 512  # The workloads' buffers hold alltoallv-128k's blocks for so many.


@dataclass
class Suite:
    unit: str
    jobs: list[Job]
    peers: tuple[str, ...] = USUAL_PEERS
    on_all_cores: bool = False  # The others use two, so that their figures compare between machines.


def settings_for(ranks: int) -> list[str]:
    return ["pair" if ranks == 2 else "crowd"]


def yardstick(suite: str) -> Iterator[Job]:
    for ranks, goals in GOALS[suite].items():
        # "join" needs settings of its own, and a peer that fails "fence" should keep its other figures.
        alone = [case for case in goals if case in (WHOLE_JOB, "join", "fence")]
        settings = [suite, "crowd"] if suite == "start" and int(ranks) > 2 else [suite]
        yield Workload(int(ranks), settings, [case for case in goals if case not in alone])
        yield from (Workload(int(ranks), [*settings, case], [case]) for case in alone)


# By operation: the bytes of its smallest block, and whether a buffer holds a block for each rank.
SWEPT = {
    "pingpong": (1, False),
    "bcast": (1, False),
    "reduce": (8, False),
    "allreduce": (8, False),
    "allgather": (1, True),
    "alltoall": (1, True),
    "alltoallv": (2, True),
    "gather": (1, True),
    "scatter": (1, True),
    "reduce_scatter_block": (8, True),
}


def sweep(sizes: list[int]) -> Iterator[Job]:
    """A case is named for the whole buffer on a rank. It is left out if that is too small to divide."""
    for ranks in (2, 3, 8):
        aliases = {}
        for operation, (smallest, has_blocks) in SWEPT.items():
            for size in sizes if operation != "pingpong" or ranks == 2 else []:
                if block := size // (ranks if has_blocks else 1) // smallest * smallest:
                    aliases[f"{operation}-{size_name(size)}"] = f"{operation}-{block}"
        yield Workload(
            ranks, settings_for(ranks), list(aliases), limit_s=300, options=["--seconds=0.01"], aliases=aliases
        )


def patterns() -> Iterator[Job]:
    halos = ["exchange-2k", "exchange-40k", "exchange-200k", "exchange-700k", "persistent-exchange-4k"]
    shifts = ["shift-64", "shift-100k", "posted-shift-16k", "probed-shift-256", "task-farm-1k"]
    shifts += ["overlapped-shift-100k", "wavefront-24k", "wavefront-100k", "wavefront-400k"]
    typed = ["face-32k", "particles-32k", "scattered-32k"]
    sums = ["reduce-8", "allreduce-4k", "allreduce-64k"]
    moves = ["bcast-64", "bcast-32k", "allgather-8", "gather-256k", "alltoall-4k", "in-place-alltoall-32k", "dup"]
    made = ["make-column-1k", "make-face-4k", "make-particles-1k", "make-scattered-8k"]
    # What profiles of OpenFOAM, PETSc, GROMACS and Quantum ESPRESSO show, with inputs small enough to be bound by MPI.
    profiled = ["solver-step-512", "persistent-exchange-512", "shift-1k", "alltoall-2k", "allreduce-256"]
    cases = [*halos, *shifts, *typed, *sums, *moves, *profiled]
    yield Workload(2, ["pair"], [*cases, *made], options=["--seconds=0.02"])
    yield Workload(8, ["crowd"], cases, options=["--seconds=0.02"])


def senders() -> Iterator[Job]:
    cases = ["fan-in-64k", "fan-in-200k", "all-pairs-2k", "all-pairs-8k", "all-pairs-64k", "scan-8"]
    for ranks in (8, 32):
        yield Workload(ranks, ["crowd"], cases)


def requests() -> Iterator[Job]:
    yield Workload(2, ["pair"], [f"waitany-{order}" for order in ("forward", "backward", "scattered")])


def sparse() -> Iterator[Job]:
    cases = [f"{way}-exchange-{size}" for size in ("256", "64k") for way in ("sparse", "counted", "probed")]
    for ranks, settings in {16: "hosts", 32: "crowd", 128: "crowd"}.items():
        yield Workload(ranks, [settings], cases, limit_s=120)


def variants() -> Iterator[Job]:
    """Each variant follows the plain case that it should be as quick as."""
    in_place = [f"{way}alltoall-{size}" for size in ("64", "64k") for way in ("", "in-place-")]
    sums = [f"{way}allreduce-{size}" for size in ("8", "64k") for way in ("", "own-op-", "thousandth-")]
    yield Workload(8, ["crowd"], [*in_place, *sums], limit_s=120)
    yield Workload(16, ["hosts"], [*in_place, "sparse-halo-256", "late-halo-256"], limit_s=120)


def threads() -> Iterator[Job]:
    yield Workload(2, ["pair"], ["stream-8"], options=["--threads"])
    yield Workload(2, ["crowd", "threads"], ["two-streams-8"], options=["--threads"])


def doubling(first: int, last: int) -> list[int]:
    """With `last`, even if that is no power of two."""
    return [n for n in (first << step for step in range(last.bit_length())) if n < last] + [last] * (last >= first)


def cores(count: int) -> Iterator[Job]:
    """Every rank and thread has a core."""
    short = ["barrier", "allreduce-8", "iallreduce-8", "bcast-64", "allgather-8", "alltoallv-256", "halo-1k", "split"]
    long = ["allreduce-64k", "allreduce-1m", "bcast-1m", "alltoallv-128k", "exchange-40k", "exchange-700k"]
    for ranks in (1, 2):
        for threads in doubling(1, count // ranks):
            yield Workload(ranks, ["unbound"], [f"threads-{threads}"], options=["--threads"])
    for ranks in doubling(2, min(count, MOST_RANKS)):
        yield Workload(ranks, ["pair"], [*short, *long], limit_s=120)


def fabric(provider: str) -> Iterator[Job]:
    sizes = ("8", "1k", "16k", "64k", "256k", "4m")
    cases = [*(f"pingpong-{size}" for size in sizes), "stream-8", "stream-4k", "stream-256k"]
    yield Workload(2, [f"ofi-{provider}"], cases, apart=True)


def growth() -> Iterator[Job]:
    for ranks in (32, 320):
        for cases in ([WHOLE_JOB], ["memory", "shared-memory"]):
            yield Workload(ranks, ["crowd"], cases, limit_s=300)


def busy() -> Iterator[Job]:
    """A timed run has to span many time slices."""
    collectives = ["barrier", "allreduce-8"]
    for ranks, cases in {2: ["pingpong-8", "polled-8", *collectives], 8: collectives}.items():
        yield Workload(ranks, settings_for(ranks), cases, beside_busy_process=True, options=["--seconds=0.2"])


def programs() -> Iterator[Job]:
    for ranks in (2, 8):
        for title, cases in {"LAMMPS melt": ["melt", "melt-loop"], "HPCC": ["hpcc"]}.items():
            yield Prebuilt(ranks, [*settings_for(ranks), "prebuilt"], cases, limit_s=120, title=title)


def io() -> Iterator[Job]:
    patterns = ("128k-by-8", "1m-by-64", "8m-by-512", "8m-by-4k", "8m-by-64k", "4k-by-64", "2m-by-512-holes")
    cases = [f"{way}-{pattern}" for pattern in patterns for way in ("write", "read")]
    yield Workload(2, ["pair"], cases, limit_s=600, program="io")


def one_sided() -> Iterator[Job]:
    """A round trip beside each kind of window shows what the window does to messages."""
    sized = [f"{access}-{size}" for size in ("8", "4k", "64k", "1m") for access in ("put", "get", "accumulate")]
    accesses = ["round-trip-8", *sized, "64-puts-8", "fetch-add-8", "locked-put-8", "fenced-put-8"]
    yield Workload(2, ["pair"], ["round-trip-8"], program="one_sided")
    for window in ("allocated", "created", "dynamic"):
        yield Workload(2, ["pair"], [f"{window}-{access}" for access in accesses], limit_s=120, program="one_sided")


def all_suites(sweep_sizes: list[int], core_count: int) -> dict[str, Suite]:
    return {
        **{name: Suite("us (memory: KiB)", list(yardstick(name))) for name in GOALS},
        "sweep": Suite("us", list(sweep(sweep_sizes))),
        "patterns": Suite("us", list(patterns())),
        "senders": Suite("us", list(senders()), peers=("openmpi5", "intel")),
        "requests": Suite("us for 500 requests", list(requests())),
        "variants": Suite("us", list(variants()), peers=("openmpi5", "intel")),
        "sparse": Suite("us", list(sparse())),
        **{f"ofi-{name}": Suite("us", list(fabric(name)), peers=("mpich5",)) for name in ("tcp", "psm3")},
        "threads": Suite("us for 64 messages", list(threads())),
        "cores": Suite("us", list(cores(core_count)), on_all_cores=True),
        "growth": Suite("us (memory: KiB)", list(growth()), peers=()),
        "busy": Suite("us", list(busy())),
        "programs": Suite("ms", list(programs()), peers=("openmpi4", "openmpi5")),
        "io": Suite("us", list(io())),
        "one-sided": Suite("ns", list(one_sided())),
    }
