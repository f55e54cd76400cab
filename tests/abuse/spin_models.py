"""Spin finds no fault in the models beside the code, and finds one in each of their flawed variants."""

import re
import unittest
from pathlib import Path

from abuse import LONG
from shell import output_of, scratch_folder

SOURCE = Path(__file__).resolve().parents[2] / "src"
DOORBELL = SOURCE / "platform/doorbell.pml"
INBOX = SOURCE / "transport/shm/inbox.pml"
FULL_OF_FRAMES = ("SLOTS=2", f"FRAMES={5 if LONG else 3}")
FULL_OF_BYTES = ("SLOTS=4", f"FRAMES={5 if LONG else 4}")
DYING = ("DYING", "SLOTS=4", f"FRAMES={4 if LONG else 3}")


class Models(unittest.TestCase):
    def search(self, model, *macros, optimise="-O0"):
        folder = scratch_folder(self.addCleanup)
        output_of("spin", *(f"-D{macro}" for macro in macros), "-a", model, cwd=folder)
        output_of("cc", optimise, "-w", "-DSAFETY", "-DMEMLIM=2000", "pan.c", "-o", "pan", cwd=folder)
        return output_of("./pan", "-n", "-w22", *["-E"] * (model == INBOX), cwd=folder, timeout=600)

    def test_the_protocols_hold(self):
        for model, macros in ((DOORBELL, ()), (INBOX, FULL_OF_FRAMES), (INBOX, FULL_OF_BYTES), (INBOX, DYING)):
            with self.subTest(model.name, macros=macros):
                report = self.search(model, *macros, optimise="-O1")
                self.assertIn("errors: 0", report)
                self.assertNotRegex(report, "not completed|too small")

    def test_each_flaw_is_found(self):
        for model, macros in ((DOORBELL, ()), (INBOX, FULL_OF_BYTES)):
            flaws = re.findall(r"^#ifn?def (FLAW_\w+)", model.read_text(), re.MULTILINE)
            self.assertTrue(flaws)
            for flaw in flaws:
                with self.subTest(model.name, flaw=flaw):
                    report = self.search(model, flaw, *(DYING if "DYING" in flaw else macros))
                    self.assertRegex(report, "pan:1: (invalid end state|assertion violated)")


if __name__ == "__main__":
    unittest.main()
