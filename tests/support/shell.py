"""For tests that use Chorus as a person does, from a shell."""

import os
import subprocess
from pathlib import Path

PREFIX = Path(os.environ["PREFIX"])
SANITIZE = os.environ.get("SANITIZE", "")
MPIEXEC = PREFIX / "bin/mpiexec"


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
