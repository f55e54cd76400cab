// What the records of --check, --profile and --trace have in common.
#pragma once

#include <string>
#include <tuple>

#include "process/stack_words.hpp"

namespace chorus {

/// Lists those of "check", "profile" and "trace" that mpiexec asks for.
inline constexpr const char* watch_variable = "CHORUS_JOB_WATCH";

struct CallSite {
    std::string call;
    CallStack stack;
    auto fields() { return std::tie(call, stack); }
};

}  // namespace chorus
