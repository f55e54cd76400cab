#include "rma/window_memory.hpp"

#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>

#include "boot/local_socket.hpp"
#include "boot/raw_bytes.hpp"
#include "coll/operations.hpp"
#include "coll/selection.hpp"

namespace chorus::rma {
namespace {

/// What each rank tells the others, over the window's communicator.
struct Application {
    WindowMemory::Wish wish;
    std::uint64_t nonce;  ///< Random, so only a member of this very window can repeat it.
};

/// Comes with the file, and says whose it is.
struct Handover {
    Context window;
    ProcessId maker;
    std::uint64_t nonce;  ///< The receiver's.
};

/// The locks come first, and then the parts. Those that need not adjoin start a page, which their owner touches first.
struct Layout {
    Layout(const std::vector<Rank>& sharers, const std::vector<Application>& all) {
        const bool adjoining = std::ranges::any_of(sharers, [&](Rank rank) { return all[rank].wish.adjoining != 0; });
        for (const Rank rank : sharers) alignment = std::max(alignment, all[rank].wish.alignment);
        size = round_up(std::ssize(sharers) * Count{sizeof(UpdateLock)}, alignment);
        for (const Rank rank : sharers) {
            offsets.push_back(size = round_up(size, adjoining ? 1 : alignment));
            size = std::min(size + std::min(all[rank].wish.size, hopeless), hopeless);
        }
    }

    static constexpr Count hopeless = Count{1} << 60;

    Count alignment = sysconf(_SC_PAGESIZE);
    Count size;
    std::vector<Count> offsets;
};

/// The whole machine shares these names, and a context is unique only within a process.
std::string socket_name(const Comm& comm, Rank listener) {
    const ProcessId identity = identity_of((*comm.group)[listener]);
    return text("window/{:x}/{}/{:x}", identity.job, identity.rank, comm.context(Channel::collective));
}

std::string handover_for(const Application& receiver, const Comm& comm, Rank maker) {
    return std::string(
        raw_bytes(Handover{comm.context(Channel::collective), identity_of((*comm.group)[maker]), receiver.nonce}));
}

Descriptor make_and_hand_out(const Comm& comm, const std::vector<Rank>& sharers, const std::vector<Application>& all,
                             Count size) {
    if (size > machine_memory()) fail(Err::no_mem, "the ranks on this machine ask for more memory than it has");
    check_file_size_limit(size);
    Descriptor file = create_shared_file("chorus window");
    if (ftruncate(*file, size) != 0) fail_system("size the shared memory");
    for (const Rank rank : std::span(sharers).subspan(1)) {
        if (const Descriptor connection = connect_locally(socket_name(comm, rank), false))
            send_locally(*connection, handover_for(all[rank], comm, comm.rank()), *file);
    }
    return file;
}

/// Passes over whatever else has come. The kernel vouches for the sender's user, and the handover for the rest.
Descriptor collect(int listener, std::string_view handover) {
    while (const Descriptor connection = accept_locally(listener)) {
        std::optional<LocalMessage> message = receive_locally(*connection, false);
        if (message && message->bytes == handover) return std::move(message->attached);
    }
    return {};
}

}  // namespace

Count machine_memory() {
    struct sysinfo machine{};
    sysinfo(&machine);
    return static_cast<Count>((machine.totalram + machine.totalswap) * machine.mem_unit);
}

// Collectives separate listening, sending and collecting, so no socket call waits with the library locked.
WindowMemory::WindowMemory(Comm& comm, const std::vector<Rank>& sharers, const Wish& wish) : parts(comm.size()) {
    const bool makes_file = comm.rank() == sharers.front();
    const Descriptor listener = makes_file ? Descriptor() : listen_locally(socket_name(comm, comm.rank()));
    const Application own{wish, draw_random<std::uint64_t>()};
    std::vector<Application> all(comm.size());
    run_blocking(comm, coll::allgather, {.bytes = sizeof own}, bytes_of(own), Blocks(bytes_of_all(all), sizeof own));

    const Layout layout(sharers, all);
    Descriptor file;
    try {
        if (makes_file && sharers.size() > 1) file = make_and_hand_out(comm, sharers, all, layout.size);
    } catch (const Error& error) {
        trouble = error.what();
    }
    run_blocking(comm, coll::barrier, {});
    if (listener) file = collect(*listener, handover_for(own, comm, sharers.front()));
    if (!makes_file && !file) trouble = text("no shared memory came from rank {}", sharers[0]);

    if (std::byte* start = file ? map(*file, layout.size, layout.alignment) : nullptr) {
        for (std::size_t i = 0; i < sharers.size(); ++i)
            parts[sharers[i]] = {start + layout.offsets[i], reinterpret_cast<UpdateLock*>(start) + i};
    } else if (wish.size > machine_memory()) {
        trouble = text("size is {}, which is more memory than this machine has", wish.size);
    } else {
        parts[comm.rank()].data = map(-1, std::max<Count>(wish.size, 1), layout.alignment);
    }
}

WindowMemory::~WindowMemory() {
    if (mapping_ != nullptr) munmap(mapping_, mapped_);
}

std::byte* WindowMemory::map(int file, Count size, Count alignment) {
    if (void* room = mmap(nullptr, size + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        room != MAP_FAILED) {
        std::byte* start = displace(nullptr, round_up(reinterpret_cast<Aint>(room), alignment));
        const int sharing = file >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
        if (mmap(start, size, PROT_READ | PROT_WRITE, sharing | MAP_FIXED, file, 0) != MAP_FAILED) {
            mapping_ = room;
            mapped_ = size + alignment;
            return start;
        }
        munmap(room, size + alignment);
    }
    trouble = text("cannot map {} MiB (see `ulimit -v`)", divide_up(size, MiB));
    return nullptr;
}

}  // namespace chorus::rma
