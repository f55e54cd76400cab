// What a worker knows of dead processes and revoked communicators, and how its operations come to hear of them.
//
// A rank never guesses that another of its job has died: the launcher says so, once the process is gone. A process of
// another job counts as dead when its connection breaks. From then on its frames are dropped, and those for it vanish.
//
// Aborting an operation may run any destructor. So news is only noted where it arrives, and a later poll reviews it.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engine/operation.hpp"

namespace chorus {

class Schedule;
class Worker;

/// What the operations on one communicator depend on.
struct Health : Links<Health> {
    /// Adds those of `dead` that are members.
    virtual void note_deaths(std::span<const PeerId> dead) = 0;

    void require_intact() const {
        if (failure != 0) throw Error(failure);
    }

    std::uint64_t lineage = 0;  ///< What its contexts have in common.
    std::uint64_t parent = 0;   ///< If not zero, the lineage of a communicator with which it is revoked.
    ErrorCode failure = 0;      ///< Why its collectives cannot complete.
    bool revoked = false;
    int acknowledged = 0;            ///< How many of `failed` the program has.
    std::vector<PeerId> failed;      ///< Its dead members, in the order in which they became known.
    std::vector<Rank> dead_sources;  ///< Those of them that messages could come from, sorted.
    List<Schedule, Health> dependents;

protected:
    ~Health() = default;
};

class Failures : Pinned {
public:
    explicit Failures(Worker& worker);

    /// Whether there has been a death or a revocation. Until then, nothing else here has to be asked.
    [[nodiscard]] bool any() const { return any_; }

    [[nodiscard]] bool is_dead(PeerId id) const { return any_ && dead_set_.contains(id); }
    [[nodiscard]] bool is_revoked(Context context) const {
        return any_ && (context & collective_bit) == 0 && revoked_.contains(context >> channel_bits);
    }

    /// Why a receive or probe that has found no message may not wait for one, or zero.
    [[nodiscard]] ErrorCode obstacle_to(Envelope wanted) const;

    // Every communicator is known here for as long as it lives.
    void add(Health& health) {
        all_.push(health);
        if (any_) update(health, dead_);
    }
    void remove(Health& health) {
        all_.remove(health);
        if (health.failure != 0) forget(health);
    }
    [[nodiscard]] const List<Health>& communicators() const { return all_; }

    /// For when its members, or its parent, have changed.
    void renew(Health& health);

    // These take effect at the next review. The second says whether it is news.
    void note_death(PeerId id);
    bool note_revocation(std::uint64_t lineage);

    [[nodiscard]] bool has_news() const { return job_.state->deaths != expected_deaths_; }

    /// Reviews the news, which includes so many `deaths` from the launcher. But what the dead have sent may still
    /// complete an operation, so it waits a while for a poll that has not been `busy`. Says whether it did anything.
    bool take_news(int deaths, bool busy);

    /// Aborts whatever can no longer complete. Not for a frame's handler or a task.
    void review();

    /// A part of that, which also lets interrupted receives go on.
    void review_receives();

    /// Sends nothing more to the job's ranks, whose programs need nothing more.
    void let_ranks_go();

private:
    void update(Health& health, std::span<const PeerId> dead);
    void forget(const Health& health);
    void drop_messages(const std::function<bool(Context)>& unwanted);
    void ask_for_review();

    Worker& worker_;
    const Job& job_;
    int expected_deaths_ = 0;  ///< Those of the launcher's that have been noted, or -1 if there is work to do.
    bool any_ = false;
    bool review_due_ = false;
    bool inbox_damaged_ = false;  ///< A dead sender may have left a slot half written.
    bool letting_go_ = false;
    int noted_deaths_ = 0;
    int busy_polls_ = 0;
    std::vector<PeerId> noted_;  ///< Until the review.
    std::vector<PeerId> dead_;
    std::unordered_set<PeerId> dead_set_;
    std::unordered_set<std::uint64_t> revoked_;  ///< Lineages, also of communicators that are yet to be made.
    std::unordered_map<std::uint64_t, const Health*> troubled_;  ///< By lineage: those that have a failure.
    List<Health> all_;
};

}  // namespace chorus
