// What the records of --check, --profile and --trace have in common.
#pragma once

#include <string>
#include <tuple>

#include "process/code_place.hpp"

namespace chorus {

/// Lists those of "check", "profile" and "trace" that mpiexec asks for.
inline constexpr const char* watch_variable = "CHORUS_JOB_WATCH";

struct CallSite {
    std::string call;
    CodePlace place;
    auto fields() { return std::tie(call, place); }
};

}  // namespace chorus
