// When the ranks' scripts may go on to their next MPI program: once all have started one. See JobPage::turn.
#pragma once

#include "launcher/common/console.hpp"

namespace chorus::launcher {

class Turns : Pinned {
public:
    Turns(EventLoop& loop, Console& console, Count ranks) : loop_(loop), console_(console), ranks_(ranks) {}

    void hear(Successor successor);
    void rank_ended() { some_ended_ = true; }

    [[nodiscard]] bool order_due() const { return !over_ && (waiting_ == ranks_ || (waiting_ > 0 && some_ended_)); }
    NextTurn take_order();

private:
    EventLoop& loop_;
    Console& console_;
    Count ranks_;
    Count waiting_ = 0;
    bool some_ended_ = false;
    bool over_ = false;
    Alarm explain_;
};

}  // namespace chorus::launcher
