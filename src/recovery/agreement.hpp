// Agreement among the live members of a communicator, whoever dies meanwhile. It follows the early-returning agreement
// of Herault and others (SC15), and rests on two things: only the dead are taken for dead, and all hear of each death.
//
// The members form a tree. A member's parent is its nearest live ancestor or, if it has none, the root, which is the
// first live member. Votes go up, each for a whole subtree, and the root's decision comes down. A member whose parent
// dies votes again. So a member can learn the decision only from one that has its vote, or that it has asked for it.
//
// A root may die when it has told only some. The next root therefore asks each member that it adopts, and decides only
// once all have voted to it. Such a vote shows that its sender had no decision when it heard of the last root's death,
// after which it has dropped whatever that one had sent. A member that has the decision answers with that instead, even
// if it has long left the agreement.
#pragma once

#include <climits>
#include <map>
#include <set>

#include "comm/comm.hpp"

namespace chorus::recovery {

/// Merging one in twice changes nothing, so it does not matter by how many ways a vote comes.
struct Vote {
    std::array<std::uint32_t, 2> flags{~0U, ~0U};  ///< The AND of each group's.
    int fewest_acknowledged = INT_MAX;
    std::uint32_t oldest_open = UINT32_MAX;  ///< All have left the communicator's agreements before this one.
};

/// One member's part. Every member starts a communicator's agreements in the same order.
class Agreement : public Request {
public:
    void describe(Needs& needs) const final;

protected:
    Agreement(Comm& comm, std::uint32_t flag);

    /// Gives the request's error.
    /// `flag` is the AND of the partners' flags. `failed` has every member that has not voted, and only dead ones.
    virtual ErrorCode conclude(std::uint32_t flag, const Group& failed, bool acknowledged_by_all) = 0;

    Comm& comm_;
    const std::uint32_t number_;

private:
    friend class Agreements;

    void launch() final;
    [[nodiscard]] bool is_dead(Rank member) const;
    [[nodiscard]] Rank parent() const;  ///< The root is its own.
    [[nodiscard]] std::vector<Rank> children() const;

    const Ref<Group> members_;
    const int side_;  ///< Which of Vote::flags is its group's.
    const std::uint32_t flag_;
    std::vector<PeerId> awaited_;
    Operation outcome_;
};

class Agreements final : public Service {
public:
    static constexpr ServiceId id = ServiceId::agreement;
    explicit Agreements(Worker& worker) : worker_(worker) {}

    void join(Agreement& own);

    /// Whether this process has ever taken part in one, so that another may yet ask it for the decision.
    [[nodiscard]] bool used() const { return !rounds_.empty(); }

    /// A process of another job cannot tell by itself that one which has left has not died. So those that have agreed
    /// with each other say farewell first, and in a fault-tolerant job wait for each other's.
    void say_farewell();
    [[nodiscard]] bool has_all_farewells() const;

    /// Has a connection made to the process, and does nothing else.
    void greet(PeerId guest);

private:
    using Key = std::pair<std::uint64_t, std::uint32_t>;  ///< The communicator's lineage, and the agreement's number.

    struct Round {
        Vote vote;
        std::set<Rank> failed;
        bool decided = false;
        Agreement* own = nullptr;  ///< From when this process has joined, until it has left.
        Rank voted_to = undefined;
        std::vector<PeerId> voters;
        std::vector<PeerId> asked;
        std::vector<PeerId> listeners;  ///< They get the decision.
    };

    void deliver(const Arrival& arrival) override;
    void review_failures() override;
    void advance(Key key, Round& round);
    bool gather_votes(Key key, Round& round);
    void leave(Key key, Round& round);
    void send_vote(PeerId to, Key key, const Round& round);

    Worker& worker_;
    std::map<Key, Round> rounds_;                ///< A communicator's last is kept for good.
    std::map<PeerId, std::vector<Rank>> early_;  ///< By sender: the failed members that belong to its next vote.
    std::set<PeerId> guests_;                    ///< Those that this process has agreed with.
    std::set<PeerId> departing_;                 ///< Those that have said farewell.
};

}  // namespace chorus::recovery
