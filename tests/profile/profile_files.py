"""The numbers that `mpiexec --profile` and `--trace` write, and what happens when they cannot."""

import collections
import itertools
import json
import shutil
import unittest

import shell
from reports import HOSTILE_NAME, HOSTILE_NAME_SHOWN, HOSTILE_PLACE, data_in, run_job

Totals = collections.namedtuple("Totals", "rank calls time waiting longest bytes")


def totals(profile, call):
    """By rank, for a function that the program calls from one place."""
    (site,) = (site for site in profile["sites"] if site["call"] == call)
    return {entry[0]: Totals(*entry) for entry in site["ranks"]}


def names_on(profile, path):
    """From the outermost function on."""
    callers = names_on(profile, profile["paths"][path["caller"]]) if path["caller"] >= 0 else ()
    return (*callers, path["function"])


class Files(unittest.TestCase):
    def setUp(self):
        folder = shell.scratch_folder(self.addCleanup)
        self.page, self.trace = folder / "report.html", folder / "trace.json"


class OneMachine(Files):
    flags = ()

    def record(self, *arguments):
        self.summary = run_job(*self.flags, "--profile", self.page, "--trace", self.trace, *arguments)
        trace = json.loads(self.trace.read_text())
        return data_in(self.page), trace, [event for event in trace["traceEvents"] if event["ph"] == "X"]

    def test_counts(self):
        profile, _, _ = self.record("-n", 4, "./profiled", "ring", HOSTILE_NAME)
        self.assertEqual((profile["format"], profile["version"], profile["size"]), ("chorus-profile", 1, 4))
        self.assertEqual(
            profile["ranks"][2]["traffic"], [[0, 0, 0, 4, 0, 0], [1, 1, 8, 0, 0, 0], [3, 3, 3000, 0, 0, 0]]
        )
        self.assertEqual({bits: n for bits, n in enumerate(profile["message_sizes"]) if n}, {4: 4, 10: 12})
        self.assertEqual({bits: n for bits, n in enumerate(profile["collective_sizes"]) if n}, {3: 4, 4: 4})
        self.assertEqual([(own.calls, own.bytes) for own in totals(profile, "MPI_Sendrecv").values()], [(3, 3000)] * 4)
        self.assertEqual(totals(profile, "MPI_Start")[0].bytes, 8)
        self.assertIn(HOSTILE_PLACE, [site["place"] for site in profile["sites"]])
        uses = [(use["operation"], use["comm"], use["calls"], use["most"]) for use in profile["algorithms"]]
        self.assertEqual(uses, [("allreduce", HOSTILE_NAME_SHOWN, 1, 8), ("gather", HOSTILE_NAME_SHOWN, 1, 4)])
        self.assertRegex(
            self.summary, r"^mpiexec: profile: 4 ranks ran for .* in MPI, .*\n( +[\d.]+% MPI_\w+ at .*\n){3}"
        )

    def test_a_scripts_programs_are_added_up(self):
        profile, _, events = self.record("-n", 3, "sh", "-c", "./profiled ring && ./profiled ring")
        self.assertEqual([own.calls for own in totals(profile, "MPI_Sendrecv").values()], [6] * 3)
        self.assertEqual(sum(event["name"] == "MPI_Finalize" for event in events), 6)

    def test_a_program_that_starts_mpi_again_is_counted_once(self):
        profile, _, _ = self.record("-n", 3, "./profiled", "again")
        self.assertEqual(profile["ranks"][1]["traffic"], [[0, 2, 16, 8, 0, 0], [2, 6, 6000, 0, 0, 0]])
        self.assertEqual([totals(profile, call)[1].calls for call in ("MPI_Sendrecv", "MPI_Comm_dup")], [6, 1])
        self.assertEqual(sum(profile["message_sizes"]), 3 * 8)
        self.assertEqual(sum(use["calls"] for use in profile["algorithms"]), 4)

    def test_the_algorithm_is_the_one_that_ran(self):
        profile, _, _ = self.record("--set", "coll_allreduce=ring", "-n", 2, "./profiled", "ring")
        self.assertEqual(profile["algorithms"][0]["algorithm"], "ring")

    def test_one_sided(self):
        profile, _, _ = self.record("--check", "-n", 2, "./profiled", "window")
        self.assertEqual([rank["traffic"] for rank in profile["ranks"]], [[[1, 0, 0, 0, 10, 30]], []])

    def test_waiting(self):
        profile, _, events = self.record("-n", 2, "./profiled", "late")
        blocked, polled = totals(profile, "MPI_Sendrecv")[1], totals(profile, "MPI_Test")[1]
        self.assertGreaterEqual(blocked.time, 500e6)
        self.assertTrue(0 < blocked.waiting < blocked.time)
        self.assertEqual(totals(profile, "MPI_Comm_free")[1].waiting, 0)
        polls = [event["args"].get("calls", 1) for event in events if event["name"] == "MPI_Test"]
        self.assertEqual(sum(polls), polled.calls)
        self.assertEqual(polled.waiting > 0, polled.calls > 1)

    def test_timeline(self):
        _, trace, events = self.record("-n", 2, "./profiled", "ring", HOSTILE_NAME)
        self.assertEqual((trace["otherData"]["format"], trace["otherData"]["version"]), ("chorus-trace", 1))
        own = [event for event in events if event["pid"] == 2]
        calls = "Comm_rank Comm_size Comm_dup Comm_set_name Sendrecv Sendrecv Sendrecv Send_init Start Recv Wait"
        calls += " Request_free Gather Allreduce Comm_free Finalize"
        self.assertEqual([event["name"] for event in own], [f"MPI_{call}" for call in calls.split()])
        for earlier, later in itertools.pairwise(own):
            self.assertLessEqual(round(earlier["ts"] + earlier["dur"], 3), later["ts"])
        self.assertLessEqual({"comm": HOSTILE_NAME_SHOWN, "to": 0, "bytes": 1000}.items(), own[4]["args"].items())
        self.assertEqual(own[-3]["args"]["at"], HOSTILE_PLACE)
        # The ranks are on one time axis: all have entered the allreduce before this one has finalized.
        allreduces = [event for event in events if event["name"] == "MPI_Allreduce"]
        self.assertLess(max(event["ts"] for event in allreduces), own[-1]["ts"] + own[-1]["dur"])

    def test_threads_and_the_bound_on_events(self):
        profile, trace, events = self.record("--set", "trace_events=1000", "-n", 2, "./profiled", "threads")
        calls = sum(entry[1] for site in profile["sites"] for entry in site["ranks"])
        self.assertEqual(calls, 2 * (10000 + 5))
        self.assertLessEqual(len(events), 1000)
        self.assertEqual(len(events) + trace["otherData"]["calls_left_out"], calls)
        self.assertGreater(min(event["dur"] for event in events), 0)
        self.assertIn("trace: left out", self.summary)
        _, _, events = self.record("-n", 1, "./profiled", "threads")
        self.assertEqual(sorted(collections.Counter(event["tid"] for event in events).values()), [5000, 5005])

    def test_time_by_call_path(self):
        profile, _, _ = self.record("-n", 2, "./profiled", "steps")
        paths = [(names_on(profile, path), path) for path in profile["paths"]]
        self.assertEqual(
            sorted((names, path["total"][0]) for names, path in paths if names[-1] == "MPI_Barrier"),
            [
                (("main", "steps", "assemble", "wrapper", "MPI_Barrier"), 6),
                (("main", "steps", "solve", "wrapper", "MPI_Barrier"), 2),
                (("main", "steps", "solve", "wrapper", "MPI_Barrier"), 6),
            ],
        )
        (steps,) = (path for names, path in paths if names == ("main", "steps"))
        self.assertEqual([Totals(*entry) for entry in steps["ranks"]], list(totals(profile, "MPI_Barrier").values()))
        self.assertRegex(steps["called_at"], r"^profiled.c:\d+$")

    def test_a_job_that_a_deadlock_ends(self):
        result = shell.mpiexec(
            *self.flags, "--profile", self.page, "--trace", self.trace, "-n", 2, "./profiled", "deadlock"
        )
        self.assertEqual(result.returncode, 123, result.stderr)
        profile = data_in(self.page)
        self.assertEqual([rank["finalized"] for rank in profile["ranks"]], [False, False])
        self.assertEqual([own.calls for own in totals(profile, "MPI_Sendrecv").values()], [3, 3])
        self.assertEqual(
            [(own.calls, own.waiting > 0) for own in totals(profile, "MPI_Probe").values()], [(1, True)] * 2
        )
        self.assertEqual(
            [event["name"] for event in json.loads(self.trace.read_text())["traceEvents"]].count("MPI_Probe"), 2
        )

    def test_a_job_that_its_time_limit_ends(self):
        """Ranks may not have started by any limit, so the limit is raised until they have."""
        for limit in ("500ms", "3s", "30s"):
            result = shell.mpiexec(
                *self.flags, "--profile", self.page, "--timeout", limit, "-n", 2, "./profiled", "endless"
            )
            self.assertEqual(result.returncode, 124, result.stderr)
            if "MPI_Probe" in result.stderr:
                break
        profile = data_in(self.page)
        self.assertEqual([own.calls for own in totals(profile, "MPI_Sendrecv").values()], [3, 3])
        self.assertEqual(list(totals(profile, "MPI_Probe")), [1])

    @unittest.skipIf("thread" in shell.SANITIZE, "TSan's own thread never ends")
    def test_a_program_whose_main_thread_leaves_by_pthread_exit_ends(self):
        profile, _, _ = self.record("-n", 2, "./profiled", "pthread_exit")
        self.assertEqual([own.calls for own in totals(profile, "MPI_Sendrecv").values()], [3, 3])

    def test_together_with_the_check(self):
        profile, _, _ = self.record("--check", "-n", 2, "./profiled", "ring")
        self.assertEqual([use["calls"] for use in profile["algorithms"]], [1, 1])
        self.assertIn("check: no errors, no warnings", self.summary)


