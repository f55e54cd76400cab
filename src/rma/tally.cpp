#include "rma/tally.hpp"

#include "coll/combine.hpp"
#include "engine/progress/wait.hpp"

namespace chorus::rma {
namespace {

/// About as long as an allreduce takes among nodes that share CPUs.
constexpr Nanoseconds patience = 100 * microsecond;

constexpr Count fences_between_tries = 128;

}  // namespace

/// One allreduce is enough only if each rank has served its share first. A rank in a stencil knows when that is,
/// because it gets as many accesses as it makes. One that gets fewer stops counting, until all ranks try again
/// together.
void Tally::settle(Comm& comm) {
    const Count before = settled_;
    const bool paid = std::exchange(pays_, false);  // Another thread's access could cancel one that is on its way.
    wait_until_deadline(comm.worker, comm.worker.platform.now() + patience, [&] { return balance_ <= before; });
    do {
        settled_ = balance_;
    } while (combine_number(comm, OpKind::sum, settled_) != 0);
    pays_ = ++fences_ % fences_between_tries == 0 || (paid && settled_ <= before);
}

}  // namespace chorus::rma
