// The line to a launcher that is not ours. All that they have in common is a store of keys and values.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/basics.hpp"

namespace chorus {

class ProcessManager : Pinned {
public:
    virtual ~ProcessManager() = default;

    /// Any bytes. Other ranks can get them after the next fence.
    virtual void put(const std::string& key, std::string_view value) = 0;
    virtual void fence() = 0;
    virtual std::string get(Rank owner, const std::string& key) = 0;

    /// The launcher's number for the host on which it has placed this rank, if it tells.
    virtual std::optional<int> host() = 0;

    // After either, it answers nothing more.
    virtual void leave() = 0;
    virtual void abort(int status) = 0;

    Rank rank = 0;
    int size = 1;
    int app_number = 0;
};

}  // namespace chorus
