"""What `mpiexec --check` says about each kind of mistake, and that it says nothing about a correct program."""

import re
import unittest

import shell
from findings import TWO_MACHINES, FindingsTest

WORLD_DISAGREES = "error 1: the ranks of MPI_COMM_WORLD disagree on"


class OneMachine(FindingsTest):
    def test_correct_program(self):
        result = shell.mpiexec(*self.flags, "--check", "-n", 3, "./innocent")
        self.assertEqual((result.returncode, result.stderr), (0, "mpiexec: check: no errors, no warnings\n"))

    def test_order(self):
        headline = f"{WORLD_DISAGREES} which collective comes next"
        result = self.fails("order", headline, "ranks 0-1, 3: MPI_Bcast @bcast", "rank 2: MPI_Barrier @barrier")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.fails("skipped", headline, "rank 0: MPI_Bcast @lone bcast", "ranks 1-3: MPI_Finalize @finalize")
        self.assertIn("rank 0: MPI_Comm_dup @early dup\n", self.check("constructor").report)

    def test_root(self):
        headline = f"{WORLD_DISAGREES} the root"
        self.fails("root", headline, "ranks 0-2: MPI_Bcast with root 0 @root", "rank 3: MPI_Bcast with root 1 @root")
        parties = (f"ranks {root}, {root + 2}: MPI_Bcast_init with root {root} @bcast_init" for root in (0, 1))
        self.fails("persistent", headline, *parties)
        roots = enumerate(("MPI_ROOT", "MPI_PROC_NULL", 0, 1))
        parties = (f"rank {rank}: MPI_Bcast with root {root} @across" for rank, root in roots)
        self.fails("across", "error 1: the ranks of an intercommunicator disagree on the root", *parties)

    def test_operation(self):
        for mistake, call in (("operation", "MPI_Allreduce"), ("nonblocking", "MPI_Iallreduce")):
            parties = (f"ranks 0, 2-3: {call} with MPI_SUM @{mistake}", f"rank 1: {call} with MPI_MAX @{mistake}")
            self.fails(mistake, f"{WORLD_DISAGREES} the operation", *parties)

    def test_size(self):
        headline = f"{WORLD_DISAGREES} the size"
        self.fails(
            "length",
            headline,
            "rank 0: MPI_Bcast with 4 MPI_INT @length",
            "ranks 1-3: MPI_Bcast with 8 MPI_INT @length",
        )
        self.fails(
            "block",
            headline,
            "rank 2: MPI_Gatherv sends 1 MPI_INT to rank 0 @block",
            "rank 0: MPI_Gatherv expects 2 MPI_INT from rank 2 @block",
        )
        self.assertIn("rank 3: MPI_Reduce_scatter with the counts 2 0 1 1 @shares", self.check("shares").report)

    def test_neighbors_and_a_name_with_control_characters(self):
        self.fails(
            "neighbors",
            r"error 1: the ranks of 'ring\x0a\x1b[2J' disagree on the size",
            "rank 1: MPI_Neighbor_allgather sends 1 MPI_INT to rank 0 @neighbors",
            "rank 0: MPI_Neighbor_allgather expects 2 MPI_INT from rank 1 @neighbors",
        )

    def test_types_in_collectives_let_the_job_go_on(self):
        result = self.fails(
            "collective_types",
            f"{WORLD_DISAGREES} the types",
            "rank 0: MPI_Bcast with 4 MPI_INT @bcast types",
            "ranks 1-3: MPI_Bcast with 4 MPI_FLOAT @bcast types",
        )
        self.assertIn("rank 2: MPI_Alltoall expects 1 MPI_FLOAT from rank 0 @alltoall types", result.report)
        self.assertIn("check: 2 errors, no warnings", result.report)
        self.assertEqual((result.returncode, result.stdout), (1, "finished\n"))

    def test_types_in_messages(self):
        headline = "error 1: a message on MPI_COMM_WORLD is received as other types than it is sent"
        parties = (
            "rank 0: MPI_Send sends 4 MPI_INT to rank 1 with tag 7 @send ints",
            "rank 1: MPI_Recv expects 8 MPI_FLOAT @recv floats",
        )
        self.fails("types", headline, *parties, ranks=2)
        self.fails(
            "short_floats",
            headline,
            "rank 0: MPI_Send sends 4 MPIX_C_FLOAT16 to rank 1 with tag 0 @send binary16",
            "rank 1: MPI_Recv expects 4 MPIX_BFLOAT16 @recv bfloat16",
        )
        sent, expected = "1 MPI_INT, 1 MPI_DOUBLE, " * 2, "1 MPI_DOUBLE, 1 MPI_INT, " * 2
        self.fails(
            "swapped_members",
            headline,
            f"rank 0: MPI_Ssend sends {sent}... (36 bytes) to rank 1 with tag 0 @send pairs",
            f"rank 1: MPI_Mrecv expects {expected}... (36 bytes) @recv pairs",
        )
        self.fails(
            "too_long",
            "error 1: a message on MPI_COMM_WORLD is longer than its receive buffer",
            "rank 0: MPI_Send sends 8 MPI_INT to rank 1 with tag 0 @send 8",
            "rank 1: MPI_Recv expects 4 MPI_INT @recv 4",
        )

    def test_one_mistake_on_many_ranks_is_one_error(self):
        report = self.check("types").report
        self.assertRegex(
            report, r"check: error 1 also involves ranks (0-1|2-3)\nmpiexec: check: 1 error, no warnings\n$"
        )

    def test_send_buffering(self):
        party = "ranks 0-3: MPI_Send cannot send 4 MPI_INT until its receive is posted @send first"
        self.assertIn(
            "deadlock", self.fails("buffering", "error 1: the program depends on send buffering", party).report
        )
        self.assertEqual(shell.mpiexec(*self.flags, "-n", 2, "./mistakes", "buffering").stdout, "finished\n")

    def test_a_deadlock_that_is_only_possible_is_no_error(self):
        flags = ("--check", "--set", "possible_deadlock_after=500ms")
        result = shell.mpiexec(*self.flags, *flags, "-n", 2, "./mistakes", "patient")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("possible deadlock", result.stderr)

    def test_collective_that_must_not_wait(self):
        result = self.check("hasty_bcast", 2)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("each collective waits for all of its ranks", result.report)
        self.assertNotIn("send buffering", result.report)

    def test_changed_send_buffer(self):
        result = self.check("changed", 2)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(
            result.report,
            r"error 1: a send buffer is changed while its message is in flight\n"
            r"  (rank .): MPI_Isend starts to send 16 bytes @isend\n  \1: MPI_Wait .* @wait\n",
        )

    def test_overlapping_receives(self):
        self.fails(
            "overlap",
            "error 1: two pending receives overlap",
            "rank 1: MPI_Irecv is to fill 16 bytes @first irecv",
            "rank 1: MPI_Irecv is to fill 4 of the same bytes @second irecv",
        )

    def test_buffers_of_collectives(self):
        report = self.check("collective_buffers", 2).report
        self.assertRegex(
            report, r"overlap\n  rank 1: MPI_Iallreduce is to fill 8 bytes @summing\n.* 4 of .* @spreading\n"
        )
        self.assertRegex(report, r"in flight\n  rank 0: MPI_Iallreduce starts to send 8 bytes @summing\n.* @summed\n")

    def test_buffers_that_overlap_themselves(self) -> None:
        report = self.check("self_overlap", 2).report
        self.assertEqual(
            re.findall(
                r"overlaps itself\n  rank 1: (\w+) would write byte (.) of its receive buffer twice @(.*)", report
            ),
            [
                ("MPI_Recv", "0", "recv twice"),
                ("MPI_Bcast", "0", "bcast twice"),
                ("MPI_Gatherv", "4", "gather twice"),
                ("MPI_File_read", "0", "read twice"),
                ("MPI_Precv_init", "0", "precv twice"),
            ],
        )
        self.assertRegex(report, "twice\nmpiexec: check: 5 errors, no warnings\n$")

    def test_freed_receive(self) -> None:
        result = self.check("freed_receive")
        self.assert_finding(
            result,
            "warning: receives are freed while they are active",
            "ranks 0-3: MPI_Irecv is to fill 16 bytes @irecv to free",
            "ranks 0-3: MPI_Request_free frees it, so no call can tell when they have come @free",
        )
        self.assertEqual(result.returncode, 0)

    def test_stacks_are_merged_into_a_tree(self) -> None:
        self.assertEqual(
            re.sub(r" \(\w+\.c:\d+\)", "", self.check("store", 2).stderr).splitlines()[1:7],
            [
                "  in main",
                "    rank 1: MPI_Get reads bytes 0 to 7 of rank 0",
                "      at store",
                "    in store",
                "      rank 0: MPI_Win_fence ends the epoch, and finds other values there",
                "        at close_fence",
            ],
        )

    def test_leftovers_are_warnings(self):
        result = self.check("leaks")
        for headline, party in {
            "communicators are never freed": "ranks 0-3: MPI_Comm_dup makes 1 of them @dup",
            "datatypes are never freed": "ranks 0-3: MPI_Type_contiguous makes 3 of them @contiguous",
            "requests are never completed": "rank 3: MPI_Irecv makes 1 of them @irecv",
            "requests are never freed": "rank 2: MPI_Send_init makes 1 of them @send_init",
            "messages are never received": "rank 0: MPI_Send sends 2 MPI_INT to rank 1 with tag 9 @stray send",
        }.items():
            self.assert_finding(result, f"warning: {headline}", party)
        self.assertIn("check: no errors, 5 warnings", result.report)
        self.assertEqual(result.returncode, 0)

    def test_accept_and_connect_in_one_group(self):
        result = self.check("accept_and_connect")
        headline = (
            "the ranks of a communicator of 2 ranks disagree on whether to accept or connect, so the root decides"
        )
        self.assert_finding(
            result, f"warning: {headline}", "rank 0: MPI_Comm_accept @accept", "rank 1: MPI_Comm_connect @connect"
        )
        self.assertEqual(result.returncode, 0)

    def test_a_nested_job_is_not_checked(self):
        result = shell.mpiexec(*self.flags, "--check", "-n", 1, shell.MPIEXEC, "-n", 2, "./mistakes", "buffering")
        self.assertEqual((result.returncode, result.stdout), (0, "finished\n"))


class TwoMachines(OneMachine):
    flags = TWO_MACHINES


if __name__ == "__main__":
    unittest.main()
