#include "rma/snapshot.hpp"

#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/error.hpp"
#include "os/background_thread.hpp"
#include "process/log.hpp"
#include "process/process.hpp"
#include "runtime/job.hpp"

namespace chorus::rma {
namespace {

/// Up to this much is copied before the child runs. More is copied while it runs, so that an exec ends the copying.
constexpr Count most_copied_at_once = 32 * MiB;

/// Each extent that is copied later splits a mapping in three, and Linux gives a process 65,530.
constexpr std::size_t most_deferred_extents = 8192;

/// Leaves out the pages that nobody has touched, which would cost memory in both processes if they were read.
void add_touched_parts(const FileExtent& whole, std::vector<FileExtent>& parts) {
    const int file = *process.job->memory.file;
    const Count end = whole.offset + whole.size;
    for (Count done = whole.offset; done < end;) {
        const Count first = lseek(file, done, SEEK_DATA);
        if (first < 0 ? errno == ENXIO : first >= end) return;
        done = std::min<Count>(lseek(file, first, SEEK_HOLE), end);
        if (first < 0 || done < 0) fail_system("find the pages in use");
        parts.push_back({whole.data + (first - whole.offset), first, done - first});
    }
}

void map_privately(const FileExtent& extent, int file) {
    const int flags = MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0);
    if (mmap(extent.data, extent.size, PROT_READ | PROT_WRITE, flags, file, file < 0 ? 0 : extent.offset) == MAP_FAILED)
        fail_system("map private memory");
}

void copy_at_once(const FileExtent& extent) {
    for (Count done = 0; done < extent.size;) {
        const Count read =
            pread(*process.job->memory.file, extent.data + done, extent.size - done, extent.offset + done);
        if (read <= 0) fail_system("read the job's shared memory");
        done += read;
    }
}

/// A private mapping of a file shows the file until a page is stored to, which makes the kernel copy it. An atomic
/// addition of zero is such a store, and loses none that the program makes meanwhile.
void unshare_pages(std::span<const FileExtent> extents) {
    const Count page = sysconf(_SC_PAGESIZE);
    for (const FileExtent& extent : extents) {
        for (Count done = 0; done < extent.size; done += page)
            __atomic_fetch_add(reinterpret_cast<volatile int*>(extent.data + done), 0, __ATOMIC_RELAXED);
    }
}

}  // namespace

shmatt_t Snapshots::processes_attached() const {
    shmid_ds status{};
    return shmctl(segment_, IPC_STAT, &status) == 0 ? status.shm_nattch : 0;
}

void Snapshots::release_parent() {
    shmdt(segment_address_);
    still_copying_ = false;
}

/// Says whether a thread is doing it.
bool Snapshots::copy_in_background(const std::vector<FileExtent>& extents) {
    still_copying_ = true;
    try {
        background_thread([this, extents] {
            unshare_pages(extents);
            release_parent();
        }).detach();
        return true;
    } catch (const std::exception&) {
        unshare_pages(extents);
        return false;
    }
}

void Snapshots::replace_with_copies(std::span<const FileExtent> shared) {
    std::vector<FileExtent> touched;
    for (const FileExtent& whole : shared) {
        add_touched_parts(whole, touched);
        map_privately(whole, -1);
    }
    Count total = 0;
    for (const FileExtent& part : touched) total += part.size;
    const bool defers = total > most_copied_at_once;

    std::ranges::sort(touched, std::greater(), &FileExtent::size);
    const std::size_t deferred = defers ? std::min(touched.size(), most_deferred_extents) : 0;
    std::ranges::for_each(std::span(touched).subspan(deferred), copy_at_once);
    touched.resize(deferred);
    for (const FileExtent& part : touched) map_privately(part, *process.job->memory.file);
    if (!defers || !copy_in_background(touched)) release_parent();
}

bool Snapshots::attach() {
    segment_ = -1;
    const int made = shmget(IPC_PRIVATE, 1, 0600);
    if (made < 0) return false;
    segment_address_ = shmat(made, nullptr, SHM_RDONLY);
    shmctl(made, IPC_RMID, nullptr);  // It goes with the last process that is attached.
    if (reinterpret_cast<Aint>(segment_address_) != -1) segment_ = made;
    return segment_ >= 0;
}

bool Snapshots::enable() {
    if (!enabled_ && attach()) enabled_ = shmdt(segment_address_) == 0;
    return enabled_;
}

void Snapshots::before_fork() { attach(); }

void Snapshots::await_child() const {
    if (segment_ < 0) return;
    for (useconds_t pause = 20; processes_attached() > 1; pause = std::min(2 * pause, 1000U)) usleep(pause);
    shmdt(segment_address_);
}

void Snapshots::take(std::span<const FileExtent> shared) {
    try {
        if (segment_ < 0) fail(Err::no_mem, "there is no System V segment to spare");
        replace_with_copies(shared);
    } catch (const std::exception& exception) {
        say(text("a forked child ends, because it cannot have a copy of the MPI_Alloc_mem blocks: {}",
                 exception.what()));
        _exit(127);
    }
}

void Snapshots::finish() const {
    while (still_copying_) usleep(1000);
}

}  // namespace chorus::rma
