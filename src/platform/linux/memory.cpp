// LinuxPlatform's memory: unnamed files that travel over local sockets, and cross-memory attach.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.hpp"
#include "os/local_socket.hpp"
#include "os/shared_file.hpp"
#include "os/system.hpp"
#include "platform/linux/linux_platform.hpp"
#include "process/parameters.hpp"

namespace chorus {

namespace {

class FileMemory final : public SharedMemory {
public:
    /// Without a file, the memory is private.
    explicit FileMemory(Descriptor file = {}) : file_(std::move(file)) {}
    ~FileMemory() override {
        if (reserved_ != nullptr) munmap(reserved_, reserved_size_);
    }

    void send_to(std::string_view mailbox, std::string_view label) override {
        if (const Descriptor connection = connect_locally(mailbox, false)) send_locally(*connection, label, *file_);
    }

    std::byte* map(Count size, Count alignment) override {
        const Descriptor file = std::move(file_);  // The mapping keeps the memory, so the descriptor can go.
        void* room = mmap(nullptr, size + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (room == MAP_FAILED) return nullptr;
        std::byte* start = displace(nullptr, round_up(reinterpret_cast<Aint>(room), alignment));
        const int sharing = file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
        if (mmap(start, size, PROT_READ | PROT_WRITE, sharing | MAP_FIXED, *file, 0) == MAP_FAILED) {
            munmap(room, size + alignment);
            return nullptr;
        }
        reserved_ = room;
        reserved_size_ = size + alignment;
        return start;
    }

private:
    Descriptor file_;
    void* reserved_ = nullptr;  ///< The mapping, with the slack that aligns it.
    Count reserved_size_ = 0;
};

class SocketMailbox final : public Mailbox {
public:
    explicit SocketMailbox(Descriptor listener) : listener_(std::move(listener)) {}

    // The kernel vouches for the sender's user, and the label for the rest.
    std::unique_ptr<SharedMemory> collect(std::string_view label) override {
        while (const Descriptor connection = accept_locally(*listener_)) {
            std::optional<LocalMessage> message = receive_locally(*connection, false);
            if (message && message->bytes == label && message->attached)
                return std::make_unique<FileMemory>(std::move(message->attached));
        }
        return nullptr;
    }

private:
    Descriptor listener_;
};

/// Valgrind cannot see another process fill a buffer, and would report its bytes as undefined.
bool under_valgrind() { return value_of_variable("LD_PRELOAD").find("vgpreload") != std::string_view::npos; }

bool copy_by_cma(decltype(process_vm_readv) call, pid_t owner, Aint remote, const std::byte* local, Count size) {
    for (Count done = 0; done < size;) {  // One call moves at most 2 GiB.
        const iovec ours{displace(local, done), static_cast<std::size_t>(size - done)};
        const iovec theirs{displace(nullptr, remote + done), ours.iov_len};
        const ssize_t moved = call(owner, &ours, 1, &theirs, 1, 0);
        if (moved <= 0) return false;
        done += moved;
    }
    return true;
}

}  // namespace

std::byte* LinuxPlatform::map_node_memory(Count offset, Count size) {
    return map_shared(*job_.memory.file, offset, size);
}

std::unique_ptr<SharedMemory> LinuxPlatform::create_memory(Count size, bool shared) {
    if (!shared) {
        if (size > machine_memory()) fail(Err::no_mem, "size is {}, which is more memory than this machine has", size);
        return std::make_unique<FileMemory>();
    }
    if (size > machine_memory()) fail(Err::no_mem, "the ranks on this machine ask for more memory than it has");
    check_file_size_limit(size);
    Descriptor file = create_shared_file("chorus window");
    if (ftruncate(*file, size) != 0) fail_system("size the shared memory");
    return std::make_unique<FileMemory>(std::move(file));
}

std::unique_ptr<Mailbox> LinuxPlatform::open_mailbox(std::string_view name) {
    Descriptor listener = listen_locally(name);
    return listener ? std::make_unique<SocketMailbox>(std::move(listener)) : nullptr;
}

pid_t LinuxPlatform::allow_cma() {
    if (parameter("single_copy").number == 0 || under_valgrind()) return 0;
    // Under Yama's default policy only ancestors have access. Without Yama this fails, and is not needed.
    prctl(PR_SET_PTRACER, job_.memory.page->launcher);
    return getpid();
}

bool LinuxPlatform::read_from(pid_t owner, Aint remote, std::byte* local, Count size) {
    return copy_by_cma(process_vm_readv, owner, remote, local, size);
}

bool LinuxPlatform::write_to(pid_t owner, Aint remote, const std::byte* local, Count size) {
    return copy_by_cma(process_vm_writev, owner, remote, local, size);
}

}  // namespace chorus
