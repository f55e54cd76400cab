// Sides: what lets threads that use different communicators be in the library at the same time.
//
// A side worker carries the point-to-point messages of some communicators. Its `Side` has a lock, and its own copy of
// whatever else of the process a send or a receive changes. The holder of that lock may change the side, its worker,
// and their communicators and requests. It may read the rest, because the library lock includes every side's.
#pragma once

#include <atomic>
#include <vector>

#include "base/basics.hpp"
#include "base/pool.hpp"
#include "process/handle_table.hpp"

namespace chorus {

class Worker;

/// Each poll looks at every side that has been made, so there are only a few.
inline constexpr int most_sides = 16;

struct alignas(2 * cache_line) Side : Pinned {
    Side(Worker& worker, int number) : number(number), worker(worker) {}

    /// The one whose lock this thread has, unless it has the library lock.
    [[gnu::tls_model("initial-exec")]] static inline thread_local constinit Side* held = nullptr;

    void ask_for_library() { has_chores = needs_library = true; }

    std::atomic<bool> locked = false;
    bool has_chores = false;          ///< The call may have to end under the library lock.
    bool needs_library = false;       ///< It certainly has to.
    Number first_vacant_request = 0;  ///< Its own list in the table of requests.
    const int number;
    unsigned uses = 0;  ///< By `last_holder` in a row, since the sides were last closed.
    const void* last_holder = nullptr;
    Worker& worker;
    std::vector<const Object*> orphans;  ///< They lost their last reference here, and are yet to be destroyed.
    Pool pool;
};

}  // namespace chorus
