"""The flags and variables that people bring from Open MPI, Hydra, Intel MPI and Cray's launcher."""

import os
import re
import unittest

import shell
from jobs import PROBE, JobTest

BOTH_STREAMS = ("sh", "-c", "echo out$PMI_RANK; echo err$PMI_RANK >&2")
DATE = r"\[\w{3} \w{3} +\d+ \d\d:\d\d:\d\d \d{4}\]"


class InFolder(JobTest):
    def setUp(self):
        super().setUp()
        self.folder = shell.scratch_folder(self.addCleanup)

    def mpiexec(self, *arguments, env=None, **options):
        return super().mpiexec(*arguments, env=env, cwd=self.folder, **options)

    def files(self):
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder)): path.read_text() for path in paths}


class Spellings(InFolder):
    def test_every_synonym_and_idle_flag_runs_a_job(self):
        rows = shell.output_of(shell.MPIEXEC, "--help").partition("Other launchers")[2]
        values = {"N": "1", "N:LEVEL": "1:core", "NAME": "lo", "DIR": "/"}
        forms = re.findall(r"^  (-[\w-]+(?:, -[\w-]+)*)(?: ([A-Z:]+))?(?: |$)", rows, re.MULTILINE)
        self.assertGreater(len(forms), 30)
        for names, value in forms:
            flags = [word for name in names.split(", ") for word in (name, values.get(value)) if word]
            result = self.mpiexec(*flags, "-n", 1, "echo", "ran")
            self.assertEqual((result.returncode, result.stdout[-4:]), (0, "ran\n"), f"{flags}: {result.stderr}")

    def test_refusals_name_the_flag_and_our_way(self):
        for flags, message in (
            ("--with-ft cr", "--with-ft takes ulfm or no, not 'cr'"),
            ("--xterm 0", "--xterm is not supported: use --gdb RANK"),
            ("-membind=interleave:0,1", "-membind is not supported: .*numactl"),
            ("-s all", "-s all is not supported"),
            ("--display-mpa", r"did you mean --display-map\?"),
            ("--report_bindings", r"did you mean --report-bindings\?"),
            ("--display-everything", "is not a flag. See mpiexec --help"),
            ("-z", "is not a flag. See mpiexec --help"),
            ("--bind-to gpu", "or socket, not 'gpu'$"),
            ("--map-by ppr:2", "ppr:N: and then node"),
            ("--map-by rankfile", "needs :file=FILE"),
            ("--bind-to cpu-list:ordered", "add --cpu-list"),
            ("--cpu-set 3-1", "the end of a range is '1'"),
            ("--cpu-set 99999", "but not number 99999"),
            ("-n 1 -bind-to user:99999", "but not number 99999"),
            ("--cpu-bind mask:0xg", "not a hexadecimal mask"),
            ("--output xml", "not 'xml'"),
            ("--launcher fork -H a:2,a:1 -n 4 --nooversubscribe", "4 ranks would run on a, which has slots for 3"),
            ("--launcher fork --nolocal", "there is no other"),
            ("-outfile-pattern /proc/none/%r", "cannot write the job's output to /proc/none/0"),
        ):
            with self.subTest(flags):
                result = self.assert_fails((*flags.split(), "echo", "ran"), 1, rf"\Ampiexec: .*{message}.*\n\Z")
                self.assertEqual(result.stdout, "")
        self.assertEqual(self.lines("--with-ft", "no", "-membind", "none", "-n", 1, "echo", "ran"), ["ran"])

    def test_what_changes_nothing_but_might_have_is_remarked_on(self):
        for flags, remark in (
            ("--map-by slot:spam", r"'spam' in --map-by has no effect; did you mean span\?"),
            ("-genv I_MPI_PIN_DOMAIN 4:platform", "I_MPI_PIN_DOMAIN=4:platform has no effect"),
            ("--bind-to core true : --bind-to none", "--bind-to none holds for all the programs"),
        ):
            self.assert_fails(("-n", 1, *flags.split(), "true"), 0, rf"\Ampiexec: .*{remark}.*\n\Z")


