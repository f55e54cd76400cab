// What mpiexec tells the ranks of one host about the whole job, and where they leave and find their addresses.
// It is a file apart from the job's memory, which other jobs get to see when they connect.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <csignal>
#include <span>
#include <string>
#include <vector>

#include "base/basics.hpp"
#include "os/descriptor.hpp"

namespace chorus {

/// Holds a RankAssignment.
inline constexpr const char* job_variable = "CHORUS_JOB";

/// Tells scripts the job's size, and a rank's children that other launchers' names for it are only mpiexec's copies.
inline constexpr const char* size_variable = "CHORUS_JOB_SIZE";

/// Tells the launcher that there are new addresses or reports, which it would otherwise find only at its next regular
/// look. A process that gets this signal by mistake ignores it.
inline constexpr int news_signal = SIGURG;

struct InheritedFile {
    int number;
    ino_t inode;  ///< Tells the file from another that a wrapper has opened under the same number.
};

/// What a process needs to take its place in a job.
struct RankAssignment {
    pid_t launcher;
    InheritedFile memory;
    InheritedFile directory;
    Rank rank;
    int local_rank;

    static RankAssignment parse(std::string_view spelling);
    [[nodiscard]] std::string spelling() const;
};

class JobDirectory {
public:
    struct Head {
        std::uint64_t id;
        std::array<std::uint64_t, 2> secret;
        int size;
    };

    JobDirectory(const Head& head, std::span<const std::uint64_t> nodes);
    explicit JobDirectory(Descriptor file);

    [[nodiscard]] int file() const { return *file_; }
    [[nodiscard]] const Head& head() const { return head_; }
    [[nodiscard]] std::vector<std::uint64_t> nodes() const;

    void write_address(Rank rank, std::string_view address);
    [[nodiscard]] std::string address(Rank rank) const;

    /// Counts one more of this host's ranks as having written its address, and returns how many have.
    int arrive() { return ++progress().arrived; }
    int arrived() { return progress().arrived; }

    /// What lies beyond is for reports.
    [[nodiscard]] Count end_of_addresses() const { return address_offset(head_.size); }

    void declare_complete();
    void wait_until_complete();

private:
    struct Progress {
        Head head;
        std::atomic<int> arrived;
        std::atomic<std::uint32_t> complete;
    };

    Progress& progress();
    [[nodiscard]] Count address_offset(Rank rank) const;

    Descriptor file_;
    Head head_{};
    Progress* progress_ = nullptr;  ///< Mapped on first use, which most jobs never come to.
};

}  // namespace chorus
