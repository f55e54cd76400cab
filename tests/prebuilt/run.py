"""Runs packaged programs unchanged on Chorus, checks their answers, and prints a table. scripts/prebuilt calls it."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from programs import all_programs

VENDOR_NAMES = {"mpich": "MPICH", "openmpi": "Open MPI"}

# The vendors' settings for more ranks than cores. Open MPI turns to yielding by itself when it sees that.
VENDOR_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",
}


@dataclass
class Result:
    seconds: float
    fault: str  # Empty if all is well.
    output: str
    stopped: bool = False


def run(program, launcher, command, folder, limit, settings):
    if program.report:
        (folder / program.report).unlink(missing_ok=True)
    words = [str(word) for word in ("timeout", "--kill-after=5", limit, *launcher, "-n", program.ranks, *command)]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | settings
    with program.input.open() as source, tempfile.TemporaryFile("w+", errors="replace") as sink:
        start = time.monotonic()
        status = subprocess.call(words, cwd=folder, env=environment, stdin=source, stdout=sink, stderr=sink)
        seconds = time.monotonic() - start
        sink.seek(0)
        output = sink.read()
    if program.report and (folder / program.report).exists():
        output += (folder / program.report).read_text()
    if seconds >= limit:
        return Result(seconds, f"did not end in {limit} s", output, stopped=True)
    if (status != 0) != program.aborts:
        return Result(seconds, f"ended with status {status}", output)
    return Result(seconds, "" if program.is_right(output) else "gave a wrong answer", output)


def run_on_chorus(program, command, folder, prefix):
    """The loader's own record shows which libraries the ranks ran on."""
    with tempfile.TemporaryDirectory() as records:
        launcher = [prefix / "bin/mpiexec", "-x", "LD_DEBUG=files", "-x", f"LD_DEBUG_OUTPUT={records}/rank"]
        result = run(program, launcher, command, folder, 300 if len(program.commands) == 1 else 60, {})
        loaded = [
            re.findall(r"calling init: (.*/libmpi[^/\n]*)\n", path.read_text()) for path in Path(records).iterdir()
        ]
    folders = {Path(library).parent for libraries in loaded for library in libraries}
    if not result.fault and (
        folders != {prefix / "lib/chorus" / program.vendor} or sum(map(bool, loaded)) < program.ranks
    ):
        result.fault = f"did not run on Chorus alone, but on {loaded}"
    return result


def run_on_vendor(program, command, folder, limit):
    launcher = [program.conda / "bin/mpiexec" if program.conda else f"mpiexec.{program.vendor}"]
    launcher += ["--oversubscribe"] if program.vendor == "openmpi" else []
    return run(program, launcher, command, folder, limit, VENDOR_SETTINGS)


def row_for(program, options, folder):
    """The cells of the program's row, and whether it passed."""
    program.fill(folder)
    is_suite = len(program.commands) > 1
    ours, theirs, faults = [], [], []
    for command in program.commands * options.runs:
        result = run_on_chorus(program, command, folder, options.prefix)
        if options.compare or (is_suite and result.fault):
            reference = run_on_vendor(program, command, folder, options.limit)
            if is_suite and reference.fault:
                verdicts = f"on its own MPI it {reference.fault}; on Chorus it {result.fault or 'passed'}"
                print(f"{Path(command[0]).name} is left out: {verdicts}", file=sys.stderr)
                continue
            theirs.append(reference)
        ours.append(result)
        if result.fault:
            faults.append(Path(command[0]).name)
            print(f"{result.output[-3000:]}\n{command[0]} {result.fault}", file=sys.stderr)

    source = f"{'conda-forge' if program.conda else 'Debian'}, {VENDOR_NAMES[program.vendor]}"
    name = f"{program.name}, {len(ours)} {'tests' if is_suite else 'runs'}" if len(ours) > 1 else program.name
    passed = bool(ours) and not faults
    cells = [name, source, f"{sum(r.seconds for r in ours):.2f} s" if passed else f"FAILED: {' '.join(faults)}"]
    if options.compare:
        fault = next((f"over {options.limit} s" if r.stopped else r.fault for r in theirs if r.fault), "")
        cells.append(fault or f"{sum(r.seconds for r in theirs):.2f} s")
    return cells, passed


def print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="scripts/prebuilt", description=__doc__)
    parser.add_argument("names", nargs="*", help="only the programs whose names contain one of these")
    parser.add_argument("--prefix", type=lambda path: Path(path).resolve(), required=True, help="where Chorus is")
    parser.add_argument("--quick", action="store_true", help="only the quick Debian programs")
    parser.add_argument("--compare", action="store_true", help="also time each on the MPI that it was built with")
    parser.add_argument("--limit", type=int, default=30, help="seconds that such a run may take (default: 30)")
    parser.add_argument("--runs", type=int, default=1, help="how often to run each; all must pass (default: 1)")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error(f"--runs is {options.runs}, but must be at least 1")

    environments = Path(os.environ.get("CONDA_ENVIRONMENTS", ".cache")).resolve()
    programs = [
        program
        for program in all_programs(environments)
        if (program.quick or not options.quick)
        and any(n.lower() in program.name.lower() for n in options.names or [""])
    ]
    if not programs:
        parser.error("no program has such a name")
    headings = ["Program", "From", "On Chorus", *(["On its own MPI"] if options.compare else [])]
    print_row(headings)
    print("|---" * len(headings) + "|")
    all_passed = True
    for program in programs:
        with tempfile.TemporaryDirectory() as folder:
            cells, passed = row_for(program, options, Path(folder))
        print_row(cells)
        all_passed &= passed
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())
