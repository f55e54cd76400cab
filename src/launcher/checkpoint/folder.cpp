#include "launcher/checkpoint/folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/error.hpp"
#include "os/system.hpp"

namespace chorus::launcher {
namespace {

constexpr std::string_view name_start = "checkpoint-";
constexpr std::string_view description_start = "Chorus checkpoint, format ";

Words names_in(const std::string& folder) {
    Words names;
    DIR* entries = opendir(folder.c_str());
    if (entries == nullptr) fail_system(text("read the folder {}", folder));
    while (const dirent* entry = readdir(entries)) {
        if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
    }
    closedir(entries);
    return names;
}

std::string numbered(const std::string& folder, Count number) { return text("{}/{}{}", folder, name_start, number); }

/// In rising order. There are several only after a crash, and a folder of the user's that is named so is none.
std::vector<Count> checkpoints_in(const std::string& folder) {
    std::vector<Count> numbers;
    for (const std::string& name : names_in(folder)) {
        const auto number = name.starts_with(name_start) ? parse_integer(name.substr(name_start.size())) : std::nullopt;
        if (!number) continue;
        const std::optional<std::string> description = read_file(numbered(folder, *number) + "/description");
        if (description ? description->starts_with(description_start) : errno == EACCES) numbers.push_back(*number);
    }
    std::ranges::sort(numbers);
    return numbers;
}

void remove_tree(const std::string& path) {
    const auto remove_one = [](const char* name, const struct stat* /*status*/, int /*type*/, FTW* /*place*/) {
        static_cast<void>(std::remove(name));
        return 0;
    };
    nftw(path.c_str(), remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

void sync_file(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file || fsync(*file) != 0) fail_system(text("write {}", path));
}

}  // namespace

CheckpointFolder::CheckpointFolder(std::string path) : path_(std::move(path)) {
    if (access(path_.c_str(), F_OK) != 0) make_private_folder(path_);
    lock_ = Descriptor(open((path_ + "/lock").c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!lock_) fail_system(text("write in {}", path_));
    // A file system may have no locks, which is no reason to do without checkpoints.
    if (flock(*lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        fail(Err::other, "{} belongs to a job that is still running", path_);
}

std::string CheckpointFolder::begin() const {
    abandon();
    make_private_folder(partial());
    return partial();
}

void CheckpointFolder::commit(std::string_view details) const {
    const std::vector<Count> earlier = checkpoints_in(path_);
    Count number = earlier.empty() ? 1 : earlier.back() + 1;
    while (access(numbered(path_, number).c_str(), F_OK) == 0) ++number;

    // Agents may be running from the earlier copy, and on NFS a removed file is gone for them too. A link keeps it.
    const std::string mpiexec = content_of("/proc/self/exe");
    const std::string earlier_copy = earlier.empty() ? "" : numbered(path_, earlier.back()) + "/mpiexec";
    const std::string copy = partial() + "/mpiexec";
    if (read_file(earlier_copy) != mpiexec || link(earlier_copy.c_str(), copy.c_str()) != 0)
        write_private_file(copy, mpiexec, true);
    write_private_file(partial() + "/description", text("{}{}\n{}", description_start, checkpoint_format, details));
    sync_folder(partial());

    if (std::rename(partial().c_str(), numbered(path_, number).c_str()) != 0) fail_system(text("rename {}", partial()));
    sync_file(path_);
    // By way of that name, so that half of one never passes for a checkpoint.
    for (const Count old : earlier) {
        if (std::rename(numbered(path_, old).c_str(), partial().c_str()) == 0) abandon();
    }
}

void CheckpointFolder::abandon() const { remove_tree(partial()); }

std::string checkpoint_to_restart(const std::string& folder) {
    const std::vector<Count> numbers = checkpoints_in(folder);
    if (numbers.empty() && access((folder + "/description").c_str(), F_OK) == 0)
        fail(Err::arg, "{} is a checkpoint itself; name the folder that it is in", folder);
    if (numbers.empty()) fail(Err::arg, "{} has no complete checkpoint", folder);
    std::string latest = numbered(folder, numbers.back());
    struct stat status{};
    if (stat(latest.c_str(), &status) != 0 || status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
        fail(Err::arg, "{} is not yours alone, and restarting it would run its code as you", latest);
    const std::string description = content_of(latest + "/description");
    const std::string_view format = split(description, '\n').front().substr(description_start.size());
    if (parse_integer(format) != checkpoint_format) {
        fail(Err::arg, "{} has format {}, and this Chorus knows format {}; restart it with a later release", latest,
             format, checkpoint_format);
    }
    return latest;
}

void make_private_folder(const std::string& path) {
    if (mkdir(path.c_str(), S_IRWXU) != 0) fail_system(text("make the folder {}", path));
}

void write_private_file(const std::string& path, std::string_view bytes, bool executable) {
    const mode_t mode = executable ? S_IRWXU : S_IRUSR | S_IWUSR;
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (!file || !write_all(*file, bytes)) fail_system(text("write {}", path));
}

std::string content_of(const std::string& path) {
    std::optional<std::string> content = read_file(path);
    if (!content) fail_system(text("read {}", path));
    return std::move(*content);
}

void sync_folder(const std::string& path) {
    for (const std::string& name : names_in(path)) sync_file(text("{}/{}", path, name));
    sync_file(path);
}

}  // namespace chorus::launcher
