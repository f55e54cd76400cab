"""mpi4py hands CuPy's arrays to Chorus. scripts/gpu runs this on two ranks, where both packages are installed."""

import cupy
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, peer = world.rank, 1 - world.rank
assert "Chorus" in MPI.Get_library_version(), f"mpi4py has loaded another MPI: {MPI.Get_library_version()}"
assert "cuda" in world.Get_info()["mpi_memory_alloc_kinds"].split(",")
cupy.cuda.Device(rank % cupy.cuda.runtime.getDeviceCount()).use()


def ready(array):
    """MPI does not wait for the kernels that fill a buffer."""
    cupy.cuda.get_current_stream().synchronize()
    return array


for length in (1, 1000, 5_000_000):
    numbers = cupy.arange(1, length + 1, dtype="f8")
    received = cupy.zeros_like(numbers)
    world.Sendrecv(ready(numbers + rank), peer, recvbuf=received, source=peer)
    assert (received == numbers + peer).all(), f"MPI_Sendrecv of {length}"

    world.Allreduce(ready(numbers + rank), received)
    assert (received == 2 * numbers + 1).all(), f"MPI_Allreduce of {length}"

    shared = numbers * rank
    world.Bcast(ready(shared), root=1)
    assert (shared == numbers).all(), f"MPI_Bcast of {length}"

    column = MPI.DOUBLE.Create_vector(length, 1, 3).Commit()
    matrix = cupy.zeros((length, 3))
    world.Sendrecv(ready(numbers), peer, recvbuf=[matrix, 1, column], source=peer)
    assert (matrix[:, 0] == numbers).all() and not matrix[:, 1:].any(), f"a column of {length}"
    column.Free()

world.Barrier()
if rank == 0:
    print("mpi4py with CuPy: passed")
