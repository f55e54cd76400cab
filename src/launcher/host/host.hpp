// The ranks on one host, or on a tree of them, as the front end sees them.
#pragma once

#include <functional>

#include "launcher/common/messages.hpp"
#include "launcher/processes/signal_watch.hpp"

namespace chorus::launcher {

class Host : Pinned {
public:
    /// Must not give orders before it returns.
    using Listener = std::function<void(Event)>;

    virtual ~Host() = default;
    virtual void obey(Order order) = 0;

    /// Does what the latest events and orders have made due. It is called before each turn of the loop.
    virtual void advance() = 0;

    /// Hears of every child of this process that ends, while /proc still shows it.
    virtual void child_ended(const Ending& child) = 0;
};

}  // namespace chorus::launcher
