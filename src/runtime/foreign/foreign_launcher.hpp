// Running under a launcher that is not ours. All that they have in common is a store of keys and values.
#pragma once

#include <optional>

#include "runtime/job.hpp"

namespace chorus {

class ForeignLauncher : public Launcher {
public:
    /// Any bytes. Other ranks can get them after the next fence.
    virtual void put(const std::string& key, std::string_view value) = 0;
    virtual void fence() = 0;
    virtual std::string get(Rank owner, const std::string& key) = 0;

    /// Every rank's `value`, by rank.
    std::vector<std::string> gather(const std::string& key, std::string_view value);

    /// Fetches every address now, because the launcher may be gone, or slow to answer, when one is needed.
    void exchange(std::string_view address) final { addresses_ = gather("address", address); }
    std::string address_of(Rank owner) final { return addresses_[owner]; }

    Rank rank = 0;
    int size = 1;
    int app_number = 0;

private:
    std::vector<std::string> addresses_;
};

/// Nothing if no such launcher started this process. Fails if one promises several ranks and cannot be reached.
std::optional<Job> join_foreign_launcher();

}  // namespace chorus
