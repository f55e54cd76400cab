#include "launcher/checkpoint/written_files.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "launcher/processes/keeper.hpp"
#include "os/descriptor.hpp"
#include "os/processes.hpp"

namespace chorus::launcher {
namespace {

/// How a process has opened it, or O_RDONLY if it is no file on a disk.
long flags_of(pid_t pid, const OpenFile& file) {
    struct stat status{};
    if (stat(path_of_descriptor(pid, file.number).c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_nlink == 0 || file.name.starts_with("/proc/") || file.name.starts_with("/sys/"))
        return O_RDONLY;
    const std::string flags = field_of_process(pid, text("fdinfo/{}", file.number), "flags");
    return std::strtol(flags.c_str(), nullptr, 8) & (O_ACCMODE | O_APPEND);
}

/// Asks a file server, whose client may remember the size from before another host wrote.
Count true_size_of(const std::string& path) {
    struct statx status{};
    if (statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, STATX_SIZE, &status) != 0)
        fail_system(text("find {}, which the job has open", path));
    return static_cast<Count>(status.stx_size);
}

/// Copies all of one file from an offset on into another at an offset, and syncs that.
void copy_rest(const std::string& from, off_t read_at, const std::string& to, off_t write_at) {
    const Descriptor source(open(from.c_str(), O_RDONLY | O_CLOEXEC));
    const Descriptor target(open(to.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    ssize_t copied = source && target && lseek(*target, write_at, SEEK_SET) >= 0 ? 1 : -1;
    while (copied > 0) copied = sendfile(*target, *source, &read_at, 1 << 30);
    if (copied < 0 || fsync(*target) != 0) fail_system(text("copy from {} to {}", from, to));
}

}  // namespace

std::string path_of_descriptor(pid_t pid, int number) { return text("/proc/{}/fd/{}", pid, number); }

void sync_files_of(pid_t pid) {
    for (const OpenFile& file : open_files_of(pid)) {
        if ((flags_of(pid, file) & O_ACCMODE) == O_RDONLY) continue;
        const Descriptor same(open(path_of_descriptor(pid, file.number).c_str(), O_RDONLY | O_CLOEXEC));
        if (!same || (fsync(*same) != 0 && errno != EINVAL)) fail_system(text("write {} to its disk", file.name));
    }
}

void add_written_files(std::vector<WrittenFile>& files, pid_t pid) {
    for (const OpenFile& file : open_files_of(pid)) {
        const long flags = flags_of(pid, file);
        if ((flags & O_ACCMODE) != O_RDONLY && flags != (O_WRONLY | O_APPEND) &&
            std::ranges::count(files, file.name, &WrittenFile::path) == 0)
            files.push_back({file.name, true_size_of(path_of_descriptor(pid, file.number))});
    }
}

void check_sizes(const std::vector<WrittenFile>& files) {
    for (const auto& [path, size] : files) {
        if (const Count now = true_size_of(path); now < size) {
            fail(Err::other, "{}, which the job has open, had {} bytes at the checkpoint and has only {} now", path,
                 size, now);
        }
    }
}

CutFiles::~CutFiles() {
    for (const Cut& cut : cuts_) unlink(cut.tail.c_str());
}

/// Several hosts may cut one file at once. Whichever is first has all of its tail.
Words CutFiles::cut_back(const std::vector<WrittenFile>& files) {
    Words remarks;
    for (const WrittenFile& file : files) {
        if (true_size_of(file.path) <= file.size) continue;
        const Cut cut{file, text("{}/tail-{}.{}", folder_, &file - files.data(), getpid())};
        copy_rest(file.path, file.size, cut.tail, 0);
        cuts_.push_back(cut);
        if (truncate(file.path.c_str(), file.size) != 0) fail_system(text("cut {} back", file.path));
        remarks.push_back(
            text("{} is cut back to the {} bytes that it had at the checkpoint", printable(file.path), file.size));
    }
    return remarks;
}

Words CutFiles::undo() {
    Words remarks;
    for (const auto& [file, tail] : std::exchange(cuts_, {})) {
        try {
            copy_rest(tail, 0, file.path, file.size);
            unlink(tail.c_str());
            remarks.push_back(text("{} is as it was before the restart", printable(file.path)));
        } catch (const Error& error) {
            remarks.emplace_back(error.what());
        }
    }
    return remarks;
}

}  // namespace chorus::launcher