class Hosts(InFolder):
    def hosts(self, flags, **env):
        """Each rank's host, as a letter."""
        hosts = {}
        for line in self.lines("--do-not-launch", *flags.split(), "touch", "ran", env=env):
            host, ranges = re.fullmatch(r"(\S+) runs touch as ranks? (.*)", line).groups()
            for ends in (one.split("-") for one in ranges.split(",")):
                hosts |= dict.fromkeys(range(int(ends[0]), int(ends[-1]) + 1), host)
        self.assertNotIn("ran", self.files())
        return "".join(host for _, host in sorted(hosts.items()))

    def test_mapping_and_numbering(self):
        (self.folder / "ranks").write_text("rank 1=+n2 slot=0\nrank 0=z slot=0\nrank 2=+n0 slot=0\n")
        cpus = len(os.sched_getaffinity(0))
        for flags, expected in (
            ("-H a:4,b:4 -n 5 --map-by node --rank-by slot", "aaabb"),
            ("-H a:4,b:4 -n 6 --rank-by node", "ababaa"),
            ("-H a:4,b:4,a:4 --map-by seq", "aba"),
            ("-H localhost:2,b:2 --nolocal", "bb"),
            ("-hosts-group n[1-2] -grr 2", "n1n1n2n2"),
            ("-H a,b --map-by ppr:2:hwthread", "aa" * cpus + "bb" * cpus),
            (f"-H a:1,b -n {1 + cpus} --nooversubscribe", "a" + "b" * cpus),
            ("-H a:99,b:99 --cpu-set 0 --map-by core:span -n 3", "aba"),
            ("-H a,b,a,c -rf ranks", "zca"),
            ("-H a,b,c --map-by rankfile:file=ranks -n 2", "zc"),
        ):
            self.assertEqual(self.hosts(flags), expected, flags)
        self.assert_fails(("-rf", "ranks", "true"), 1, r"names \+n2, but the hosts end at \+n0")
        self.assert_fails(("-rf", "ranks", "-n", 4, "true"), 1, "the rank file places only 3")

    def test_hosts_that_are_listed_once_for_each_slot_share_extra_ranks(self):
        self.assertEqual(self.hosts("-H a,a,b,b -n 6"), "aaabbb")

    def test_flags_before_a_later_program(self):
        show = ("-n", 1, "sh", "-c", "echo $PMI_RANK$A$B")
        lines = self.lines("-x", "A=a", *show, ":", "-x", "A=x", "-x", "B=y", *show, ":", *show)
        self.assertEqual(lines, ["0a", "1xy", "2a"])
        result = self.mpiexec(*show, ":", "--cpu-set", 0, *show)
        self.assertIn("--cpu-set 0 holds for all the programs", result.stderr)

    def test_a_variables_time_limit_may_be_lifted(self):
        self.assertEqual(self.lines("-n", 1, "echo", "ran", env={"MPIEXEC_TIMEOUT": "-1"}), ["ran"])
        spawning = ("--timeout", 60, "-n", 1, PROBE, "spawn", "system", "sleep 0.2; echo ran")
        self.assertEqual(self.lines(*spawning, env={"MPIEXEC_TIMEOUT": "1ms"}), ["ran"] * 3)

    def test_variables_stand_for_flags_and_yield_to_them(self):
        (self.folder / "hosts").write_text("a:2\nb:2\n")
        for name in ("HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE", "OMPI_MCA_orte_default_hostfile"):
            self.assertEqual(self.hosts("", **{name: "hosts"}), "aabb")
        env = {"PRTE_MCA_prte_default_hostfile": "hosts", "PRTE_MCA_rmaps_default_mapping_policy": "node"}
        self.assertEqual(self.hosts("", **env), "abab")
        self.assertEqual(self.hosts("--map-by slot", **env), "aabb")
        self.assertEqual(self.hosts("--mca rmaps_base_mapping_policy slot", **env), "aabb")
        self.assertEqual(self.hosts("-H c", **env), "c")
        self.assertEqual(self.hosts("-n 1", CHORUS_JOB_RANK="0", **env), os.uname().nodename)
        self.assertEqual(self.hosts("-f hosts -genv I_MPI_PERHOST 1"), "ab")
        self.assertEqual(self.hosts("-f hosts -N 1", OMPI_MCA_rmaps_base_mapping_policy="ppr:3:node"), "ab")
        self.assert_fails(("true",), 1, "HYDRA_BINDING is 'cores': .*did you mean core", env={"HYDRA_BINDING": "cores"})

    def test_the_command_for_ssh(self):
        script = self.folder / "login"
        script.write_text('#!/bin/sh\necho "$1 $2 $3" >called; exec sh -c "$4"\n')
        script.chmod(0o755)
        for flags, env in (
            (("--mca", "plm_rsh_agent", f"{script} : rsh", "--mca", "plm_rsh_args", "-p 22"), {}),
            (("-bootstrap", "ssh", "-bootstrap-exec", script, "-bootstrap-exec-args", "-p 22"), {}),
            ((), {"HYDRA_BOOTSTRAP": "slurm", "HYDRA_LAUNCHER_EXEC": str(script), "PRTE_MCA_plm_ssh_args": "-p 22"}),
        ):
            self.assertEqual(self.lines(*flags, "-H", "a", "echo", "ran", env=env), ["ran"])
            self.assertEqual(self.files()["called"], "-p 22 a\n")
            (self.folder / "called").unlink()

    def test_interfaces_are_chosen_for_tcp_unless_our_own_parameter_is_set(self):
        job = ("--set", "transport=tcp", "-n", 2, PROBE, "long")
        for flags in (
            ("-iface", "none0"),
            ("--mca", "btl_tcp_if_include", "none0"),
            ("--mca", "btl_tcp_if_exclude", "a,*"),
        ):
            self.assert_fails(("--set", "interfaces=lo", *flags, *job), 16, "TCP_INTERFACES=.* allows none of")
        self.lines(*job, env={"OMPI_MCA_btl_tcp_if_include": "none0", "CHORUS_INTERFACES": "lo"})
        self.lines(*job, env={"HYDRA_IFACE": "none0", "CHORUS_TCP_INTERFACES": "lo"})

    def test_the_universe_is_the_slots(self):
        for flags, env, size in (
            ("-H localhost:5,localhost:2", {}, 7),
            ("-H localhost:3,b:6 --launcher fork", {}, 9),
            ("-H localhost:1", {}, 2),
            ("-H localhost:5 -usize 3", {"MPIEXEC_UNIVERSE_SIZE": "4"}, 3),
            ("-H localhost:5 -usize SYSTEM", {}, 5),
            ("", {"MPIEXEC_UNIVERSE_SIZE": "40"}, 40),
        ):
            self.assertEqual(self.lines(*flags.split(), "-n", 1, PROBE, "universe", env=env), [str(size)], flags)

    def test_a_spawned_job_takes_the_free_slots_and_keeps_the_universe(self):
        job = ("--launcher", "fork", "-x", "CHORUS_INTERFACES=lo", "-H", "localhost:2,b:5", "-n", 1, PROBE, "spawn")
        show = "echo $CHORUS_JOB_RANK $CHORUS_JOB_LOCAL_SIZE $CHORUS_JOB_FREE_SLOTS"
        self.assertEqual(self.lines(*job, "system", show), ["0 1 b:3", "1 2 b:3", "2 2 b:3"])
        self.assertEqual(self.lines(*job, "universe"), ["7"] * 3)


