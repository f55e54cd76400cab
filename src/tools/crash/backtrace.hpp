// The backtrace of a rank that crashes.
//
// The handler takes a signal only where that was going to kill the process: where it has the default action, or
// gfortran's handler. It records the stack, puts back what was there and lets the signal come again, so the exit status
// and the core file are as they would have been. A handler that the program installs later replaces it, and may call
// it in place of the default action.
#pragma once

namespace chorus::tools {

/// Unless CHORUS_BACKTRACE is off. The calling thread gets a stack for signals, if it has none, so that an overflow of
/// its own can be reported.
void catch_crashes();

}  // namespace chorus::tools
