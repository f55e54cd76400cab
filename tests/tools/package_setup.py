"""scripts/setup.sh installs only what is missing, and says so. Stand-ins take the place of the system's tools."""

import shutil
import unittest
from pathlib import Path

from shell import output_of, scratch_folder

SETUP = Path(__file__).parents[2] / "scripts/setup.sh"
DEBIAN = {"dpkg-query": 'test "$3" = present && echo installed', "apt-get": 'echo "ran $*"', "sudo": '"$@"'}


class Setup(unittest.TestCase):
    def install(self, packages, tools):
        folder = scratch_folder(self.addCleanup)
        for name in ("dirname", "env"):
            (folder / name).symlink_to(shutil.which(name))
        for name, body in tools.items():
            (folder / name).write_text(f"#!/bin/sh\n{body}\n")
            (folder / name).chmod(0o755)
        script = f'source "$0"; install_packages {packages}'
        return output_of(shutil.which("bash"), "-euc", script, SETUP, env={"PATH": str(folder)})

    def test_nothing_missing(self):
        self.assertEqual(self.install("present", DEBIAN), "")

    def test_something_missing(self):
        self.assertRegex(
            self.install("present absent", DEBIAN),
            r"\AInstalling with apt-get: absent\nran update.*\nran install( -\S+)* absent\n\Z",
        )

    def test_another_system(self):
        self.assertIn("Debian packages: present absent", self.install("present absent", {}))


if __name__ == "__main__":
    unittest.main()
