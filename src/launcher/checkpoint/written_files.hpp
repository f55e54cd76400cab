// The files that a job has open for writing. CRIU restores no process whose open files have changed in size, so a
// restart cuts back those that have grown.
#pragma once

#include "launcher/common/messages.hpp"

namespace chorus::launcher {

/// One that is open other than only to append, with its size at the checkpoint.
struct WrittenFile {
    std::string path;
    Count size;
    auto fields() { return std::tie(path, size); }
};

std::string path_of_descriptor(pid_t pid, int number);

/// Returns once what a stopped process has written is on the disk, where it outlasts this host and others see it.
void sync_files_of(pid_t pid);

/// For after all hosts have done that.
void add_written_files(std::vector<WrittenFile>& files, pid_t pid);

/// Fails if one is missing or has shrunk.
void check_sizes(const std::vector<WrittenFile>& files);

/// Keeps what it cuts off in a folder for as long as it lives, since the restart may yet fail.
class CutFiles : Pinned {
public:
    explicit CutFiles(std::string folder) : folder_(std::move(folder)) {}
    ~CutFiles();

    // Both return a remark on each file.
    Words cut_back(const std::vector<WrittenFile>& files);
    Words undo();

private:
    struct Cut {
        WrittenFile file;
        std::string tail;
    };

    std::string folder_;
    std::vector<Cut> cuts_;
};

}  // namespace chorus::launcher
