#include "launcher/checkpoint/host_image.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "base/encoding.hpp"
#include "base/printable.hpp"
#include "launcher/checkpoint/folder.hpp"
#include "launcher/processes/keeper.hpp"
#include "process/code_place.hpp"

namespace chorus::launcher {
namespace {

std::string path_of_descriptor(pid_t pid, int number) { return text("/proc/{}/fd/{}", pid, number); }

std::string copy_in(const std::string& folder, std::size_t index) { return text("{}/kept-{}", folder, index); }

/// CRIU itself saves a file that has been deleted.
bool is_of_chorus(const std::string& path, const std::optional<std::string>& mpiexec) {
    const std::string_view name = file_name_in(path);
    return !path.ends_with(" (deleted)") &&
           (name.starts_with("libmpi") || name.starts_with("libchorus") || path == mpiexec);
}

/// Its size, if CRIU will insist on that and the process can change it.
std::optional<Count> size_if_written(pid_t pid, const OpenFile& file) {
    struct stat status{};
    if (stat(path_of_descriptor(pid, file.number).c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_nlink == 0 || file.name.starts_with("/proc/") || file.name.starts_with("/sys/"))
        return std::nullopt;
    const long flags = std::strtol(field_of_process(pid, text("fdinfo/{}", file.number), "flags").c_str(), nullptr, 8);
    const bool only_appends = (flags & (O_ACCMODE | O_APPEND)) == (O_WRONLY | O_APPEND);
    return (flags & O_ACCMODE) == O_RDONLY || only_appends ? std::nullopt : std::optional<Count>(status.st_size);
}

}  // namespace

std::string name_of_descriptor(pid_t pid, int number) {
    std::array<char, PATH_MAX> name{};
    return readlink(path_of_descriptor(pid, number).c_str(), name.data(), name.size() - 1) > 0 ? name.data() : "";
}

std::string name_of_input(pid_t pid) {
    std::string name = name_of_descriptor(pid, STDIN_FILENO);
    const std::string path = path_of_descriptor(pid, STDIN_FILENO);
    if (struct stat status{};
        (name.starts_with("/dev/pts/") || name.starts_with("/dev/tty")) && stat(path.c_str(), &status) == 0)
        return text("tty[{:x}:{:x}]", status.st_rdev, status.st_dev);
    if (!name.starts_with("pipe:")) return name.starts_with("socket:") ? name : "";
    // If its writer has finished, all the rest of the input is in the pipe, and CRIU saves that.
    const Descriptor pipe(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    pollfd hang_up{*pipe, 0, 0};
    return poll(&hang_up, 1, 0) > 0 ? "" : name;
}

Words files_mapped_by(pid_t pid) {
    Words paths;
    for (const std::string maps = read_file(text("/proc/{}/maps", pid)).value_or("");
         const std::string_view line : split(maps, '\n')) {
        const std::string_view path = line.substr(std::min(line.find('/'), line.size()));
        if (!path.empty() && std::ranges::count(paths, path) == 0) paths.emplace_back(path);
    }
    return paths;
}

void add_to_manifest(Manifest& manifest, pid_t pid) {
    for (const ProcessStatus& thread : processes_in(text("/proc/{}/task", pid))) manifest.threads.push_back(thread.pid);
    for (const OpenFile& file : open_files_of(pid)) {
        const std::optional<Count> size = size_if_written(pid, file);
        if (size && std::ranges::count(manifest.written, file.name, &Manifest::File::path) == 0)
            manifest.written.push_back({file.name, *size});
    }
    const std::optional<std::string> mpiexec = executable_of(manifest.root);
    for (const std::string& path : files_mapped_by(pid)) {
        if (is_of_chorus(path, mpiexec) && std::ranges::count(manifest.kept, path) == 0) manifest.kept.push_back(path);
    }
}

void write_manifest(const std::string& folder, const Manifest& manifest) {
    for (std::size_t i = 0; i < manifest.kept.size(); ++i)
        write_private_file(copy_in(folder, i), content_of(manifest.kept[i]));
    write_private_file(folder + "/manifest", encoded(manifest));
}

Words cut_files_back(const Manifest& manifest) {
    std::vector<const Manifest::File*> grown;
    for (const Manifest::File& file : manifest.written) {
        struct stat status{};
        if (stat(file.path.c_str(), &status) != 0) fail_system(text("find {}, which the job has open", file.path));
        if (status.st_size < file.size) {
            fail(Err::other, "{}, which the job has open, had {} bytes at the checkpoint and has only {} now",
                 file.path, file.size, status.st_size);
        }
        if (status.st_size > file.size) grown.push_back(&file);
    }
    Words remarks;
    for (const Manifest::File* file : grown) {
        if (truncate(file->path.c_str(), file->size) != 0) fail_system(text("cut {} back", file->path));
        remarks.push_back(
            text("{} is cut back to the {} bytes that it had at the checkpoint", printable(file->path), file->size));
    }
    return remarks;
}

Descriptor copy_if_changed(const std::string& folder, const Manifest& manifest, std::size_t index) {
    const std::string bytes = content_of(copy_in(folder, index));
    if (read_file(manifest.kept[index]) == bytes) return {};
    // The job maps it for longer than this checkpoint lasts, so it is put beside the checkpoints.
    const std::string in_use = folder + "/../../in-use";
    mkdir(in_use.c_str(), S_IRWXU);  // Another host may have. Any other failure shows next.
    const std::string path = text("{}/{}.{}.{:x}", in_use, file_name_in(manifest.kept[index]), file_name_in(folder),
                                  std::hash<std::string>()(bytes));
    unlink(path.c_str());
    write_private_file(path, bytes, true);
    Descriptor copy(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!copy) fail_system(text("read {}", path));
    return copy;
}

}  // namespace chorus::launcher
