// Windows: the data.
//
// There are two ways to a target. Memory that this process has mapped is *direct*, and is reached by loads and stores.
// Any other is *served*: the origin sends frames (transfer.hpp), on which the target acts (target.hpp), from its
// progress thread if the program is outside MPI.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "comm/comm.hpp"
#include "engine/progress/progress_thread.hpp"
#include "engine/worker.hpp"
#include "rma/regions.hpp"
#include "rma/window_memory.hpp"
#include "runtime/mapping.hpp"
#include "transport/shm/arena.hpp"

namespace chorus {
class Window;

namespace rma {

class Transfer;

enum class Epoch : std::uint8_t { none, fence, start, lock, lock_all };

/// What this process may do to a target, outside fence epochs. From `started` on, it may access it.
enum class Claim : std::uint8_t { none, awaiting_post, started, unchecked, shared, exclusive };

/// What this process knows of one rank of a window.
struct Target {
    Aint base = 0;  ///< An address in this process if the target is direct, and otherwise in its own.
    Count size = 0;
    Aint unit = 1;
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
    Count burst = 0;       ///< The transfers since the last wait for them.
    Count cma_credit = 0;  ///< How many more short ones to copy by CMA, because it was slow to answer.
    int slow_answers = 0;  ///< In a row.
};

inline Locks& locks_at(Worker& worker, Arena::Offset offset) {
    return *reinterpret_cast<Locks*>(worker.shm.arena().address(offset));
}

/// A process that waits for this one's epoch lock, and cannot see it.
struct Applicant {
    EpochLock::Ticket ticket;
    PeerId peer;
    Token token;
};

/// What a worker keeps for all its windows, and where their frames come in (rma/target.cpp).
class WindowService final : public Service {
public:
    static constexpr ServiceId id = ServiceId::windows;
    explicit WindowService(Worker& worker) : worker(worker) {}

    void deliver(const Arrival& arrival) override;
    std::byte* place_for(const Arrival& bulk) override;

    /// The one that a frame names. Fails if there is none.
    Window& window_for(const Arrival& arrival);

    Worker& worker;
    std::unordered_map<Context, Window*> windows;
    Window* last_named = nullptr;
    Tokens<Transfer> awaiting_answers;
    Count unfinished = 0;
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
    rma::Target& own() { return targets[comm->rank()]; }

    /// For messages: its name, or "the window".
    [[nodiscard]] std::string_view label() const { return name.empty() ? "the window" : std::string_view(name); }

    /// Takes over the hints that mean something to a window, and starts the progress thread if that is now needed.
    void apply_hints(const Hints& given);

    const Ref<Comm> comm;  ///< Its own.
    Worker& worker;
    rma::WindowService& service;
    const WindowFlavor flavor;
    std::vector<rma::Target> targets;
    std::vector<PeerId> neighbors;  ///< The members whose doorbells this process can ring.
    rma::Regions regions;           ///< What this process exposes.
    std::unique_ptr<rma::WindowMemory> memory;
    std::deque<Mapping> mappings;      ///< Of other ranks' memory from MPI_Alloc_mem.
    const Arena::Offset shared_locks;  ///< Where this process's Locks are. Zero if the arena was full.
    bool served = false;               ///< Some rank needs frames to reach another. The same in every process.

    rma::Epoch access_epoch = rma::Epoch::none;
    int locks_held = 0;
    int abandoned_locks = 0;  ///< Requests that were aborted. Their locks are given back as soon as they are granted.
    std::vector<Rank> started;
    bool exposed = false;
    int completions_due = 0;
    std::deque<rma::Applicant> applicants;
    std::vector<Rank> busy;        ///< The targets that may have unfinished or unconfirmed transfers.
    std::optional<Error> failure;  ///< Of an access that nobody waits for, until a call has reported it.
    int syncs_until_poll = 0;      ///< Counts down to the next sync() that polls, even if the window needs no frames.

    std::string name;
    Hints hints;
    Attributes attributes;
    int unit_attribute = 1;  ///< What MPI_WIN_DISP_UNIT points to.

private:
    const int size_ = comm->size();
    rma::EpochLock private_lock_;
    std::optional<BackgroundProgress> background_progress_;
};

}  // namespace chorus
