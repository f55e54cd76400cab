"""What `mpiexec --check` says about mistakes in one-sided communication."""

import unittest

import shell
from findings import TWO_MACHINES, FindingsTest

CHANGED = "the buffer of a one-sided access is changed before the access is complete"
FOUND_CHANGED = "completes the access, and finds them changed"
SHARED = "a one-sided access shares its buffer with another pending transfer"
CONFLICT = "one-sided accesses to the same bytes conflict, with nothing to order them"
UNFENCED = "a one-sided access is never completed by a fence"
FREED = "warning: a window's memory is freed before the window"


class WindowTest(FindingsTest):
    def only_error(self, mistake: str, headline: str, *parties: str, ranks: int = 2) -> None:
        result = self.fails(mistake, f"error 1: {headline}", *parties, ranks=ranks)
        self.assertIn("check: 1 error, no warnings\n", result.report)
        self.assertEqual(result.stdout, "finished\n")


class Accesses(WindowTest):
    def test_changed_buffers(self) -> None:
        for mistake, access, completion in (
            ("changed_origin", "MPI_Put is to read 16 bytes @put values", "MPI_Win_fence {} @closing fence"),
            ("reused_origin", "MPI_Put is to read 4 bytes @put counter", "MPI_Win_fence {} @closing fence"),
            ("unmapped_origin", "MPI_Put is to read 131072 bytes @put pages", "MPI_Win_fence {} @closing fence"),
            ("changed_result", "MPI_Rget is to fill 16 bytes @rget", "MPI_Wait {} @wait for rget"),
            ("flushed_another", "MPI_Compare_and_swap is to read 4 bytes @swap", "MPI_Win_unlock_all {} @unlock_all"),
        ):
            self.only_error(mistake, CHANGED, f"rank 0: {access}", f"rank 0: {completion.format(FOUND_CHANGED)}")

    def test_shared_buffers(self) -> None:
        second = "rank 0: MPI_Get is to fill 4 of the same bytes @get 2"
        self.only_error("shared_results", SHARED, "rank 0: MPI_Get is to fill 16 bytes @get 4", second)
        second = "rank 0: MPI_Send is to read 4 of the same bytes @send result"
        self.only_error("early_send", SHARED, "rank 0: MPI_Get is to fill 16 bytes @get to send", second)
        second = "rank 0: MPI_Bcast is to read 4 of the same bytes @broadcast result"
        self.only_error("early_broadcast", SHARED, "rank 0: MPI_Get is to fill 16 bytes @get to broadcast", second)

    def test_conflicts_in_each_kind_of_epoch(self) -> None:
        self.only_error(
            "two_puts",
            CONFLICT,
            "rank 1: MPI_Put writes bytes 0 to 15 of rank 0 @put 0-3",
            "rank 2: MPI_Put writes bytes 12 to 19 of rank 0 @put 3-4",
            ranks=3,
        )
        self.only_error(
            "get_without_flush",
            CONFLICT,
            "rank 0: MPI_Put writes bytes 8 to 11 of rank 1 @put first",
            "rank 0: MPI_Get reads bytes 8 to 11 of rank 1 @get next",
        )
        self.only_error(
            "long_epoch",
            CONFLICT,
            "rank 1: MPI_Put writes bytes 15992 to 15995 of rank 0 @many puts",
            "rank 2: MPI_Accumulate updates bytes 15992 to 15995 of rank 0 as MPI_INT, with MPI_SUM @one sum",
            ranks=3,
        )

    def test_store_at_the_target(self) -> None:
        self.only_error(
            "store",
            "window memory is changed during a one-sided access to it",
            "rank 1: MPI_Get reads bytes 0 to 7 of rank 0 @get before store",
            "rank 0: MPI_Win_fence ends the epoch, and finds other values there @closing fence",
        )

    def test_assertions(self) -> None:
        result = self.check("fence_assertions", 2)
        for lines in (
            "the assertion MPI_MODE_NOPRECEDE does not hold\n"
            "  rank 0: MPI_Put is still pending @forbidden put\n"
            "  rank 0: MPI_Win_fence asserts that it completes no access @noprecede\n",
            "the ranks of a window disagree on MPI_MODE_NOPRECEDE or MPI_MODE_NOSUCCEED\n"
            "  rank 0: MPI_Win_fence with MPI_MODE_NOPRECEDE @noprecede\n"
            "  rank 1: MPI_Win_fence with neither @noprecede\n",
            "the assertion MPI_MODE_NOPUT does not hold\n"
            "  rank 1: MPI_Win_fence asserts that nothing will be written @noput\n"
            "  rank 0: MPI_Put writes bytes 0 to 3 of rank 1 @forbidden put\n",
            "check: 3 errors, no warnings",
        ):
            self.assertIn(lines, result.report)
        self.only_error(
            "lone_nocheck",
            "the assertion MPI_MODE_NOCHECK does not hold",
            "rank 0: MPI_Win_post matches, and does not give it @post",
            "rank 1: MPI_Win_start gives it @start",
        )


