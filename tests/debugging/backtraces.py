"""What is said of a rank that crashes, and what stays as it would be without that."""

import resource
import shutil
import signal
import struct
import unittest
from pathlib import Path

import shell
from stuck_jobs import HOSTS, Job, StuckTest, line

SOURCE = Path(__file__).with_name("crashing.c")
CRASHING = Path("crashing").resolve()
KILLED = 128 + signal.SIGSEGV

FORTRAN = """program crash
  use mpi
  integer :: error
  call MPI_Init(error)
  call descend(1)
contains
  recursive subroutine descend(depth)
    integer, intent(in) :: depth
    integer, pointer :: nowhere => null()
    if (command_argument_count() == 0) nowhere = depth
    if (depth > 0) call descend(depth + 1)
  end subroutine
end program
"""


def at(function: str, comment: str) -> str:
    return f"{function} ({line(comment, SOURCE)})"


NULL_POINTER = f"  at {at('null_pointer', 'null pointer')}\n"
FROM_MAIN = f"  from {at('main', 'commit')}\n"


class CrashTest(StuckTest):
    def setUp(self) -> None:
        super().setUp()
        for limit, value in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_STACK, 4 << 20)):
            self.set_limit(limit, value)

    def set_limit(self, limit: int, value: int) -> None:
        before = resource.getrlimit(limit)
        resource.setrlimit(limit, (value, before[1]))
        self.addCleanup(resource.setrlimit, limit, before)

    def crash(self, *words: str, flags: tuple[str, ...] = ()) -> Job:
        return Job(self, (shell.MPIEXEC, *flags, "-n", 2, CRASHING, *words))


@unittest.skipIf(shell.SANITIZE, "a sanitizer reports these faults itself")
class Backtraces(CrashTest):
    def test_the_whole_report_from_another_host(self) -> None:
        self.assertEqual(
            self.crash("null_pointer", flags=HOSTS).ends_with(KILLED),
            "mpiexec: rank 1 on node2 was killed by SIGSEGV (Segmentation fault)\n"
            f"  nothing is mapped at address 0x8\n{NULL_POINTER}{FROM_MAIN}",
        )

    def test_each_kind_of_fault(self) -> None:
        for fault, killer, *parts in (
            ("read_only", signal.SIGSEGV, f"is protected against this access\n  at {at('read_only', 'read only')}"),
            ("null_call", signal.SIGSEGV, f"address 0x0\n  at {at('null_call', 'null call')}\n{FROM_MAIN}"),
            ("overflow", signal.SIGSEGV, "its stack has overflowed", at("recurse", "recursion"), " times\n  from ..."),
            ("bad_buffer", signal.SIGSEGV, f"  inside MPI_Sendrecv\n  at {at('bad_buffer', 'buffer')}\n{FROM_MAIN}"),
            ("in_thread", signal.SIGSEGV, f"{NULL_POINTER}  from {at('fault_in_thread', 'thread')}\n"),
            ("double_free", signal.SIGABRT, f"  at {at('double_free', 'double free')}\n{FROM_MAIN}"),
            ("smashed_stack", signal.SIGSEGV, f"  at {at('smashed_stack', 'smashed')}\n"),
            ("sent", signal.SIGBUS, f"(Bus error)\n  at {at('sent', 'sent')}\n{FROM_MAIN}"),
            ("sent_twice", signal.SIGABRT, f"  at {at('sent_twice', 'twice')}\n{FROM_MAIN}"),
        ):
            with self.subTest(fault):
                self.assert_holds(self.crash(fault).ends_with(128 + killer), *parts)

    def test_behind_a_script_and_without_mpiexec(self) -> None:
        wrapped = Job(self, (shell.MPIEXEC, "-n", 1, "sh", "-c", f"{CRASHING} null_pointer; exit 3"))
        self.assert_holds(wrapped.ends_with(3), "MPI_Finalize, after SIGSEGV (Segmentation fault)\n", NULL_POINTER)
        self.assertEqual(
            Job(self, (CRASHING, "null_pointer")).ends_with(-signal.SIGSEGV),
            "chorus: rank 0: crashed: Segmentation fault\n"
            f"  nothing is mapped at address 0x8\n{NULL_POINTER}{FROM_MAIN}",
        )

    def test_it_can_be_turned_off(self) -> None:
        errors = self.crash("null_pointer", flags=("--set", "backtrace=0")).ends_with(KILLED)
        self.assertRegex(errors, r"\Ampiexec: rank 1 on \S+ was killed by SIGSEGV \(Segmentation fault\)\n\Z")

    def test_a_handler_of_the_program_may_recover(self) -> None:
        for handler in ("early", "late"):
            job = self.crash("null_pointer", handler)
            job.read_until(job.process.stdout, "recovered\n")
            self.assertEqual(job.ends_with(0), "")

    def test_a_handler_that_passes_the_signal_on_runs_once_and_to_its_end(self) -> None:
        for handler in ("chain", "old_chain"):
            result = shell.mpiexec("-n", 2, CRASHING, "null_pointer", handler)
            self.assertEqual((result.returncode, result.stdout), (KILLED, "before\nafter\n"))
            self.assertIn(NULL_POINTER + FROM_MAIN, result.stderr)

    def test_the_core_file_has_the_fault_itself(self) -> None:
        if not Path("/proc/sys/kernel/core_pattern").read_text().startswith("core"):
            self.skipTest("needs core files in the working directory")
        if resource.getrlimit(resource.RLIMIT_CORE)[1] != resource.RLIM_INFINITY:
            self.skipTest("core files are limited")
        self.set_limit(resource.RLIMIT_CORE, 1 << 20)  # The notes come first.
        shell.mpiexec("-n", 1, CRASHING, "null_pointer", cwd=self.gate.parent)
        (core,) = self.gate.parent.glob("core*")
        signal_information = core.read_bytes().partition(b"IGISCORE\0\0\0\0")[2]
        not_mapped = 1
        self.assertEqual(struct.unpack_from("iiiP", signal_information), (signal.SIGSEGV, 0, not_mapped, 8))

    def test_gfortran_has_its_say_too(self) -> None:
        if not (shutil.which("gfortran") and any(shell.PREFIX.glob("lib/libmpifort_abi.so*"))):
            self.skipTest("needs Fortran")
        source, program = self.gate.with_name("crash.f90"), self.gate.with_name("crash")
        source.write_text(FORTRAN)
        shell.output_of(shell.PREFIX / "bin/mpifort", "-g", source, "-o", program)
        errors = Job(self, (shell.MPIEXEC, "-n", 1, program)).ends_with(KILLED)
        self.assertIn("Program received signal SIGSEGV", errors)
        self.assertTrue(errors.endswith("  at descend (crash.f90:10)\n  from crash (crash.f90:5)\n"), errors)
        overflow = Job(self, (shell.MPIEXEC, "-n", 1, program, "deep")).ends_with(KILLED)
        self.assert_holds(overflow, "its stack has overflowed", "descend (crash.f90:11)")


@unittest.skipUnless("address" in shell.SANITIZE, "needs ASan")
class Sanitizers(CrashTest):
    def test_their_report_is_the_only_one(self) -> None:
        errors = shell.mpiexec("-n", 2, CRASHING, "read_only").stderr
        self.assertIn("AddressSanitizer: SEGV", errors)
        self.assertNotIn("is protected against", errors)


if __name__ == "__main__":
    unittest.main()
