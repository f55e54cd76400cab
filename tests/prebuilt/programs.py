"""The packaged programs: how each is run, and how its answer is judged."""

import re
import shutil
import subprocess
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
LIB = Path("/usr/lib") / sysconfig.get_config_var("MULTIARCH")
VENDORS = ("mpich", "openmpi")


@dataclass
class Program:
    name: str
    vendor: str
    commands: list[list]  # With several, each is a test that counts only if it passes on the vendor's MPI.
    is_right: Callable[[str], bool]  # Given the output, and then the file `report` if there is one.
    prepare: Callable[[Path], object] = lambda folder: None
    ranks: int = 4
    input: Path = Path("/dev/null")
    report: str = ""
    aborts: bool = False
    quick: bool = True
    conda: Path | None = None
    inputs: dict[str, Path] = field(default_factory=dict)  # Copied to the working folder, by their names there.

    def fill(self, folder):
        for name, original in self.inputs.items():
            shutil.copy(original, folder / name)
        self.prepare(folder)


def netpipe_is_right(output):
    checks = re.findall(r"Integrity check (\w+)", output)
    return len(checks) > 20 and set(checks) == {"passed"}


def scalapack_is_right(output):
    counts = {how: int(count) for count, how in re.findall(r"(\d+) tests completed and (\w+) residual", output)}
    return counts.get("passed", 0) > 0 and counts.get("failed") == 0


def blacs_is_right(output):
    ended_by_abort = "The final auxiliary test is for BLACS_ABORT" in output
    # Each kind of test begins, and all but the auxiliary ones end in a count.
    clean = len(re.findall(r"TESTS: PASSED ALL|, +0 FAILED", output))
    return (
        ended_by_abort and clean == output.count("TESTS: BEGIN") - 1 >= 20 and not re.search(r"FAILED +[A-Z]", output)
    )


def mumps_is_right(output):
    solution = output.partition("Solution is")[2].split()[:5]
    return [round(float(value), 9) for value in solution] == [1, 2, 3, 4, 5]


def melt_is_right(output):
    return "with 4 MPI tasks" in output and bool(
        re.search(r"^ *250 +\S+ +\S+ +\S+ +-2\.2812174 ", output, re.MULTILINE)
    )


def silicon_is_right(output):
    """The energy is what Open MPI gives."""
    energies = {round(float(energy), 8) for energy in re.findall(r"^ +etotal +(\S+)$", output, re.MULTILINE)}
    return energies == {-8.76799221} and "etot is converged" in output and "mpi_procs: 4" in output


def mpgrafic_is_right(output):
    """The density's and the six velocities' spreads are what Open MPI gives."""
    sampled = re.findall(r"Mean sigma, sampled sigma, maximum= +\S+ +(\S+)", output)
    return sampled == ["0.25947", "0.37462", "0.38770", "0.42794", "0.37455", "0.38763", "0.42787"]


def water_is_right(output):
    """The energy is what MPICH gives."""
    energies = [round(float(energy), 8) for energy in re.findall(r"Total FORCE_EVAL .* (\S+)$", output, re.MULTILINE)]
    return energies == [-17.15831115] and "mpi_f08" in output and bool(re.search(r"passing processes +4\n", output))


def data_match(output):
    return "the data match on 4 ranks" in output


def debian_programs(vendor):
    netpipe = "NPmpich2" if vendor == "mpich" else "NPopenmpi"
    yield Program("NetPIPE", vendor, [[netpipe, "-i", "-n", 20]], netpipe_is_right, ranks=2)

    tests = LIB / f"scalapack/{vendor}-tests"
    for name, data in (("xdlu", "LU.dat"), ("xdqr", "QR.dat")):
        yield Program(f"ScaLAPACK {name}", vendor, [[tests / name]], scalapack_is_right, inputs={data: tests / data})
    inputs = {path.name: path for path in tests.glob("BLACS/*.dat")}
    for name in ("xCbtest", "xFbtest"):
        yield Program(f"BLACS {name}", vendor, [[tests / name]], blacs_is_right, inputs=inputs, aborts=True)

    def compile_with_vendors_wrapper(folder):
        command = [f"h5pcc.{vendor}", "-shlib", HERE / "hdf5_chunks.c", "-o", "hdf5_chunks"]
        subprocess.run(command, cwd=folder, check=True)

    yield Program("HDF5", vendor, [["./hdf5_chunks"]], data_match, compile_with_vendors_wrapper)


