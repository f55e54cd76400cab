"""Usage: strangers.py PORT FILE. Calls the port on loopback at which a test's mpiexec awaits an agent, as other
programs might, and checks that it is sent nothing of the job. Then removes FILE, which lets the agent come."""

import socket
import sys
from pathlib import Path


def call():
    return socket.create_connection(("127.0.0.1", int(sys.argv[1])), timeout=30)


def rest_of(connection):
    try:
        return connection.makefile("rb").read()
    except ConnectionResetError:
        return b""


with call() as browser:
    browser.sendall(b"GET / HTTP/1.0\r\n\r\n")
    assert len(rest_of(browser)) <= 16

with call() as echo:
    echo.sendall(bytes(8))
    echo.sendall(echo.recv(16, socket.MSG_WAITALL)[8:])
    assert rest_of(echo) == b""

idle = [call() for _ in range(100)]
assert rest_of(idle[0]) == b"", "the oldest makes way"
Path(sys.argv[2]).unlink()
assert rest_of(idle[-1]) == b"", "the rest go when the agent has come"