class TwoMachines(OneMachine):
    flags = ("--launcher", "fork", "-hosts", "node1,node2", "-x", "CHORUS_INTERFACES=lo")


class ChainOfAgents(OneMachine):
    """Each agent adds its ranks' profiles to the sum from the one below it."""

    flags = ("--launcher", "fork", "-hosts", "a,b,c", "--set", "launch_fanout=1", "-x", "CHORUS_INTERFACES=lo")


class Trouble(Files):
    def refuses(self, words, *flags):
        result = shell.mpiexec(*flags, "-n", 1, "echo", "ran")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn(words, result.stderr)

    def test_bad_names_are_refused_before_the_job_starts(self):
        self.refuses("No such file or directory", "--profile", self.page / "below")
        self.refuses("--trace needs the name of a file to write, not '-n'", "--trace")
        self.refuses("both name", "--profile", self.page, "--trace", self.page)
        self.assertFalse(self.page.exists())
        program = shutil.copy("profiled", self.page.parent)
        self.refuses("would overwrite the program", "--profile", program)

    def test_more_call_paths_than_are_kept_apart(self):
        run_job("--profile", self.page, "-n", 1, "./profiled", "many_paths")
        profile = data_in(self.page)
        roots = {path["function"]: path["total"][0] for path in profile["paths"] if path["caller"] < 0}
        self.assertEqual((sorted(roots), sum(roots.values())), (["...", "main"], 2**14 + 5))
        self.assertEqual(len(profile["paths"]), 5000)

    def test_a_job_that_fails_leaves_the_last_report_alone(self):
        self.page.write_text("the last report")
        result = shell.mpiexec("--profile", self.page, "--trace", self.trace, "-n", 2, "./profiled", "abort")
        self.assertEqual(result.returncode, 3)
        self.assertIn(f"profile: no rank finalized, so {self.page} is not written", result.stderr)
        self.assertEqual(self.page.read_text(), "the last report")
        self.assertFalse(self.trace.exists())

    def test_a_full_disk_fails_the_job_and_spares_the_other_file(self):
        result = shell.mpiexec("--profile", "/dev/full", "--trace", self.trace, "-n", 2, "./profiled", "ring")
        self.assertEqual(result.returncode, 1)
        self.assertIn("cannot write /dev/full: No space left on device", result.stderr)
        self.assertIn("traceEvents", json.loads(self.trace.read_text()))


if __name__ == "__main__":
    unittest.main()
