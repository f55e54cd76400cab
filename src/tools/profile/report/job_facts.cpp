#include "tools/profile/report/job_facts.hpp"

#include "base/text.hpp"

namespace chorus::launcher {

const std::string& JobFacts::words_for(const CallStack& stack) {
    const auto [entry, is_new] = words_.try_emplace(stack);
    if (is_new) entry->second = in_words(stack);
    return entry->second;
}

std::string time_in_words(Nanoseconds time) {
    const Nanoseconds unit = time >= second ? second : time >= millisecond ? millisecond : microsecond;
    const double amount = static_cast<double>(time) / static_cast<double>(unit);
    return text("{:.{}f} {}", amount,
                amount < 10    ? 2
                : amount < 100 ? 1
                               : 0,
                unit == second        ? "s"
                : unit == millisecond ? "ms"
                                      : "us");
}

}  // namespace chorus::launcher
