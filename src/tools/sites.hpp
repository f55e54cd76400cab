// The call stacks from which the program calls MPI, each looked up once. Any thread may ask.
#pragma once

#include <vector>

#include "engine/progress/call.hpp"
#include "tools/call_site.hpp"

namespace chorus::tools {

/// Lives as long as the process.
struct Site {
    CallSite where;
    std::string encoded;  ///< `where`, serialised, with as much of the stack as fits in 8 KiB.
    int index;            ///< They count from 0.
};

/// Past so many, a new stack is known only by its innermost place.
inline constexpr std::size_t most_sites = 10'000;

/// `call` is this thread's.
const Site& site_of(const Call& call);

inline const Site& current_site() { return site_of(*Call::current()); }

/// By index.
std::vector<CallSite> all_sites();

}  // namespace chorus::tools
