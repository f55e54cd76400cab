// Places in the user's program: found where it runs, and put into words wherever its files can be read.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <tuple>

namespace chorus {

struct CodePlace {
    std::string module;        ///< The path of an executable or library; empty if the place is not known.
    std::uint64_t offset = 0;  ///< An address in that file, within the call instruction.

    auto operator<=>(const CodePlace&) const = default;
    auto fields() { return std::tie(module, offset); }
};

CodePlace place_of(const void* return_address);

/// Where this thread's stack first leaves the MPI libraries. Unwinding takes a microsecond or more.
const void* return_address_of_caller();
inline CodePlace place_of_caller() { return place_of(return_address_of_caller()); }

/// "solve (solver.c:212)"; without debug information "solve (libsolver.so)"; without symbols "libsolver.so+0x1a2b".
/// Loads libdw the first time, and does without it if need be. The words are the program's: see printable().
std::string in_words(const CodePlace& place);

}  // namespace chorus