class TwoMachines(Accesses):
    flags = TWO_MACHINES


class Others(WindowTest):
    def test_the_same_values_are_a_warning(self) -> None:
        result = self.check("same_puts")
        headline = "warning: one-sided accesses put the same values into the same bytes with nothing to order them"
        self.assert_finding(result, headline, "ranks 1-3: MPI_Put writes bytes 0 to 3 of rank 0 @same put")
        self.assertEqual(result.returncode, 0)

    def test_accumulates(self) -> None:
        first = "rank 1: MPI_Accumulate updates bytes 0 to 7 of rank 0 as MPI_INT, with MPI_SUM @sum ints"
        result = self.fails(
            "accumulates",
            "error 1: concurrent accumulates into the same bytes disagree on the elements there",
            first,
            "rank 2: MPI_Accumulate updates bytes 0 to 3 of rank 0 as MPI_FLOAT, with MPI_SUM @sum floats",
        )
        self.assert_finding(
            result,
            "warning: ranks accumulate into the same bytes with different operations in one epoch",
            first,
            "rank 3: MPI_Accumulate updates bytes 4 to 7 of rank 0 as MPI_INT, with MPI_MAX @max ints",
        )

    def test_types(self) -> None:
        result = self.fails(
            "access_types",
            "error 1: the two ends of a one-sided access have different types",
            "rank 0: MPI_Put has 2 MPI_INT at the origin, and 2 MPI_FLOAT at the target @put floats",
            ranks=2,
        )
        self.assertIn("MPI_Put would write byte 0 of its target buffer twice @put twice\n", result.report)
        self.assertIn("MPI_Get would write byte 0 of its origin buffer twice @get twice\n", result.report)
        self.assertIn("check: 3 errors, no warnings", result.report)

    def test_epochs(self) -> None:
        last = "rank 0: MPI_Win_free frees the window @free unfenced"
        self.only_error("no_closing_fence", UNFENCED, "rank 0: MPI_Put follows a fence @unfenced put", last)
        last = "rank 0: MPI_Win_lock opens another kind of epoch @lock"
        self.only_error("lock_in_fence", UNFENCED, "rank 0: MPI_Put follows a fence @put before lock", last)
        self.fails(
            "missing_fence",
            "error 1: the ranks of a window disagree on which collective comes next",
            "rank 0: MPI_Win_fence @lone fence",
            "ranks 1-3: MPI_Win_free @free early",
        )
        headline = "error 1: an epoch is still open when MPI ends"
        self.fails("left_open", headline, "rank 0: MPI_Win_lock_all opens it @lock_all", ranks=1)

    def test_no_locks(self) -> None:
        self.only_error(
            "no_locks",
            "the assertion no_locks does not hold",
            "rank 0: MPI_Win_set_info gives that hint, as all ranks do @no_locks",
            "rank 0: MPI_Win_lock locks the window @forbidden lock",
        )

    def test_freed_memory(self) -> None:
        cases = [
            ("freed_memory", "32 bytes @create in block", "MPI_Free_mem frees their memory @free_mem"),
            ("unmapped_memory", "131072 bytes @create on pages", "MPI_Win_free finds them gone @free unmapped"),
        ]
        if "address" not in shell.SANITIZE:  # That may keep variables off the stack.
            found = "MPI_Win_free finds that they were variables of a function that has returned @free returned"
            cases.append(("returned", "256 bytes @create on stack", found))
        for mistake, exposed, end in cases:
            result = self.check(mistake, 1)
            self.assert_finding(result, FREED, f"rank 0: MPI_Win_create exposes {exposed}", f"rank 0: {end}")
            self.assertIn("check: no errors, 1 warning\n", result.report)

    def test_missing_memory(self) -> None:
        self.fails(
            "used_after_free",
            "error 1: a window is used after its memory is freed",
            "rank 0: MPI_Win_create exposes 64 bytes @create in window",
            "rank 0: MPI_Win_free frees their memory @free owner",
            ranks=1,
        )
        party = "rank 0: MPI_Win_create exposes 64 bytes @create on nothing"
        self.only_error("no_memory", "a window is given memory that does not exist", party, ranks=1)

    def test_overlaps(self) -> None:
        result = self.fails(
            "overlapping_windows",
            "error 1: memory is attached to a window twice",
            "rank 0: MPI_Win_attach exposes 32 bytes @attach",
            "rank 0: MPI_Win_attach exposes 4 of the same bytes @attach again",
            ranks=1,
        )
        self.assert_finding(
            result,
            "warning: windows overlap in part",
            "rank 0: MPI_Win_create exposes 32 bytes @first window",
            "rank 0: MPI_Win_create exposes 8 of the same bytes @second window",
        )


if __name__ == "__main__":
    unittest.main()
