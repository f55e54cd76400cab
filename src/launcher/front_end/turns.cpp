#include "launcher/front_end/turns.hpp"

#include "base/text.hpp"
#include "process/parameters.hpp"

namespace chorus::launcher {

void Turns::hear(Successor successor) {
    const Nanoseconds patience = parameter("possible_deadlock_after").number;
    if (waiting_++ > 0 || over_ || patience == 0) return;
    loop_.set(explain_, now() + std::min(patience, INT64_MAX - now()), [this, successor] {
        console_.say(text("rank {} has started another MPI program, which waits in MPI_Init until all ranks have; so far "
                          "{} of {} have",
                          successor.rank, waiting_, ranks_));
    });
}

NextTurn Turns::take_order() {
    explain_.cancel();
    waiting_ = 0;
    over_ = some_ended_;
    return {.possible = !over_};
}

}  // namespace chorus::launcher
