// What mpiexec tells the ranks of one host about the whole job, and where they leave and find their cards.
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
#include "base/descriptor.hpp"

namespace chorus {

/// Holds a Ticket.
inline constexpr const char* job_variable = "CHORUS_JOB";

/// Tells scripts the job's size, and a rank's children that other launchers' names for it are only mpiexec's copies.
inline constexpr const char* size_variable = "CHORUS_JOB_SIZE";

/// Spares the launcher the wait for its next look at the cards and letters. A process that gets it by mistake ignores
/// it.
inline constexpr int cards_ready_signal = SIGURG;

struct InheritedFile {
    int number;
    ino_t inode;  ///< Tells the file from another that a wrapper has opened under the same number.
};

/// What a process needs to take its place in a job.
struct Ticket {
    pid_t launcher;
    InheritedFile memory;
    InheritedFile directory;
    Rank rank;
    int local_rank;

    static Ticket parse(std::string_view spelling);
    [[nodiscard]] std::string spelling() const;
};

class JobDirectory {
public:
    struct Head {
        std::uint64_t id;
        std::array<std::uint64_t, 2> secret;
        int size;
    };

    JobDirectory(const Head& head, std::span<const std::uint64_t> machines);
    explicit JobDirectory(Descriptor file);

    [[nodiscard]] int file() const { return *file_; }
    [[nodiscard]] const Head& head() const { return head_; }
    [[nodiscard]] std::vector<std::uint64_t> machines() const;

    void write_card(Rank rank, std::string_view card);
    [[nodiscard]] std::string card(Rank rank) const;

    /// Counts one more of this host's ranks as having written its card, and returns how many have.
    int arrive() { return ++progress().arrived; }
    int arrived() { return progress().arrived; }

    /// What lies beyond is for letters.
    [[nodiscard]] Count end_of_cards() const { return card_offset(head_.size); }

    void declare_complete();
    void wait_until_complete();

private:
    struct Progress {
        Head head;
        std::atomic<int> arrived;
        std::atomic<std::uint32_t> complete;
    };

    Progress& progress();
    [[nodiscard]] Count card_offset(Rank rank) const;

    Descriptor file_;
    Head head_{};
    Progress* progress_ = nullptr;  ///< Mapped on first use, which most jobs never come to.
};

}  // namespace chorus