def open_mpi_programs():
    yield Program(
        "HPCC",
        "openmpi",
        [["hpcc"]],
        lambda report: "\nSuccess=1\n" in report and "\nCommWorldProcs=4\n" in report,
        inputs={"hpccinf.txt": Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")},
        report="hpccoutf.txt",
        quick=False,
    )
    yield Program(
        "LAMMPS melt",
        "openmpi",
        [["lmp", "-in", "/usr/share/lammps/examples/melt/in.melt"]],
        melt_is_right,
        quick=False,
    )
    yield Program(
        "ABINIT",
        "openmpi",
        [["abinit", "silicon.abi"]],
        silicon_is_right,
        inputs={"silicon.abi": HERE / "silicon.abi"},
        report="silicon.abo",
        quick=False,
    )
    example = Path("/usr/share/doc/mpgrafic/examples/Input.stdin")
    yield Program("mpgrafic", "openmpi", [["mpgrafic", "--np=32"]], mpgrafic_is_right, input=example)
    mumps = Path("/usr/lib/mumps")
    yield Program(
        "MUMPS dsimpletest", "openmpi", [[mumps / "dsimpletest"]], mumps_is_right, input=mumps / "input_simpletest_real"
    )
    # This one writes to a neighbour's coarray with no barrier after its initialization, and often fails on any MPI.
    racy = "increment_my_neighbor"
    tests = [[test] for test in sorted(LIB.glob("open-coarrays/openmpi/bin/*-tests/*")) if test.name != racy]
    yield Program("OpenCoarrays", "openmpi", tests, lambda output: "test passed" in output.lower(), quick=False)


def conda_program(name, vendor, prefix, packages, command, is_right):
    def install(_folder):
        if not (prefix / "bin/mpiexec").exists():
            subprocess.run(
                ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", vendor, *packages], check=True
            )

    return Program(name, vendor, [command], is_right, install, quick=False, conda=prefix)


def python_program(name, vendor, prefix, packages, script):
    command = [prefix / "bin/python", HERE / script]
    return conda_program(name, vendor, prefix, ["python=3.12", *packages], command, data_match)


def cp2k(prefix):
    """The package of 2026.2 needs AVX-512. This one needs glibc 2.38 and libxc 7.0 without saying so."""
    packages = ["cp2k=2026.1=mpi_mpich*", "libxc=7.0", "libxc-c=7.0", "sysroot_linux-64=2.39"]
    glibc = prefix / "x86_64-conda-linux-gnu/sysroot/lib64"
    command = [glibc / "ld-linux-x86-64.so.2", "--library-path", glibc, prefix / "bin/cp2k.psmp", HERE / "water.inp"]
    return conda_program("CP2K", "mpich", prefix, packages, command, water_is_right)


def conda_programs(environments):
    for vendor in VENDORS:
        packages = ["mpi4py", f"h5py=*=mpi_{vendor}*"]
        yield python_program("mpi4py and h5py", vendor, environments / f"conda-{vendor}", packages, "h5py_chunks.py")
    yield python_program("FEniCSx", "mpich", environments / "conda-fenicsx", ["fenics-dolfinx"], "fenicsx_meshes.py")
    yield cp2k(environments / "conda-cp2k")


def all_programs(environments):
    debian = [program for vendor in VENDORS for program in debian_programs(vendor)]
    return [*debian, *open_mpi_programs(), *conda_programs(environments)]
