"""mpiexec's flags, and what it says of bad ones."""

import os
import re
import unittest

import shell
from jobs import PROBE, JobTest


class CommandLine(JobTest):
    def setUp(self):
        super().setUp()
        self.folder = shell.scratch_folder(self.addCleanup)

    def file(self, name, content, mode=0o644):
        path = self.folder / name
        path.write_bytes(content.encode())
        path.chmod(mode)
        return path

    def hosts(self, *arguments):
        """Each rank's host, as a letter."""
        result = self.mpiexec("--launcher", "fork", "--report-bindings", *arguments, "true")
        self.assertEqual(result.returncode, 0, result.stderr)
        return "".join(host for _, host in sorted(re.findall(r"rank (\d) on (\w+)", result.stderr)))

    def test_several_programs(self):
        lines = self.lines("-np", 1, PROBE, "hello", ":", "--n=2", PROBE, "hello", ":", PROBE, "hello")
        self.assertEqual(lines, ["0 of 4 in 0", "1 of 4 in 1", "2 of 4 in 1", "3 of 4 in 2"])

    def test_mpirun_and_flags_that_change_nothing(self):
        self.launch = (shell.PREFIX / "bin/mpirun", "--oversubscribe", "--allow-run-as-root", "-genvall")
        self.assertEqual(self.lines("-n", 1, "--", "echo", "-n", "--help"), ["--help"])

    def test_variables(self):
        show = ("sh", "-c", "echo $CHORUS_JOB_RANK/$CHORUS_JOB_SIZE $A $B $C $D")
        flags = ("-genv", "A", "1", "-genv", "B=2", "-x", "C=3=3", "-x", "D")
        lines = self.lines(*flags, "-env", "A", "own", *show, ":", *show, env={"D": "4"})
        self.assertEqual(lines, ["0/2 own 2 3=3 4", "1/2 1 2 3=3 4"])

    def test_directories_and_search(self):
        self.file("where", "#!/bin/sh\npwd\n", 0o755)
        self.assertEqual(self.lines("-n", 1, "-wdir", self.folder, "./where"), [str(self.folder)])
        self.assertEqual(self.lines("-n", 1, "-path", f"/none:{self.folder}", "where"), [os.getcwd()])
        self.assertEqual(self.lines("-n", 1, "where", cwd=self.folder), [str(self.folder)])
        self.assertEqual(self.lines("-n", 1, "-wdir", "/", "./where", cwd=self.folder), ["/"])

    def test_soft_and_arch(self):
        self.assertEqual(len(self.lines("-n", 9, "-soft", "2:10:3,7", "-arch", os.uname().machine, "echo")), 8)
        self.assertEqual(len(self.lines("-n", 4, "-soft", "9:1:-3", "echo")), 3)

    def test_configuration_file(self):
        path = self.file("job", "\ufeff# two programs\r\n-n 2 \\\r\n  echo 'a  b' # pair\r\n\r\n-n 1 echo \"c#\"")
        self.assertEqual(self.lines("-configfile", path), ["a  b", "a  b", "c#"])

    def test_flags_after_a_configuration_file_and_stray_colons(self):
        path = self.file("job", "-n 1 echo a :\n-n 1 printenv B :\n-n 1 echo c")
        self.assertEqual(self.lines("-configfile", path, "-genv", "B", "b", "-l"), ["[0] a", "[1] b", "[2] c"])
        self.assertEqual(self.lines("-configfile", self.file("flags", "-n 1"), "echo", "-l", ":"), ["-l"])
        last = self.file("last", "echo hi -x y")
        self.assertEqual(self.lines("-configfile", self.folder / "flags", "-configfile", last), ["hi -x y"])

    def test_a_flag_wins_over_variables(self):
        interfaces = ("printenv", "CHORUS_TCP_INTERFACES")
        for weaker in (("-genv", "CHORUS_TCP_INTERFACES", "eth9"), ("--mca", "btl_tcp_if_include", "eth9")):
            self.assertEqual(self.lines("-n", 1, "-iface", "lo", *weaker, *interfaces), ["lo"])
        crowd = ("--host", "localhost:1", "-n", 2, "--map-by", ":nooversubscribe", "true")
        self.assert_fails(crowd, 1, "which has slots for 1", env={"OMPI_MCA_rmaps_base_oversubscribe": "1"})

    def test_output_to_a_stream_keeps_what_is_there(self):
        log = self.file("log", "kept\n")
        shell.output_of("sh", "-c", f"{shell.MPIEXEC} -n 1 -errfile-pattern /dev/stdout echo new >>{log}")
        self.assertEqual(log.read_text(), "kept\nnew\n")

    def test_tags(self):
        self.assertEqual(self.lines("-n", 2, "-l", "printf", r"a\nb"), ["[0] a", "[0] b", "[1] a", "[1] b"])
        result = self.mpiexec("-n", 1, "--tag-output", "sh", "-c", "echo a; echo b >&2")
        self.assertEqual((result.stdout, result.stderr), ("[1,0]<stdout>: a\n", "[1,0]<stderr>: b\n"))

    def test_input_goes_to_one_rank(self):
        self.assertEqual(self.lines("-n", 3, "-l", "--stdin", 2, "cat", input="a\n"), ["[2] a"])
        self.assertEqual(self.lines("-n", 2, "--stdin", "none", "cat", input="a\n"), [])

    def test_parameters(self):
        flags = ("--set", "eager_limit=1KiB", "--mca", "coll_tuned_alltoallv_algorithm", 2)
        info = "\n".join(self.lines("-n", 1, *flags, shell.PREFIX / "bin/chorus", "info"))
        self.assertRegex(info, r"eager_limit .*1KiB.*mpiexec --set")
        self.assertRegex(info, r"coll_alltoallv .*pairwise")

    def test_warnings_come_once(self):
        result = self.mpiexec("-n", 3, "--mca", "btl", "self,vader", PROBE, "hello", env={"CHORUS_EAGER_LIMT": "1"})
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"\Ampiexec: --mca btl has no effect.*\n.*mean CHORUS_EAGER_LIMIT\?\n\Z")

    def test_help_and_version(self):
        self.assertRegex(self.lines("--version")[0], r"^mpiexec \(Chorus\) \d")
        self.assertIn("--hostfile", "".join(self.lines("-h")))

    def test_hosts_are_filled_in_order(self):
        for arguments, expected in (
            (("--host", "a:2,b"), "aab"),
            (("--host", "a:2,b", "-n", 7), "aabaaba"),
            (("--host", "a,b,a"), "aba"),
            (("--host", "a,b", "-n", 5), "aaabb"),
            (("--host", "a,b,a", "-ppn", 2), "aabb"),
            (("--host", "a:3,b:1", "--map-by", "node"), "abaa"),
            (("--host", "a,a,b,b", "--map-by", "node"), "abab"),
            (("-f", self.file("first", "a:2"), "-n", 1, "true", ":", "-f", self.file("second", "b:2"), "-n", 1), "ab"),
            (("-f", self.file("same", "a\nb"), "-n", 1, "true", ":", "-f", self.folder / "same", "-n", 1), "ab"),
            (("--host", "a,b", "--map-by", "ppr:3:node", "-n", 4), "aaab"),
            (("-hosts", "a:2,b:2", "-n", 3, "true", ":", "-n", 1), "aabb"),
            (("-host", "b", "-n", 2, "true", ":", "-host", "a", "-n", 1), "bba"),
            (("-f", self.file("hosts", "a max_slots=1\nc:0\nb slots=2\n"), "-n", 5), "abbbb"),
        ):
            self.assertEqual(self.hosts(*arguments), expected, arguments)

    def test_this_machine_needs_no_launcher_under_any_of_its_names(self):
        names = f"localhost,127.0.0.1,{os.uname().nodename}"
        self.assertEqual([member["here"] for member in self.members("--launcher", "false", "-H", names)], [3] * 3)

    def test_huge_lists_of_flags(self):
        many = range(200_000)
        flags = "".join(f"-x A=a{i} -env B b{i} --set spin_time={i}us -hosts h{i}:0 " for i in many)
        path = self.file("flags", f"{flags} -hosts localhost printenv A B CHORUS_SPIN_TIME")
        self.assertEqual(self.lines("-configfile", path), ["199999us", "a199999", "b199999"])
        inherited = {f"CHORUS_V{i}": "1" for i in range(20_000)}
        result = self.mpiexec("-n", 1, *(f"-x={name}" for name in inherited), PROBE, "hello", env=inherited)
        self.assertEqual((result.stdout, result.stderr.count("\n")), ("0 of 1 in 0\n", 11))
        self.assertIn("19990 more CHORUS_ variables are not parameters", result.stderr)

    def test_huge_input_is_planned_or_refused_in_one_short_message(self):
        many = range(200_000)
        hosts = "big:800000\n" + "".join(f"h{i}:1\n" for i in many)
        variables = "".join(f"-x CHORUS_{i}={i:040} " for i in many)
        planned = "--stdin names rank 1000000"  # This is found once all ranks are placed.
        for flags, message in (
            (f"--stdin 1000000 --map-by node -f {self.file('many', hosts)}", planned),
            ("--stdin 1000000 " + variables + "".join(f"-host h{i} true\n" for i in many), planned),
            (f"-n 2 {variables}", "arguments and variables take .* the limit is"),
            (f"-n 2 -x A={'a' * (4 << 20)}", "longer than the kernel's limit"),
            (f"--{'é' * 5_000_000}", "is not a flag"),
            (f"--set {'a' * 10_000_000}=1", "is not a parameter; `chorus info` lists them"),
            ("-f " + str(self.file("more", "a\n" * 1_000_001)), "more than 1000000 hosts"),
            ("-f /dev/zero", "larger than 64 MiB"),
        ):
            with self.subTest(message):
                result = self.mpiexec("-configfile", self.file("huge", f"{flags} true"))
                self.assertNotEqual(result.returncode, 0)
                self.assertRegex(result.stderr[:3000], rf"\Ampiexec: .*{message}.*\n(  .*\n)?\Z")

    def test_refusals_are_one_message_and_run_nothing(self):
        for arguments, status, message in (
            (("--oversubscibe",), 1, r"did you mean --oversubscribe\?"),
            (("-n", "four"), 1, "-n is 'four'"),
            (("-n", 0), 1, "-n is '0'"),
            (("-n", 1_000_000, "true", ":", "-n", 1), 1, "more than 1000000 ranks together"),
            (("--launcher", " ", "--host", "echo"), 1, "names no command"),
            (("--bind-to", "cores"), 1, r"did you mean core\?"),
            (("--timeout", "soon"), 1, "is 'soon'"),
            (("--set", "eager_limt=1"), 1, r"did you mean eager_limit\?"),
            (("-n", 3, "--set", "eager_limit=big"), 1, "is 'big'"),
            (("-n", 3, "-genv", "CHORUS_EAGER_LIMIT", "big"), 1, "is 'big'"),
            (("-n", 3, "-env", "CHORUS_EAGER_LIMIT", "big"), 1, "is 'big'"),
            (("-n", 1, "-soft", "2:4"), 1, "allows no number"),
            (("-n", 1, "--stdin", 1), 1, "names rank 1"),
            (("-arch", "pdp11"), 1, "asks for pdp11"),
            (("-wdir", "/none"), 1, "cannot enter /none"),
            (("--hostfile", "/none"), 1, "cannot read the host file /none"),
            (("--hostfile", self.file("few", "a max_slots=2"), "-n", 3), 1, "max_slots allows only 2"),
            (("--host", "a,-oProxyCommand=x"), 1, "not a valid name"),
            (("-configfile", self.file("loop", f"-configfile {self.folder}/loop")), 1, "includes itself"),
            (("-n", 3, "no-such-program", ":"), 127, "cannot run no-such-program"),
            (("-n", 3, self.file("text", ""), ":"), 126, "not executable"),
            (("true", ":", ":"), 1, "no program"),
        ):
            with self.subTest(arguments):
                result = self.assert_fails((*arguments, "echo", "ran"), status, rf"\Ampiexec: .*{message}.*\n\Z")
                self.assertEqual(result.stdout, "")
        self.assert_fails(("-n",), 1, "-n needs a value")
        self.assert_fails(("-n", 3, PROBE, "hello"), 1, r"\Ampiexec: .*'x'.*\n\Z", env={"CHORUS_SPIN_TIME": "x"})


if __name__ == "__main__":
    unittest.main()
