// What a profile and a trace both say about a job.
#pragma once

#include <map>

#include "launcher/common/job_map.hpp"
#include "launcher/common/words.hpp"
#include "tools/profile/records.hpp"

namespace chorus::launcher {

class JobFacts {
public:
    explicit JobFacts(const JobMap& map) : map_(map) {}

    [[nodiscard]] int size() const { return static_cast<int>(map_.spec.placements.size()); }
    [[nodiscard]] const std::string& host_of(Rank rank) const {
        return map_.hosts[map_.spec.placements.at(rank).host].name;
    }
    [[nodiscard]] std::string command() const { return command_line_of(map_.spec); }

    /// in_words(), once for all ranks.
    const std::string& words_for(const CallStack& stack);

private:
    const JobMap& map_;
    std::map<CallStack, std::string> words_;
};

/// "1.25 s", "830 us"
std::string time_in_words(Nanoseconds time);

}  // namespace chorus::launcher
