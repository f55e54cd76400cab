"""A site's and a user's settings files, as `chorus info` and jobs see them."""

import re
import shutil
import unittest

from shell import MPIEXEC, PREFIX, output_of, run, scratch_folder

CHORUS = PREFIX / "bin/chorus"


class Settings(unittest.TestCase):
    def setUp(self):
        self.home = scratch_folder(self.addCleanup)
        self.file = self.home / ".config/chorus.conf"
        self.file.parent.mkdir()
        self.env = {"HOME": str(self.home), "XDG_CONFIG_HOME": "", "CHORUS_SETTINGS": ""}

    def seen(self, *names, before=(), chorus=CHORUS, **env):
        """The value and origin of each parameter."""
        page = output_of(*before, chorus, "info", *names, env=self.env | env)
        return re.findall(r"^\w+ +(\S+) +(.*)$", page, re.MULTILINE)

    def test_who_wins(self):
        site = self.home / "site"
        (site / "etc").mkdir(parents=True)
        (site / "bin").mkdir()
        (site / "lib").symlink_to(PREFIX / "lib")
        chorus = shutil.copy(CHORUS, site / "bin")
        names = ("spin_time", "yield_time", "kill_delay", "coll_crossover", "inbox_slots")
        (site / "etc/chorus.conf").write_text("".join(f"{name} = 16\n" for name in names))
        self.file.write_text("yield_time = 1\nyield_time = 2\nkill_delay = 2\ncoll_crossover = 2\ninbox_slots =\n")
        self.assertEqual(
            self.seen(*names, chorus=chorus, CHORUS_KILL_DELAY="3", OMPI_MCA_coll_basic_crossover="3"),
            [
                ("16", f"{site}/etc/chorus.conf:1"),
                ("2", f"{self.file}:2"),
                ("3", "CHORUS_KILL_DELAY"),
                ("3", "OMPI_MCA_coll_basic_crossover"),
                ("1024", "default"),
            ],
        )

    def test_files_as_people_save_them(self):
        lines = [
            "# mine",
            "version=1",
            "",
            "\texport CHORUS_LOG='coll'  # why",
            'interfaces = "a#b"',
            "Spin_Time\t=\t1 ",
        ]
        for ending in ("\n", "\r\n", "\r"):
            self.file.write_bytes(ending.join(lines).encode("utf-8-sig"))
            self.assertEqual([value for value, _ in self.seen("log", "interfaces", "spin_time")], ["coll", "a#b", "1"])

    def test_a_list_may_have_spaces(self):
        self.file.write_text("log = connect, coll\n")
        self.assertEqual([value for value, _ in self.seen("log")], ["connect,coll"])

    def test_a_rules_file_is_found_beside_the_settings(self):
        (self.home / "rules.json").write_text('{"version": 1, "rules": []}')
        for path, found in (("../rules.json", ".config/../rules.json"), ("~/rules.json", "rules.json")):
            self.file.write_text(f"coll_rules = {path}")
            self.assertEqual(self.seen("coll_rules")[0][0], f"{self.home}/{found}")

    def test_mistakes_are_placed(self):
        for content, message in (
            ("\neager_limit 1k", ":2: a setting is written as `name = value`"),
            ("transport = tpc", ":1), but the choices are auto, shm, tcp, ofi; did you mean tcp?"),
            ("interfaces = 'eth0", ":1: a value that begins with a quote"),
            ("version = 2", ":1: the version is '2', but this release reads 1"),
            ("l\0o\0g\0", " is not plain text"),
        ):
            self.file.write_text(content)
            for command in ((CHORUS, "info"), (MPIEXEC, "-n", 1, "true")):
                result = run(*command, env=self.env)
                self.assertEqual(result.returncode, 1)
                self.assertIn(f"{self.file}{message}", result.stderr)

    def test_an_unknown_name_is_only_a_warning(self):
        self.file.write_text("eager_limt = 1k\ncc = clang\nbind_to = none\n")
        result = run(CHORUS, "info", env=self.env)
        self.assertEqual(result.returncode, 0)
        self.assertIn(f"{self.file}:1: eager_limt is not a parameter; did you mean eager_limit?", result.stderr)
        self.assertIn(f"{self.file}:2: cc can be set only by CHORUS_CC", result.stderr)
        self.assertIn(f"{self.file}:3: bind_to is not a parameter; `chorus info` lists them", result.stderr)

    def test_other_files_may_be_named(self):
        self.file.write_text("spin_time = 1")
        other = self.home / "other"
        self.assertIn(f"{other}: No such file", run(CHORUS, "info", env={"CHORUS_SETTINGS": str(other)}).stderr)
        other.write_text("spin_time = 2")
        self.assertEqual(self.seen("spin_time", CHORUS_SETTINGS=str(other)), [("2", f"{other}:1")])
        self.assertEqual(self.seen("spin_time", CHORUS_SETTINGS="none"), [("50us", "default")])
        in_script = (MPIEXEC, "-n", 1, "env", f"CHORUS_SETTINGS={other}")
        self.assertEqual(self.seen("spin_time", before=in_script), [("2", f"{other}:1")])

    def test_ranks_get_what_mpiexec_has_read(self):
        self.file.write_text("spin_time = 1\nyield_time = 1")
        launch = (MPIEXEC, "--launcher", "fork", "-hosts", "far", "--set", "yield_time=2", "env", "HOME=/nowhere")
        self.assertEqual(
            self.seen("spin_time", "yield_time", before=launch), [("1", f"{self.file}:1"), ("2", "mpiexec --set")]
        )


if __name__ == "__main__":
    unittest.main()
