#include "rma/window_memory.hpp"

#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>

#include "boot/local_socket.hpp"
#include "coll/operations.hpp"
#include "coll/selection.hpp"

namespace chorus::rma {
namespace {

using Wish = WindowMemory::Wish;

/// The locks come first, and then the parts. Those that need not adjoin start a page, which their owner touches first.
struct Layout {
    Layout(const std::vector<Rank>& sharers, const std::vector<Wish>& wishes) {
        const bool adjoining = std::ranges::any_of(sharers, [&](Rank rank) { return wishes[rank].adjoining != 0; });
        for (const Rank rank : sharers) alignment = std::max(alignment, wishes[rank].alignment);
        size = round_up(std::ssize(sharers) * Count{sizeof(UpdateLock)}, alignment);
        for (const Rank rank : sharers) {
            offsets.push_back(size = round_up(size, adjoining ? 1 : alignment));
            size = std::min(size + std::min(wishes[rank].size, hopeless), hopeless);
        }
    }

    static constexpr Count hopeless = Count{1} << 60;

    Count alignment = sysconf(_SC_PAGESIZE);
    Count size;
    std::vector<Count> offsets;
};

std::string socket_name(const Comm& comm, Rank rank) {
    return text("window/{:x}/{}", comm.context(Channel::collective), rank);
}

Descriptor make_and_hand_out(const Comm& comm, const std::vector<Rank>& sharers, Count size) {
    if (size > machine_memory()) fail(Err::no_mem, "the ranks on this machine ask for more memory than it has");
    check_file_size_limit(size);
    Descriptor file = create_shared_file("chorus window");
    if (ftruncate(*file, size) != 0) fail_system("size the shared memory");
    for (const Rank rank : std::span(sharers).subspan(1)) {
        if (const Descriptor connection = connect_locally(socket_name(comm, rank), false))
            send_locally(*connection, "memory", *file);
    }
    return file;
}

Descriptor collect(const Descriptor& listener) {
    const Descriptor connection = listener ? accept_locally(*listener) : Descriptor();
    std::optional<LocalMessage> message = connection ? receive_locally(*connection, false) : std::nullopt;
    return message ? std::move(message->attached) : Descriptor();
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
    std::vector<Wish> wishes(comm.size());
    run_blocking(comm, coll::allgather, {.bytes = sizeof wish}, bytes_of(wish),
                 Blocks(bytes_of_all(wishes), sizeof wish));

    const Layout layout(sharers, wishes);
    Descriptor file;
    try {
        if (makes_file && sharers.size() > 1) file = make_and_hand_out(comm, sharers, layout.size);
    } catch (const Error& error) {
        trouble = error.what();
    }
    run_blocking(comm, coll::barrier, {});
    if (!makes_file) file = collect(listener);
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
