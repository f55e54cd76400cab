// The places from which the program calls MPI, each looked up once. Any thread may ask.
#pragma once

#include <vector>

#include "engine/progress/call.hpp"
#include "tools/call_site.hpp"

namespace chorus::tools {

/// Lives as long as the process.
struct Site {
    CallSite where;
    std::string encoded;  ///< `where`, serialised.
    int index;            ///< They count from 0.
};

/// `call` is this thread's.
const Site& site_of(const Call& call);

inline const Site& current_site() { return site_of(*Call::current()); }

/// By index.
std::vector<CallSite> all_sites();

}  // namespace chorus::tools
