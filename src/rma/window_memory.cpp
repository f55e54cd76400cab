#include "rma/window_memory.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/raw_bytes.hpp"
#include "coll/operations.hpp"
#include "coll/select/selection.hpp"

namespace chorus::rma {
namespace {

/// What each rank tells the others, over the communicator.
struct Application {
    WindowMemory::Wish wish;
    std::uint64_t nonce;  ///< Random, so only a member of this very window can repeat it.
};

/// Comes with the memory, and says whose it is.
struct Handover {
    Context window;
    ProcessId maker;
    std::uint64_t nonce;  ///< The receiver's.
};

/// The locks come first, and then the parts. Those that need not adjoin start a page, which their owner touches first.
struct Arrangement {
    explicit Arrangement(const std::vector<Application>& all) {
        const bool adjoining = std::ranges::any_of(all, [](const Application& any) { return any.wish.adjoining != 0; });
        for (const Application& each : all) alignment = std::max(alignment, each.wish.alignment);
        size = round_up(std::ssize(all) * Count{sizeof(UpdateLock)}, alignment);
        for (const Application& each : all) {
            offsets.push_back(size = round_up(size, adjoining ? 1 : alignment));
            size = std::min(size + std::min(each.wish.size, hopeless), hopeless);
        }
    }

    static constexpr Count hopeless = Count{1} << 60;

    Count alignment = sysconf(_SC_PAGESIZE);
    Count size;
    std::vector<Count> offsets;
};

/// The whole machine shares these names, and a context is unique only within a process.
std::string mailbox_name(const Comm& comm, Rank owner) {
    const ProcessId identity = comm.group->identity_at(owner);
    return text("window/{:x}/{}/{:x}", identity.job, identity.rank, comm.context(Channel::collective));
}

std::string handover_for(const Application& receiver, const Comm& comm, Rank maker) {
    return std::string(
        raw_bytes(Handover{comm.context(Channel::collective), comm.group->identity_at(maker), receiver.nonce}));
}

}  // namespace

// Collectives separate opening the mailboxes, sending and collecting, so nothing waits with the library locked.
WindowMemory::WindowMemory(Comm& comm, const Wish& wish) : parts(comm.size()) {
    Platform& platform = comm.worker.platform;
    constexpr Rank maker = 0;
    const auto mailbox = comm.rank() != maker ? platform.open_mailbox(mailbox_name(comm, comm.rank())) : nullptr;
    const Application own{wish, platform.random()};
    std::vector<Application> all(comm.size());
    run_blocking(comm, coll::allgather, {.bytes = sizeof own}, bytes_of(own), Blocks(bytes_of_all(all), sizeof own));
    const Arrangement arrangement(all);

    try {
        if (comm.rank() == maker && comm.size() > 1) {
            memory_ = platform.create_memory(arrangement.size, true);
            for (Rank rank = maker + 1; rank < comm.size(); ++rank)
                memory_->send_to(mailbox_name(comm, rank), handover_for(all[rank], comm, maker));
        }
    } catch (const Error& error) {
        trouble = error.what();
    }
    run_blocking(comm, coll::barrier, {});
    if (mailbox) memory_ = mailbox->collect(handover_for(own, comm, maker));
    if (comm.rank() != maker && !memory_) trouble = "no shared memory came from the first rank on its node";

    if (std::byte* start = memory_ ? map(arrangement.size, arrangement.alignment) : nullptr) {
        for (Rank rank = 0; rank < comm.size(); ++rank)
            parts[rank] = {start + arrangement.offsets[rank], reinterpret_cast<UpdateLock*>(start) + rank};
        return;
    }
    try {
        const Count size = std::max<Count>(wish.size, 1);
        memory_ = platform.create_memory(size, false);
        parts[comm.rank()].data = map(size, arrangement.alignment);
    } catch (const Error& error) {
        trouble = error.what();
    }
}

std::byte* WindowMemory::map(Count size, Count alignment) {
    std::byte* start = memory_->map(size, alignment);
    if (start == nullptr) trouble = text("cannot map {} MiB (see `ulimit -v`)", divide_up(size, MiB));
    return start;
}

}  // namespace chorus::rma
