// Call stacks as text.
#pragma once

#include "process/code_place.hpp"

namespace chorus {

using SourceFrames = std::vector<SourceFrame>;

/// The innermost first, with those of inlined functions. Left out are those in the C++ library's headers, and the
/// `main` that a compiler puts around a Fortran program.
SourceFrames frames_of(const CallStack& stack);

/// "solve (solver.c:212)"; without debug information "solve (libsolver.so)"; without symbols "libsolver.so+0x1a2b".
/// The words are the program's: see printable().
std::string in_words(const SourceFrame& frame);

/// The same for the innermost frame, or "an unknown place".
std::string in_words(const CallStack& stack);

// What follows is fit for a terminal. Each line begins with a newline and `indent`, to follow a heading. Recursion
// is folded, as is the middle of a long run of frames.

/// "at solve (solver.c:212)", and "from main (main.c:9)" for each caller. Nothing for an empty stack.
std::string stack_in_lines(const CallStack& stack, std::string_view indent);

/// Only the callers, for after a line that names the innermost frame.
std::string callers_in_lines(const CallStack& stack, std::string_view indent);

struct StackLeaf {
    CallStack stack;
    std::string text;  ///< Printable lines, which are to name the innermost frame: "rank 0: MPI_Recv at f (f.c:7)".
};

/// Each leaf's text under its callers. These come outermost first, and are written once for all leaves that share them:
///
///     in main (main.c:9)
///     in solve (solver.c:212)
///       ranks 0-6: MPI_Allreduce at norm (vector.c:31)
///       in exchange (halo.c:80)
///         rank 7: MPI_Recv at receive (halo.c:12)
///
/// Branches are in the order of their first leaves.
std::string tree_of(const std::vector<StackLeaf>& leaves, std::string_view indent);

}  // namespace chorus
