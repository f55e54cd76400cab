// The ranks on one host, as the front end sees them.
#pragma once

#include <functional>

#include "launcher/loop.hpp"
#include "launcher/messages.hpp"

namespace chorus::launcher {

class Host : Pinned {
public:
    /// Must not give orders before it returns.
    using Listener = std::function<void(Event)>;

    virtual ~Host() = default;
    virtual void obey(Order order) = 0;

    /// Says what to wait for in the loop's next turn.
    virtual void prepare(Loop& loop) = 0;

    /// Hears of every child of this process that ends, while /proc still shows it.
    virtual void child_ended(const Ending& child) = 0;
};

}  // namespace chorus::launcher
