// Windows: the data.
//
// There are two ways to a target. Memory that this process has mapped is *direct*, and is reached by loads and stores.
// Any other is *served*: the origin sends frames (transfer.hpp), on which the target acts (target.hpp), from its
// progress thread if the program is outside MPI. Some accesses to a served target are left to a card (offload.hpp).
//
// A window is *broken* once a member has died, which may have held a lock or been half way through an epoch. Its
// transfers are then aborted, its frames dropped, and every call that synchronizes fails. It can be freed without the
// other ranks, so in a fault-tolerant job nothing reaches the program's own memory but this process.
#pragma once

#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "comm/comm.hpp"
#include "datatype/device_memory.hpp"
#include "engine/progress/progress_thread.hpp"
#include "engine/worker.hpp"
#include "rma/attachments.hpp"
#include "rma/regions.hpp"
#include "rma/tally.hpp"
#include "rma/window_memory.hpp"
#include "runtime/mapping.hpp"
#include "transport/shm/arena.hpp"

namespace chorus {
class Window;

namespace rma {

class Offload;
class Transfer;

enum class Epoch : std::uint8_t { none, fence, start, lock, lock_all };

/// What this process may do to a target, outside fence epochs. From `started` on, it may access it, and from
/// `shared` on it holds a lock. See EpochLock for `unqueued`.
enum class Claim : std::uint8_t { none, awaiting_post, awaiting_lock, started, unchecked, shared, exclusive, unqueued };

/// What an origin has to know in order to check an access.
struct Extent {
    Count size;
    Aint unit;
};

/// What this process knows of one rank of a window.
struct Target {
    Aint base = 0;     ///< Where a direct target's memory is in this process. Frames carry offsets, so else it is zero.
    Extent extent{};   ///< Until it is `described`, an access that fits this is in the window, and any other may be.
    Aint address = 0;  ///< Where its memory is in its own process, if it is `on_node`.
    bool described = false;
    bool on_node = false;  ///< Or in a shared window. It is one of the `sharers`.
    UpdateLock* update_lock = nullptr;
    EpochLock* epoch_lock = nullptr;  ///< If null, the target has to be asked for it.
    bool direct = false;

    Claim claim = Claim::none;
    int posts = 0;  ///< How many exposure epochs it has announced that no access epoch has used yet.

    // Transfers of each sort finish in the order of their making, so waiting for the last is waiting for all.
    List<Transfer> unanswered;
    List<Transfer> answered;
    bool unconfirmed = false;  ///< Frames have been sent since the last one that has an answer.
    bool listed_as_busy = false;
    bool had_lone_access = false;  ///< Only one by frames before the last remote completion, and none since.
    Count burst = 0;               ///< The transfers since the last wait for them.
    Count cma_credit = 0;          ///< How many more short ones to copy by CMA, because it was slow to answer.
    int slow_answers = 0;          ///< In a row.
    int untimed_waits = 0;         ///< How many more may pass before one is timed.

    RemoteMemory key;  ///< For a card to reach its memory, once it has told us.
    bool asked_for_key = false;
    int keys_to_return = 0;  ///< See Attachments.
    List<Offload> offloaded;
    Offload* last_update = nullptr;  ///< Of those.
};

inline Locks& locks_at(Worker& worker, Arena::Offset offset) {
    return *reinterpret_cast<Locks*>(worker.shm.arena().address(offset));
}

/// The processes that wait for this one's epoch lock, and cannot see it.
struct Applicants {
    struct Queued {
        EpochLock::Ticket ticket;
        PeerId peer;
        Token token;
    };
    struct Unqueued {
        Nanoseconds gives_way_until;
        PeerId peer;
        Token token;
    };

    std::list<Queued> queued;
    std::list<Unqueued> unqueued;                ///< They are giving way to writers.
    std::list<Unqueued> joined;                  ///< They wait only for the writer that is inside.
    std::optional<std::uint32_t> passed_writer;  ///< By EpochLock::writers_served(),
    Nanoseconds first_passed = 0;                ///< and since when.
    Alarm alarm;                                 ///< For the first of `unqueued`.
    std::optional<ExternalWait> on_the_clock;
};

/// What a worker keeps for all its windows, and where their frames come in (rma/target.cpp).
class WindowService final : public Service {
public:
    static constexpr ServiceId id = ServiceId::windows;
    explicit WindowService(Worker& worker) : worker(worker) {}

    void deliver(const Arrival& arrival) override;
    std::byte* place_for(const Arrival& bulk) override;

    void review_failures() override;

    /// Whether the window is broken, or has been freed after a failure.
    [[nodiscard]] bool has_given_up(Context window) const;

    /// The one that a frame names. Fails if there is none.
    Window& window_for(const Arrival& arrival);

