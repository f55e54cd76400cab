#include "io/storage.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "engine/worker.hpp"
#include "io/path.hpp"
#include "io/region.hpp"

namespace chorus {
namespace {

/// Repeats a system call that a signal has interrupted.
auto uninterrupted(auto call) {
    for (;;) {
        if (const auto result = call(); result >= 0 || errno != EINTR) return result;
    }
}

int open_file(const std::string& path, int flags, mode_t permissions) {
    const auto open_with = [&](int mode) {
        return uninterrupted([&] { return open(path.c_str(), mode | O_CLOEXEC | O_NOCTTY, permissions); });
    };
    revalidate_folders(path);
    // Opening one would wait for its other end.
    if (struct stat facts{}; stat(path.c_str(), &facts) == 0 && S_ISFIFO(facts.st_mode))
        fail(Err::bad_file, "cannot open '{}': it is a pipe", path);
    // Only a file that is open to read too can be mapped.
    const int readable = (flags & O_ACCMODE) == O_WRONLY ? open_with((flags & ~O_ACCMODE) | O_RDWR) : -1;
    return readable >= 0 ? readable : open_with(flags);
}

struct flock range_of(short type, Count first, Count end) {
    return {.l_type = type, .l_whence = SEEK_SET, .l_start = first, .l_len = end - first, .l_pid = 0};
}

}  // namespace

Storage::Storage(std::string name, int flags, mode_t permissions)
    : path(std::move(name)), descriptor_(open_file(path, flags, permissions)) {
    struct stat facts{};
    if (!descriptor_ || fstat(*descriptor_, &facts) != 0) fail_to("open", path);
    if (S_ISDIR(facts.st_mode)) fail(Err::bad_file, "cannot open '{}': it is a directory", path);
    regular_ = S_ISREG(facts.st_mode);
    if ((fcntl(*descriptor_, F_GETFL) & O_ACCMODE) == O_WRONLY) allowed_ = Direction::write;
}

unsigned Storage::file_system() const {
    struct statfs system{};
    if (file_system_ == 0 && fstatfs(*descriptor_, &system) == 0) file_system_ = system.f_type;
    return file_system_;
}

/// Unless it holds a lock, an NFS client reads stale pages, and writes whole pages over its neighbours' bytes. Even a
/// lock that holds only on this machine, as under the mount option `nolock`, prevents both.
bool Storage::cache_needs_locks() const { return shared && !direct_ && file_system() == NFS_SUPER_MAGIC; }

// Unlike classic locks, those of an open file description survive the program's closing another descriptor of the file.

bool Storage::lock(Direction direction, Count first, Count end) const {
    const struct flock range = range_of(direction == Direction::read ? F_RDLCK : F_WRLCK, first, end);
    return uninterrupted([&] { return fcntl(*descriptor_, F_OFD_SETLKW, &range); }) == 0;
}

void Storage::unlock(Count first, Count end) const {
    const struct flock range = range_of(F_UNLCK, first, end);
    uninterrupted([&] { return fcntl(*descriptor_, F_OFD_SETLK, &range); });
}

/// Another program's lock on the whole file is not waited for, because it shows as well as ours whom locks reach.
bool Storage::lock_byte(Count offset) const {
    const struct flock range = range_of(allowed_ == Direction::read ? F_RDLCK : F_WRLCK, offset, offset + 1);
    return uninterrupted([&] { return fcntl(*descriptor_, F_OFD_SETLK, &range); }) == 0 || errno == EAGAIN;
}

bool Storage::locked_by_another(Count offset) const {
    struct flock range = range_of(F_WRLCK, offset, offset + 1);
    return uninterrupted([&] { return fcntl(*descriptor_, F_OFD_GETLK, &range); }) == 0 && range.l_type != F_UNLCK;
}

Storage::Access::Access(Storage& storage, Direction direction, Count first, Count end)
    : storage_(storage), first_(first), end_(end) {
    // A wait may have resumed the task that has come here, and this can take long.
    if (StallObserver* stalls = process.worker->observers.stalls) stalls->end_stall();
    // In a forked child, the mutex may be held by a thread that has stayed behind.
    if (process.job->forked && std::exchange(storage.renewed_by_, getpid()) != getpid())
        std::construct_at(&storage.threads_);
    unlocked_.emplace();
    if (!storage.atomic && !storage.cache_needs_locks()) return;
    // No holder of either lock ever waits for a message, or for the library lock.
    among_threads_ = std::unique_lock(storage.threads_);
    locked_ = storage.lock(direction, first, end);
    if (locked_) return;
    if (storage.atomic) fail_system(text("lock '{}', as atomic mode needs", storage.path), Err::io);
    storage.bypass_cache();
}

Storage::Access::~Access() {
    if (locked_) storage_.unlock(first_, end_);
}

/// For an NFS server that grants no locks. NFS asks for no alignment of direct transfers.
void Storage::bypass_cache() {
    if (fcntl(*descriptor_, F_SETFL, O_DIRECT) != 0) fail_to("lock, or bypass the NFS cache of,", path);
    direct_ = true;
}

void Storage::finish_writing() {
    changed_ = true;
    // Unlocking would send the data to the server anyway, but say nothing of a full disk or a quota.
    if (cache_needs_locks() && uninterrupted([&] { return fdatasync(*descriptor_); }) != 0) fail_to("write", path);
}

Count Storage::read(Count offset, std::byte* to, Count size) const {
    // A direct read that meets the end of the file would spoil the rest of the buffer.
    if (direct_) size = std::min(size, end() - offset);
    Count done = 0;
    while (done < size) {
        const Count more = uninterrupted([&] { return pread(*descriptor_, to + done, size - done, offset + done); });
        if (more < 0) fail_to("read", path);
        if (more == 0) break;
        done += more;
    }
    return done;
}

void Storage::write(Count offset, const std::byte* from, Count size) {
    for (Count done = 0; done < size;) {
        const Count more = uninterrupted([&] { return pwrite(*descriptor_, from + done, size - done, offset + done); });
        if (more == 0) errno = ENOSPC;
        if (more <= 0) fail_to("write", path);
        done += more;
        changed_ = true;
    }
}

void Storage::Unmap::operator()(std::byte* bytes) const { munmap(bytes, size); }

Storage::Mapping Storage::map(Count offset, Count size) const {
    // These have one copy of each page. A network's client may write a whole stale page over another machine's bytes.
    constexpr unsigned local[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, TMPFS_MAGIC,
                                  OVERLAYFS_SUPER_MAGIC};
    if (!regular_ || std::ranges::count(local, file_system()) == 0) return {};
    void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor_, offset);
    return {bytes != MAP_FAILED ? static_cast<std::byte*>(bytes) : nullptr, Unmap{size}};
}