class Output(InFolder):
    launch = (shell.MPIEXEC, "--launcher", "fork", "-hosts", "a,b")

    def test_open_mpis_files_are_copies(self):
        result = self.mpiexec("--output-filename", "logs/100%r", *BOTH_STREAMS)
        self.assertEqual(
            (sorted(result.stdout.split()), sorted(result.stderr.split())), (["out0", "out1"], ["err0", "err1"])
        )
        expected = {
            f"logs/100%r/1/rank.{rank}/std{kind}": f"{kind}{rank}\n" for rank in "01" for kind in ("out", "err")
        }
        self.assertEqual(self.files(), expected)

    def test_merged_streams_keep_their_order(self):
        script = "for i in 1 2 3; do echo $i; echo e$i >&2; done"
        self.assertEqual(self.lines("--output", "merge,file=Run:nocopy", "sh", "-c", script), [])
        self.assertEqual(self.files(), dict.fromkeys(("Run.1.0.out", "Run.1.1.out"), "1\ne1\n2\ne2\n3\ne3\n"))

    def test_hydras_files_replace_the_streams_and_older_files(self):
        (self.folder / "a.0").write_text("from the last run\n")
        flags = ("-outfile-pattern", "%h.%r", "-errfile-pattern", "errors", "-prepend-pattern", "%r%%%p ")
        self.assertEqual(self.lines(*flags, "sh", "-c", "[ $PMI_RANK = 0 ] || echo out; printf unfinished >&2"), [])
        files = self.files()
        self.assertEqual(sorted(files.pop("errors").split("\n")), ["0%0 unfinished", "1%1 unfinished"])
        self.assertEqual(files, {"a.0": "", "b.1": "1%1 out\n"})

    def test_more_files_than_stay_open(self):
        self.lines("-n", 70, "--output", "dir=d:nojobid:nocopy", *BOTH_STREAMS)
        expected = {f"d/rank.{rank:02}/std{kind}": f"{kind}{rank}\n" for rank in range(70) for kind in ("out", "err")}
        self.assertEqual(self.files(), expected)

    def test_a_full_disk_fails_the_job(self):
        self.assert_fails(("-outfile-pattern", "/dev/full", "echo"), 1, "output to /dev/full: No space left")

    def test_time_stamps(self):
        self.assertRegex(self.lines("--timestamp-output", "-n", 1, "echo", "x")[0], rf"^{DATE}<stdout>: x$")
        self.assertRegex(self.lines("--output=tag,timestamp", "-n", 1, "echo", "x")[0], rf"^{DATE}\[1,0\]<stdout>: x$")

    def test_all_exit_codes(self):
        script = f"{PROBE} quiet; exit $PMI_RANK"
        result = self.mpiexec("-print-all-exitcodes", "-x", "CHORUS_INTERFACES=lo", "-n", 3, "sh", "-c", script)
        self.assertRegex(result.stderr, r"mpiexec: exit codes: \[a\] 0,1 \[b\] 2\n\Z")
        self.assert_fails(("-print-all-exitcodes", "false", ":", "sleep", 100), 1, r"exit codes: \[a\] 1 \[b\] -\n")

    def test_the_map_and_the_allocation(self):
        said = self.mpiexec("--display-map", "--display-allocation", "-ppn", 2, "-n", 3, "true").stderr
        self.assertRegex(said, "a has 2 slots\n.*b has 2 slots\n.*a runs true as ranks 0-1\n.*b runs true as rank 2\n")
        self.assertRegex(said, r"rank 2 on b may use CPUs \d")


if __name__ == "__main__":
    unittest.main()
