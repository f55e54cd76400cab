"""Usage: scripted.py LIBRARY MODE. Calls MPI through ctypes, which releases the GIL as mpi4py does."""

from __future__ import annotations

import ctypes
import sys
import threading

library = (ctypes.PyDLL if sys.argv[2] == "holding_the_gil" else ctypes.CDLL)(sys.argv[1])
WORLD, BYTE = (ctypes.c_void_p(number) for number in (0x101, 0x247))  # In the standard ABI.


def receive() -> None:
    library.MPI_Recv(None, 0, BYTE, 0, 7, WORLD, None)  # /* receive */


def keep_the_gil(gate: threading.Lock) -> None:
    """Gets the GIL when the main thread releases it for MPI, and never lets go."""
    gate.acquire()
    ctypes.PyDLL(None).pause()


def step(mode: str) -> None:
    if mode == "crash":
        ctypes.memset(8, 0, 1)  # /* crash */
    if mode == "thread_keeps_the_gil":
        gate = threading.Lock()
        gate.acquire()
        threading.Thread(target=keep_the_gil, args=(gate,)).start()
        gate.release()
    if mode == "barriers":
        for _ in range(3):
            library.MPI_Barrier(WORLD)  # /* thrice */
        library.MPI_Barrier(WORLD)  # /* once */
    else:
        receive()  # /* step */


sys.setswitchinterval(1000)  # So the GIL changes hands only where it is released.
library.MPI_Init(None, None)
list(map(step, sys.argv[2:]))  # /* script */
library.MPI_Finalize()
