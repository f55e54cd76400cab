#include "launcher/common/output_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstring>

#include "base/error.hpp"

namespace chorus::launcher {
namespace {

constexpr std::size_t most_open = 128;

/// A failure shows when the file is opened.
void make_folders_of(const std::string& path) {
    for (std::size_t end = 0; (end = path.find('/', end + 1)) != std::string::npos;)
        mkdir(path.substr(0, end).c_str(), ACCESSPERMS);
}

}  // namespace

const Descriptor& OutputFiles::opened(int file, int flags) {
    if (open_.size() >= most_open && !open_.contains(file)) open_.erase(open_.begin());
    Descriptor& descriptor = open_[file];
    if (!descriptor)
        descriptor = Descriptor(open(paths_[file].c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | flags, DEFFILEMODE));
    return descriptor;
}

int OutputFiles::create(const std::string& path, bool appends) {
    const auto [entry, is_new] = numbers_.try_emplace(path, static_cast<int>(paths_.size()));
    if (!is_new) return entry->second;
    paths_.push_back(path);
    make_folders_of(path);
    // These may lead to a log that the shell has opened for appending.
    const bool is_stream = path.starts_with("/dev/std") || path.starts_with("/dev/fd/");
    if (!opened(entry->second, O_CREAT | (appends || is_stream ? 0 : O_TRUNC)))
        fail(Err::arg, "cannot write the job's output to {}: {}", path, std::strerror(errno));
    return entry->second;
}

void OutputFiles::append(int file, std::string_view bytes) {
    const Descriptor& descriptor = opened(file, O_CREAT);
    if ((!descriptor || !write_all(*descriptor, bytes)) && error_.empty())
        error_ = text("cannot write the job's output to {}: {}", paths_[file], std::strerror(errno));
}

}  // namespace chorus::launcher
