// One process's open file: whole reads and writes, and the locks that atomic mode and NFS need.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "engine/needs.hpp"
#include "engine/progress/call.hpp"
#include "os/descriptor.hpp"

namespace chorus {

enum class Direction : std::uint8_t { read, write };

class Storage : Pinned {
public:
    /// `flags` and `permissions` are those of open(2).
    Storage(std::string path, int flags, mode_t permissions);

    /// Runs `work`, which reads or writes bytes in [first, end), with that range locked if it has to be. Other threads
    /// are let into the library meanwhile, so `work` must use nothing that the library lock guards.
    void access(Direction direction, Count first, Count end, auto work) {
        const Access held(*this, direction, first, end);
        work();
        if (direction == Direction::write) finish_writing();
    }

    /// Returns how much there was, which is less than `size` only at the end of the file.
    Count read(Count offset, std::byte* to, Count size) const;
    void write(Count offset, const std::byte* from, Count size);

    struct Unmap {
        Count size;
        void operator()(std::byte* bytes) const;
    };
    using Mapping = std::unique_ptr<std::byte, Unmap>;

    /// To write through. Null unless the file system is known to keep that coherent with everybody's other accesses.
    [[nodiscard]] Mapping map(Count offset, Count size) const;

    [[nodiscard]] Count size();
    void resize(Count size);
    void reserve(Count size);
    void sync();
    void close();

    // For finding out how far locks reach. The first is false if the file system refuses.
    [[nodiscard]] bool lock_byte(Count offset) const;
    void unlock_byte(Count offset) const { unlock(offset, offset + 1); }
    [[nodiscard]] bool locked_by_another(Count offset) const;

    const std::string path;
    std::atomic<bool> atomic = false;  ///< Whether accesses exclude each other by locking their ranges.
    bool shared = true;  ///< Unless it is known that no other machine can write to the file, or read what we write.

private:
    class Access : Pinned {
    public:
        Access(Storage& storage, Direction direction, Count first, Count end);
        ~Access();

    private:
        const Storage& storage_;
        const Count first_;
        const Count end_;
        ExternalWait under_way_{"has file IO under way"};
        std::optional<Call::Unlocked> unlocked_;
        std::unique_lock<std::mutex> among_threads_;
        bool locked_ = false;
    };

    [[nodiscard]] bool cache_needs_locks() const;
    [[nodiscard]] bool lock(Direction direction, Count first, Count end) const;
    void unlock(Count first, Count end) const;
    [[nodiscard]] Count end() const;
    void change_size(const char* action, auto change);
    void bypass_cache();
    void finish_writing();
    [[nodiscard]] unsigned file_system() const;

    Descriptor descriptor_;
    Direction allowed_ = Direction::read;            ///< One for which the descriptor can be locked.
    std::mutex threads_;                             ///< They share the descriptor's locks, so this keeps them apart.
    mutable std::atomic<unsigned> file_system_ = 0;  ///< Asked for only when needed: a parallel one is slow to say.
    pid_t renewed_by_ = 0;
    bool regular_ = false;
    std::atomic<bool> direct_ = false;   ///< Whether transfers bypass the cache.
    std::atomic<bool> changed_ = false;  ///< Since the last sync.
};

}  // namespace chorus
