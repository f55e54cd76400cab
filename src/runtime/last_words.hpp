// Why a rank ends the job. Our mpiexec gets this as a report, so that it can put the first cause first.
#pragma once

#include <string>
#include <tuple>

#include "base/printable.hpp"
#include "base/text.hpp"
#include "process/stack_words.hpp"

namespace chorus {

struct LastWords {
    std::string why;
    CallStack stack;  ///< Of the call that has failed, if there is one.
    bool cut_off = false;

    auto fields() { return std::tie(why, stack, cut_off); }

    [[nodiscard]] std::string spelled() const { return printable(why) + stack_in_lines(stack, "  "); }
};

}  // namespace chorus
