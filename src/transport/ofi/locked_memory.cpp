#include "transport/ofi/locked_memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>

namespace chorus {

std::optional<Count> locked_memory_limit() {
    rlimit limit{};
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur > rlim_t{1} << 46) return std::nullopt;
    // The kernel judges this as it does a registration, but gives memory that cannot be accessed no pages.
    const std::size_t too_much = limit.rlim_cur + MiB;
    void* locked = mmap(nullptr, too_much, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_LOCKED, -1, 0);
    if (locked == MAP_FAILED) return static_cast<Count>(limit.rlim_cur);
    munmap(locked, too_much);
    return std::nullopt;
}

// These are rxm's defaults. It has a pool of buffers for receiving and one for sending, and grows each by whole chunks.
Count locked_by_verbs(const FabricNeeds& needs) {
    constexpr Count buffers_in_chunk = 1024;
    constexpr Count chunk = buffers_in_chunk * (fabric_segment + KiB);
    constexpr Count queue_length = 128;  // For each connection, and each way.
    constexpr Count most_sends = 2048;
    constexpr Count queues_of_connection = 128 * KiB;  // The card's own, which are locked too.
    constexpr Count completions_of_peer = 16 * KiB;
    const Count receive_buffers = needs.peers * (queue_length + needs.window);
    const Count send_buffers = std::min(needs.peers * queue_length, most_sends);
    return chunk * (divide_up(receive_buffers, buffers_in_chunk) + divide_up(send_buffers, buffers_in_chunk)) +
           needs.peers * queues_of_connection + needs.universe_size() * completions_of_peer;
}

}  // namespace chorus
