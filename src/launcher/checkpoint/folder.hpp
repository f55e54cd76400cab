// The folder that a user names for checkpoints. It has a `lock`, which the job holds for as long as it runs, and the
// latest checkpoint as `checkpoint-N`. The next is written beside that as `checkpoint.partial`, and gets its number
// only when all of it is on the disk. A checkpoint has:
//
//     description   for people, and for any later release: its first line gives the format
//     mpiexec       the one that made it, which alone can read the rest
//     job           see saved_job.hpp
//     host-N/       see host_image.hpp
//
// After an upgrade, `in-use` has the earlier files of Chorus that the restarted job runs.
#pragma once

#include <optional>

#include "launcher/common/messages.hpp"
#include "os/descriptor.hpp"

namespace chorus::launcher {

inline constexpr int checkpoint_format = 1;

class CheckpointFolder {
public:
    /// Makes it if need be, and takes the lock. `path` is absolute. Fails if another job has the lock.
    explicit CheckpointFolder(std::string path);

    /// Returns an empty folder for the next checkpoint.
    [[nodiscard]] std::string begin() const;

    /// Completes that one with its `details`, which are lines, and removes the one before.
    void commit(std::string_view details) const;
    void abandon() const;

private:
    [[nodiscard]] std::string partial() const { return path_ + "/checkpoint.partial"; }

    std::string path_;
    Descriptor lock_;
};

/// The latest checkpoint in that folder. Fails unless there is one, of a known format, that only this user can change.
std::string checkpoint_to_restart(const std::string& folder);

// These make what only its owner can use, and fail with the system's reason.
void make_private_folder(const std::string& path);
void write_private_file(const std::string& path, std::string_view bytes, bool executable = false);
std::string content_of(const std::string& path);

/// Returns once the folder and the files in it are on the disk.
void sync_folder(const std::string& path);

}  // namespace chorus::launcher