Count Storage::end() const {
    // An NFS client marks its attributes as fresh just before it updates the size. So while it refreshes them for
    // another process, lseek may give the old size, even under a lock.
    if (regular_ && cache_needs_locks()) {
        struct statx facts{};
        const auto ask = [&] {
            return statx(*descriptor_, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &facts);
        };
        if (uninterrupted(ask) != 0) fail_to("find the size of", path);
        return static_cast<Count>(facts.stx_size);
    }
    const Count offset = lseek(*descriptor_, 0, SEEK_END);
    if (offset < 0) fail_to("find the size of", path);
    return offset;
}

Count Storage::size() {
    // Any lock makes an NFS client ask the server, so it is on a byte that no access needs. But in atomic mode the
    // size must not show a part of a write.
    const Access access(*this, allowed_, atomic ? 0 : Region::farthest, Region::farthest + 1);
    return end();
}

/// An NFS client that has cached the size that is asked for does not truncate. And where the file system cannot reserve
/// space, the C library writes a zero to each block beyond the size that it finds. So both need the true size first.
void Storage::change_size(const char* action, auto change) {
    access(Direction::write, 0, Region::farthest, [&] {
        if (regular_) static_cast<void>(end());
        if (uninterrupted(change) != 0) fail_to(action, path);
    });
}

void Storage::resize(Count size) {
    change_size("set the size of", [&] { return ftruncate(*descriptor_, size); });
}

void Storage::reserve(Count size) {
    if (size == 0) return;
    change_size("reserve space for", [&] {
        errno = posix_fallocate(*descriptor_, 0, size);
        return -errno;
    });
}

void Storage::sync() {
    if (!changed_.exchange(false)) return;
    const Call::Unlocked unlocked;
    // EINVAL is from a device such as /dev/null, which has nothing to keep.
    if (uninterrupted([&] { return fsync(*descriptor_); }) != 0 && errno != EINVAL) fail_to("sync", path);
}

void Storage::close() {
    // A network file system may report a failed write only now. An interrupted close has still closed.
    if (::close(descriptor_.release()) != 0 && errno != EINTR) fail_to("finish writing", path);
}

}  // namespace chorus
