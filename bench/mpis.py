"""The MPIs that are compared: where each comes from, how it compiles, and its settings."""

import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

HOME = Path(os.environ.get("YARDSTICK_HOME", "~/.cache/yardstick")).expanduser()
OURS = "ours"

# For jobs with the settings "hosts". The script makes the hosts, and also stands in for ssh.
HOSTS_SCRIPT = str(Path(__file__).resolve().with_name("hosts.sh"))
HOSTS, RANKS_A_HOST = ("h1", "h2", "h3", "h4"), 4
SLOTS = ",".join(f"{host}:{RANKS_A_HOST}" for host in HOSTS)


@dataclass
class Mpi:
    """A job names the settings that it needs, such as "pair", "tcp" or "crowd". The settings "" always apply."""

    launcher: list[str]
    compiler: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    variables: dict[str, dict[str, str]] = field(default_factory=dict)  # By the name of the settings.
    flags: dict[str, list[str]] = field(default_factory=dict)  # The launcher's, likewise.
    sits_out: tuple[str, ...] = ()  # Jobs that need these settings.

    def command(self, ranks: int, settings: list[str]) -> list[str]:
        wrapper = [HOSTS_SCRIPT, "within"] if "hosts" in settings else []
        flags = [flag for name in settings for flag in self.flags.get(name, [])]
        return [*wrapper, *self.launcher, *flags, "-n", str(ranks)]

    def environment(self, settings: list[str]) -> dict[str, str]:
        return os.environ | {k: v for name in ("", *settings) for k, v in self.variables.get(name, {}).items()}


def over_libfabric(own: dict[str, str]) -> dict[str, dict[str, str]]:
    """Settings for each provider, with one build of libfabric for all MPIs. Only Intel's has psm3."""
    intel_libraries = HOME / "impi/lib"
    tcp = {"LD_PRELOAD": f"{HOME}/mpich/lib/libfabric.so.1"}
    psm3 = {"LD_PRELOAD": f"{intel_libraries}/libfabric.so.1", "FI_PROVIDER_PATH": str(intel_libraries)}
    psm3 |= {"MPIR_CVAR_CH4_OFI_MAJOR_VERSION": "2", "MPIR_CVAR_CH4_OFI_MINOR_VERSION": "0"}  # Older than MPICH's own.
    return {"ofi-tcp": own | tcp | {"FI_PROVIDER": "tcp"}, "ofi-psm3": own | psm3 | {"FI_PROVIDER": "psm3"}}


def ours(prefix: Path) -> Mpi:
    variables = {"tcp": {"CHORUS_TRANSPORT": "tcp"}} | over_libfabric({"CHORUS_TRANSPORT": "ofi"})
    flags = {"hosts": ["--launcher", HOSTS_SCRIPT, "--host", SLOTS], "unbound": ["--bind-to", "none"]}
    return Mpi([f"{prefix}/bin/mpiexec"], [f"{prefix}/bin/mpicc"], variables=variables, flags=flags)


def conda(name: str, package: str) -> Path:
    prefix = HOME / name
    if not (prefix / "bin/mpiexec").exists():
        command = ["micromamba", "create", "-q", "-y", "-p", str(prefix), "-c", "conda-forge", package]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return prefix


