// Running under a launcher that is not ours. All that they have in common is a store of keys and values.
#pragma once

#include <optional>

#include "boot/job.hpp"

namespace chorus {

class ForeignLauncher : public Launcher {
public:
    /// Any bytes. Other ranks can get them after the next fence.
    virtual void put(const std::string& key, std::string_view value) = 0;
    virtual void fence() = 0;
    virtual std::string get(Rank owner, const std::string& key) = 0;

    /// Every rank's `value`, by rank.
    std::vector<std::string> gather(const std::string& key, std::string_view value);
    std::vector<std::string> exchange(std::string_view card) final { return gather("card", card); }

    Rank rank = 0;
    int size = 1;
    int app_number = 0;
};

/// Nothing if no such launcher started this process. Fails if one promises several ranks and cannot be reached.
std::optional<Job> join_foreign_launcher();

}  // namespace chorus
