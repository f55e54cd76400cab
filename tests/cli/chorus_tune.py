"""`chorus tune`: real runs for its coverage, and a scripted launcher for the rules that follow from known times."""

import json
import re
import shutil
import unittest

from shell import MPIEXEC, PREFIX, output_of, run, scratch_folder

CHORUS = PREFIX / "bin/chorus"
QUICK = ["--time", "1ms", "--largest", "128"]


class InScratchFolder(unittest.TestCase):
    def setUp(self):
        self.folder = scratch_folder(self.addCleanup)
        self.file = self.folder / "chorus-rules.json"
        self.chorus = CHORUS

    def tune(self, *arguments, status=0, **env):
        result = run(self.chorus, "tune", *arguments, cwd=self.folder, env=env, timeout=200)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def rules(self):
        return json.loads(self.file.read_text())["rules"]


class RealRuns(InScratchFolder):
    def test_every_algorithm_is_measured_and_the_rules_are_used(self):
        result = self.tune("-n", 3, *QUICK, "--table", CHORUS_LOG="coll", CHORUS_COLL_RULES=str(self.file))
        self.assertIn("100%", result.stderr)
        self.assertNotIn("warning", result.stderr)
        listing = output_of(CHORUS, "info").partition("by provider:\n")[2]
        tunable = set()
        for operation, providers in re.findall(r"(\w+) +(.*)", listing):
            algorithms = ", ".join(re.findall(r"(?:shared|general): ([^;]+)", providers)).split(", ")
            if len(algorithms) > 1:
                tunable.add(operation)
                columns = re.search(rf"\n{operation}, 3 ranks\n +size(.*)built-in", result.stdout)[1].split()
                self.assertCountEqual(columns, algorithms)
                for algorithm in algorithms:
                    self.assertRegex(result.stderr, rf"coll: {operation} on .*: {algorithm} from .*: forced by")
        self.assertIn("allreduce", tunable)
        self.assertEqual({rule["operation"] for rule in self.rules()}, tunable)

        env = {"CHORUS_LOG": "coll", "CHORUS_COLL_RULES": str(self.file)}
        job = run(MPIEXEC, "-n", 3, PREFIX / "examples/sample_sort", env=env)
        self.assertEqual(job.returncode, 0, job.stderr)
        chosen = next(rule["algorithm"] for rule in self.rules() if rule["operation"] == "alltoallv")
        self.assertRegex(job.stderr, rf"alltoallv on .*: {chosen} from .*: rules file")

    def test_the_rules_that_a_settings_file_names_can_be_made(self):
        settings = self.file.with_name("chorus.conf")
        settings.write_text(f"coll_rules = {self.file}\n")
        self.tune("-n", 2, *QUICK, CHORUS_SETTINGS=str(settings))
        self.assertTrue(self.file.exists())

    def test_launcher_options(self):
        result = self.tune("-n", 2, "--operations=Barrier", *QUICK, "--", "--tag-output", "--set", "log=coll")
        self.assertIn("coll: barrier on", result.stderr)
        self.assertEqual([rule["operation"] for rule in self.rules()], ["barrier"])

    def test_mistakes_are_reported_before_measuring(self):
        mistakes = {
            "--operations bcats": "did you mean bcast?",
            "--operation bcast": "did you mean --operations?",
            "-n 2,1": "the nearest valid value is 2",
            "-n 2,,4": "must be a whole number",
            "--largest 4x": "must be a size",
            "--time soon": "must be a time",
            "--output": "--output needs a value",
            "-o missing/rules.json": "cannot write missing/rules.json",
            "-o .": "not a plain file",
        }
        for line, message in mistakes.items():
            complaint = self.tune(*line.split(), status=1).stderr
            self.assertIn(message, complaint)
            self.assertEqual(complaint.count("\n"), 1)
        self.assertEqual(list(self.folder.iterdir()), [])


class ScriptedRuns(InScratchFolder):
    def script(self, body):
        """Puts a copy of the command beside a launcher that runs `body`, with the rank count in $2."""
        folder = scratch_folder(self.addCleanup)
        self.chorus = shutil.copy(CHORUS, folder)
        (folder / "mpiexec").write_text(f'#!/bin/sh\nresult() {{ echo "chorus-result $*"; }}\n{body}\n')
        (folder / "mpiexec").chmod(0o755)

    def test_winners_become_ranges_and_noise_does_not(self):
        self.script("""
            result linear linear 100 binomial 200
            result linear linear 100 binomial 99
            result linear linear 100 binomial 50
            result linear linear 100 binomial 60""")
        self.tune("-n", 4, "--operations", "bcast", "--largest", 512)
        self.assertEqual(
            [(rule["min_bytes"], rule["max_bytes"], rule["algorithm"]) for rule in self.rules()],
            [(0, 64, "linear"), (65, 1024, "binomial")],
        )

    def test_without_a_common_size_each_size_counts_alike(self):
        self.script("result linear linear 40 pairwise 10; result linear linear 1000 pairwise 2000")
        self.tune("-n", 4, "--operations", "alltoallv", "--largest", 128)
        self.assertEqual(
            self.rules(), [{"operation": "alltoallv", "min_ranks": 4, "max_ranks": 4, "algorithm": "pairwise"}]
        )

    def test_rank_counts_meet_halfway(self):
        self.script("result linear linear $2 dissemination 10")
        self.tune("-n", "64,4,16", "--operations", "barrier")
        self.assertEqual(
            [(rule["min_ranks"], rule["max_ranks"], rule["algorithm"]) for rule in self.rules()],
            [(4, 8, "linear"), (9, 32, "dissemination"), (33, 64, "dissemination")],
        )

    def test_failure_leaves_the_file_alone(self):
        self.file.write_text("precious")
        for body in ("exit 0", "result linear linear 1; exit 3", "result linear linear x", "kill -9 $$"):
            self.script(body)
            self.tune("-n", 2, "--operations", "barrier", status=1)
            self.assertEqual([path.read_text() for path in self.folder.iterdir()], ["precious"])

    def test_success_keeps_the_earlier_file_and_follows_a_link(self):
        self.file.write_text("precious")
        (self.folder / "link").symlink_to(self.file)
        self.script("result linear linear 1")
        self.tune("-n", 2, "--operations", "barrier", "-o", "link")
        self.assertEqual(len(self.rules()), 1)
        self.assertEqual((self.folder / "chorus-rules.json.bak").read_text(), "precious")

    def test_rules_that_cannot_be_saved_are_printed(self):
        (self.folder / "gone").mkdir()
        self.script("rmdir gone; result linear linear 1")
        result = self.tune("-n", 2, "--operations", "barrier", "-o", "gone/rules.json", status=1)
        self.assertEqual(json.loads(result.stdout)["rules"][0]["algorithm"], "linear")


if __name__ == "__main__":
    unittest.main()