def linked_to(prefix: Path) -> list[str]:
    return [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lmpi"]


# Each peer has its documented settings for each kind of job, so that it is met at its best.

BOUND = {"HYDRA_BINDING": "core"}
OPEN_MPI_FLAGS = ["--allow-run-as-root", "--oversubscribe"]


def mpich4() -> Mpi:
    """Debian's older MPICH is the quickest to start and on small messages. Crowded, it only spins."""
    sits_out = ("tcp", "crowd", "hosts", "join", "prebuilt")
    return Mpi(["mpiexec.mpich"], ["mpicc.mpich"], variables={"pair": BOUND}, sits_out=sits_out)


def mpich5() -> Mpi:
    prefix = conda("mpich", "mpich=5")
    sockets = {"MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp"}
    yielding = {"MPIR_CVAR_ENABLE_HEAVY_YIELD": "1", "MPIR_CVAR_DEVICE_COLLECTIVES": "none"}
    variables = {
        "pair": BOUND,
        "tcp": BOUND | sockets | {"MPIR_CVAR_NOLOCAL": "1"},
        "join": sockets,
        "crowd": yielding,
        "hosts": yielding | sockets,
    } | over_libfabric(BOUND | {"MPIR_CVAR_CH4_NETMOD": "ofi", "MPIR_CVAR_NOLOCAL": "1"})
    compiler = ["cc", f"-I{prefix}/include"]
    flags = {"hosts": ["-launcher", "ssh", "-launcher-exec", HOSTS_SCRIPT, "-hosts", SLOTS]}
    return Mpi([f"{prefix}/bin/mpiexec"], compiler, linked_to(prefix), variables, flags, sits_out=("prebuilt",))


def open_mpi_variables(shared_memory: str) -> dict[str, dict[str, str]]:
    """It turns to yielding by itself when it sees more ranks than cores, but counts no threads or other hosts."""
    return {
        "": {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": f"self,{shared_memory},tcp", "OMPI_MCA_btl_tcp_if_include": "lo"},
        "tcp": {"OMPI_MCA_btl": "self,tcp"},
        "unbound": {"OMPI_MCA_hwloc_base_binding_policy": "none"},
        "threads": {"OMPI_MCA_mpi_yield_when_idle": "1"},
        "hosts": {"OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_btl_tcp_if_include": "eth0"},
    }


def openmpi4() -> Mpi:
    """Debian's, which its prebuilt programs are linked to."""
    launcher = ["mpiexec.openmpi", *OPEN_MPI_FLAGS]
    return Mpi(launcher, ["mpicc.openmpi"], variables=open_mpi_variables("vader"), sits_out=("hosts",))


def openmpi5() -> Mpi:
    prefix = conda("openmpi", "openmpi=5")
    # A search path would also give a prebuilt program conda's other libraries.
    flags = {"prebuilt": ["-x", f"LD_PRELOAD={prefix}/lib/libmpi.so.40"]}
    agent = ["--prtemca", "plm_ssh_agent", HOSTS_SCRIPT, "--prtemca", "plm_ssh_no_tree_spawn", "1"]
    flags["hosts"] = [*agent, "--prefix", str(prefix), "--bind-to", "none", "--host", SLOTS]
    launcher = [f"{prefix}/bin/mpiexec", *OPEN_MPI_FLAGS]
    return Mpi(launcher, ["cc", f"-I{prefix}/include"], linked_to(prefix), open_mpi_variables("sm"), flags)


def intel() -> Mpi:
    """The package has no header, but MPICH's fits."""
    prefix = conda("impi", "impi_rt")
    sockets = {"FI_PROVIDER": "tcp", "FI_PROVIDER_PATH": f"{prefix}/lib"}
    yielding = {"I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"}
    variables = {
        "": {"I_MPI_ROOT": str(prefix), "I_MPI_FABRICS": "shm", "PATH": f"{prefix}/bin:{os.environ['PATH']}"},
        "tcp": sockets | {"I_MPI_FABRICS": "ofi", "I_MPI_COLL_INTRANODE": "pt2pt"},
        "crowd": yielding,
        "unbound": {"I_MPI_PIN": "0"},
        "hosts": yielding | sockets | {"I_MPI_FABRICS": "shm:ofi"},
    }
    agent = ["-bootstrap", "ssh", "-bootstrap-exec", HOSTS_SCRIPT]
    flags = {"hosts": [*agent, "-hosts", ",".join(HOSTS), "-ppn", str(RANKS_A_HOST)]}
    launcher = [f"{prefix}/bin/mpiexec"]
    return Mpi(launcher, mpich5().compiler, linked_to(prefix), variables, flags, sits_out=("join", "prebuilt"))


# Calling one installs it, if it comes from conda-forge and is missing.
PEERS: dict[str, Callable[[], Mpi]] = {peer.__name__: peer for peer in (mpich4, mpich5, openmpi4, openmpi5, intel)}
USUAL_PEERS = ("mpich4", "mpich5", "openmpi5", "intel")
