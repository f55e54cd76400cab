"""For tests that use Chorus as a person does, from a shell."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

PREFIX = Path(os.environ["PREFIX"])
SANITIZE = os.environ.get("SANITIZE", "")
SANITIZER_FLAGS = [f"-fsanitize={SANITIZE}"] if SANITIZE else []
MPIEXEC = PREFIX / "bin/mpiexec"
DEADLOCKED = 123  # The exit status of mpiexec.

exhausts_descriptors = unittest.skipIf("undefined" in SANITIZE, "UBSan needs a pipe to check a virtual call")


def run(*command, env=None, timeout=60, **options):
    """Runs a command with `env` added to the environment, and captures its output as text."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    words = [str(word) for word in command]
    environment = os.environ | (env or {})
    return subprocess.run(
        words, env=environment, timeout=timeout, capture_output=True, text=True, check=False, **options
    )


def mpiexec(*arguments, **options):
    return run(MPIEXEC, *arguments, **options)


def output_of(*command, **options):
    """What a command that must succeed prints."""
    result = run(*command, **options)
    assert result.returncode == 0, f"{result.args} ended with {result.returncode}:\n{result.stdout}{result.stderr}"
    return result.stdout


def scratch_folder(add_cleanup):
    """A new folder, for a test's `addCleanup` or `addClassCleanup` to remove."""
    folder = tempfile.TemporaryDirectory()
    add_cleanup(folder.cleanup)
    return Path(folder.name).resolve()
