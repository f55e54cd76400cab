#include "launcher/checkpoint/host_image.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/encoding.hpp"
#include "launcher/checkpoint/folder.hpp"
#include "launcher/processes/keeper.hpp"
#include "process/code_place.hpp"

namespace chorus::launcher {
namespace {

std::string copy_in(const std::string& folder, std::size_t index) { return text("{}/kept-{}", folder, index); }

/// CRIU itself saves a file that has been deleted.
bool is_of_chorus(const std::string& path, const std::optional<std::string>& mpiexec) {
    const std::string_view name = file_name_in(path);
    return !path.ends_with(" (deleted)") &&
           (name.starts_with("libmpi") || name.starts_with("libchorus") || path == mpiexec ||
            path.find("/lib/chorus/") != std::string::npos || path.find("/in-use/") != std::string::npos);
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
    add_written_files(manifest.written, pid);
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

Manifest read_manifest(const std::string& folder) { return decoded<Manifest>(content_of(folder + "/manifest")); }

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