    Worker& worker;
    std::unordered_map<Context, Window*> windows;
    Window* last_named = nullptr;
    Tokens<Transfer> awaiting_answers;
    Count unfinished = 0;  ///< Transfers and offloads.
    Count offloaded = 0;
    std::optional<ExternalWait> on_the_card;
    std::vector<Stretch> stretches;  ///< Room for the list in a command.
};

}  // namespace rma

class Window final : public ErrorScope {
public:
    static constexpr Kind kind = Kind::win;

    Window(Ref<Comm> own_comm, WindowFlavor flavor);
    ~Window() override;

    /// Names the window in frames, and is the same in every process.
    [[nodiscard]] Context context() const { return comm->context(Channel::point_to_point); }

    [[nodiscard]] int size() const { return size_; }
    [[nodiscard]] bool is_tallying() const { return tally && tally->pays() && access_epoch == rma::Epoch::fence; }
    [[nodiscard]] bool broken() const { return comm->failure != 0; }

    /// Made on first use.
    rma::Target& target(Rank rank) {
        if (const auto place = static_cast<unsigned>(rank - first_near_); place < near_count_) return near_[place];
        rma::Target* known = far_.find(rank);
        return known != nullptr ? *known : add_target(rank);
    }
    [[nodiscard]] rma::Target& own() const { return own_; }

    /// A place in this process's own memory, with the type of that. A dynamic window may have both types.
    [[nodiscard]] Buffer own_place(const Buffer& place) const {
        return has_device_memory ? place.in(memory_type_of(place, flavor == WindowFlavor::dynamic)) : place;
    }

    /// If this process's puts and gets may go to one. It is not kept, because a checkpoint replaces it.
    [[nodiscard]] Card* card() const { return may_use_card ? worker.network().card() : nullptr; }

    /// For messages: its name, or "the window".
    [[nodiscard]] std::string_view label() const { return name.empty() ? "the window" : std::string_view(name); }

    /// Takes over the hints that mean something to a window, and starts the progress thread if that is now needed.
    void apply_hints(const Hints& given);

    const Ref<Comm> comm;  ///< Its own.
    Worker& worker;
    rma::WindowService& service;
    const WindowFlavor flavor;
    rma::Extent least_extent{-1, 0};  ///< An access that fits this is in the window at every rank.
    bool same_extents = false;
    RangeList sharers;               ///< The ranks on this node; or all, in a shared window.
    std::vector<PeerId> neighbors;   ///< The members whose doorbells this process can ring.
    rma::Regions regions;            ///< What this process exposes.
    bool has_device_memory = false;  ///< Among those, now or earlier.
    std::unique_ptr<rma::WindowMemory> memory;
    std::deque<Mapping> mappings;      ///< Of other ranks' memory from MPI_Alloc_mem.
    const Arena::Offset shared_locks;  ///< Where this process's Locks are. Zero if the arena was full.
    bool served = false;               ///< Some rank needs frames to reach another. The same in every process.

    bool may_use_card = false;
    std::unique_ptr<Registration> registration;  ///< Of this process's memory, to cards.
    rma::Attachments attachments{*this};
    bool card_atomics = false;  ///< The same in every process.

    std::optional<rma::Tally> tally;  ///< Every process has one, or none has.

    rma::Epoch access_epoch = rma::Epoch::none;
    int locks_held = 0;
    int abandoned_locks = 0;  ///< Requests that were aborted. Their locks are given back as soon as they are granted.
    rma::Claim claim_on_all = rma::Claim::none;  ///< In an epoch of MPI_Win_lock_all.
    std::vector<Rank> claimed;                   ///< The targets of such an epoch so far, or those of MPI_Win_start.
    bool exposed = false;
    int completions_due = 0;
    rma::Applicants applicants;
    std::vector<Rank> busy;        ///< The targets that may have unfinished or unconfirmed transfers.
    std::optional<Error> failure;  ///< Of an access that nobody waits for, until a call has reported it.
    int syncs_until_poll = 0;      ///< Counts down to the next sync() that polls, even if the window needs no frames.

    std::string name;
    Hints hints;
    Attributes attributes;
    int unit_attribute = 1;  ///< What MPI_WIN_DISP_UNIT points to.

private:
    [[nodiscard]] Rank end_of_run_on_node(int step) const;
    rma::Target& add_target(Rank rank);

    const int size_ = comm->size();

    // The run of ranks around this one that are on its node is an array, which spares each access to them a load.
    const Rank first_near_ = end_of_run_on_node(-1) + 1;
    const unsigned near_count_ = end_of_run_on_node(1) - first_near_;
    std::vector<rma::Target> near_ = std::vector<rma::Target>(near_count_);
    SparseTable<rma::Target> far_{size_ - static_cast<int>(near_count_)};
    rma::Target& own_ = target(comm->rank());
    rma::EpochLock private_lock_;
    std::optional<BackgroundProgress> background_progress_;
};

}  // namespace chorus
