// What one node's ranks know together about the whole job: where each rank is, and the addresses that have come.
// It is a file apart from the job's memory, which other jobs get to see when they connect.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <csignal>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/basics.hpp"
#include "os/shared_counter.hpp"
#include "runtime/job.hpp"
#include "runtime/mapping.hpp"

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

    /// A new one, for the node that has these ranks, in rising order.
    JobDirectory(const Head& head, std::span<const Rank> members);
    explicit JobDirectory(Descriptor file);

    /// Makes it as new, in the same file. No rank may be using it.
    void begin_again(const Head& head, std::span<const Rank> members) const;

    [[nodiscard]] int file() const { return *file_; }
    [[nodiscard]] const Head& head() const { return shared_->head; }

    // Where the ranks are.

    /// By rank: the lowest rank on its node, or -1 until that is known.
    [[nodiscard]] std::span<const Rank> nodes() const { return nodes_; }
    [[nodiscard]] int local_rank_of(Rank rank) const { return local_ranks_[rank]; }

    /// For a job of several nodes, which must not outlast this. All nodes have been added.
    void lend_places_to(Job& job) const {
        job.nodes = nodes_;
        job.local_ranks = local_ranks_;
        job.round = shared_->round;
    }

    /// This node's ranks, in rising order.
    [[nodiscard]] std::vector<Rank> members() const;

    /// Notes that `members`, in rising order, are one node's ranks.
    void add_node(std::span<const Rank> members) const;
    void await_nodes() const { shared_->all_placed.await(1); }

    // Their addresses, none of which is empty. Those of other nodes come in batches (address_batch.hpp).

    /// For a rank of this node. Returns how many of them have now published theirs.
    int publish(Rank rank, std::string_view address) const;
    [[nodiscard]] int published_here() const { return shared_->published_here.value; }
    void await_members() const { shared_->published_here.await(shared_->members); }

    /// What this node's ranks have published so far.
    [[nodiscard]] std::string own_batch() const;

    /// For the node of `first`. It has `added` more addresses than the batch that it replaces, if any.
    void add_batch(Rank first, std::string_view batch, int added) const;

    /// Adds the batch for the node of `rank`, unless there is one. Of ranks that try at once, only one calls `fetch`.
    void need_batch(Rank rank, const std::function<std::string(Rank first)>& fetch) const;

    /// Empty if it has not come.
    [[nodiscard]] std::string find(Rank rank) const;

    /// Waits until it has.
    [[nodiscard]] std::string address(Rank rank) const;

    [[nodiscard]] bool has_all_addresses() const { return shared_->all_published.value != 0; }
    void await_all_addresses() const { shared_->all_published.await(1); }
    [[nodiscard]] int published() const { return shared_->published.value; }

    /// For a checkpoint, after which all ranks publish new ones.
    void forget_addresses() const;

    /// Whether a rank of this node has published its address and gone on, so that others may need it before the rest.
    [[nodiscard]] bool has_rank_under_way() const { return shared_->under_way; }
    void note_rank_under_way() const { shared_->under_way = true; }

    /// Room for every rank. The launcher lists those that have died, in the order in which it hears of them.
    [[nodiscard]] std::span<Rank> dead_ranks() const { return dead_ranks_; }

    /// Room for a report, in whole pages.
    [[nodiscard]] Count reserve_pages(Count bytes) const;

    static constexpr Count page_bytes = 4 * KiB;

private:
    struct Shared {
        Head head;
        Rank first;
        int members;
        int round;
        std::atomic<Count> end;  ///< Of the texts and reports, which follow the tables.
        std::atomic<int> placed;
        std::atomic<bool> under_way;
        SharedCounter all_placed, published_here, published, all_published;
    };

    using Place = std::atomic<Count>;  ///< Of a text in the file, once it is there.

    JobDirectory(Descriptor file, int size);
    void begin(const Head& head, std::span<const Rank> members) const;
    static Count table_bytes(int size);
    void write(Place& place, std::string_view bytes) const;
    [[nodiscard]] std::string read(const Place& place) const;
    void count_published(int added) const;

    Descriptor file_;
    std::unique_ptr<Mapping> mapping_;
    Shared* shared_;

    // By rank.
    std::span<Place> texts_;  ///< The address of a rank of this node, or the batch of another node's first.
    std::span<Rank> nodes_;
    std::span<int> local_ranks_;

    std::span<Rank> dead_ranks_;
};

}  // namespace chorus
