#include "recovery/agreement.hpp"

#include <algorithm>

#include "process/log.hpp"

namespace chorus::recovery {
namespace {

/// The first four have the agreement's number as their token, and the communicator's lineage.
enum class AgreementFrame : std::uint8_t {
    failed = first_frame_of(ServiceId::agreement),  ///< Members, for the vote or decision that follows.
    vote,                                           ///< A Vote.
    decision,                                       ///< A Vote.
    question,
    farewell,
    greeting,
};

constexpr Count children_each = 8;

Rank parent_in_full_tree(Rank member) { return static_cast<Rank>((member - 1) / children_each); }

void merge(Vote& into, const Vote& other) {
    into = {{into.flags[0] & other.flags[0], into.flags[1] & other.flags[1]},
            std::min(into.fewest_acknowledged, other.fewest_acknowledged),
            std::min(into.oldest_open, other.oldest_open)};
}

/// Says whether it is new there.
bool add_once(std::vector<PeerId>& list, PeerId peer) {
    if (std::ranges::count(list, peer) > 0) return false;
    list.push_back(peer);
    return true;
}

}  // namespace

// One member's part.

Agreement::Agreement(Comm& comm, std::uint32_t flag)
    : Request(&comm, outcome_),
      comm_(comm),
      number_(comm.agreements++),
      members_(comm.everyone()),
      side_((*members_)[0] == (*comm.group)[0] ? 0 : 1),
      flag_(flag) {
    collective = true;
}

void Agreement::launch() { comm_.worker.service<Agreements>().join(*this); }

void Agreement::describe(Needs& needs) const { needs.add(text("an agreement on {}", comm_.label()), awaited_); }

bool Agreement::is_dead(Rank member) const { return comm_.worker.failures.is_dead((*members_)[member]); }

Rank Agreement::parent() const {
    for (Rank above = members_->own_rank; above > 0;) {
        above = parent_in_full_tree(above);
        if (!is_dead(above)) return above;
    }
    Rank first = 0;
    while (is_dead(first)) ++first;
    return first;
}

std::vector<Rank> Agreement::children() const {
    const Rank own = members_->own_rank;
    std::vector<Rank> found;
    std::vector<Rank> to_search{own};
    if (own != 0 && parent() == own) to_search.push_back(0);
    while (!to_search.empty()) {
        const Count first = to_search.back() * children_each + 1;
        to_search.pop_back();
        for (Count child = first; child < std::min<Count>(first + children_each, members_->size()); ++child) {
            if (child != own)
                (is_dead(static_cast<Rank>(child)) ? to_search : found).push_back(static_cast<Rank>(child));
        }
    }
    return found;
}

// The protocol.

void Agreements::join(Agreement& own) {
    const Key key{own.comm_.lineage, own.number_};
    Round& round = rounds_[key];
    round.own = &own;
    auto oldest = rounds_.lower_bound({key.first, 0});
    while (oldest->second.own == nullptr) ++oldest;
    Vote vote{.fewest_acknowledged = own.comm_.acknowledged, .oldest_open = oldest->first.second};
    vote.flags[own.side_] = own.flag_;
    merge(round.vote, vote);
    for (const PeerId guest : worker_.peers.connected_guests) {
        if (own.members_->rank_of(guest) != undefined) guests_.insert(guest);
    }
    advance(key, round);
}

/// Says whether all are in.
bool Agreements::gather_votes(Key key, Round& round) {
    Agreement& own = *round.own;
    own.awaited_.clear();
    for (const Rank child : own.children()) {
        const PeerId peer = (*own.members_)[child];
        if (std::ranges::count(round.voters, peer) > 0) continue;
        own.awaited_.push_back(peer);
        if (parent_in_full_tree(child) != own.members_->own_rank && add_once(round.asked, peer))
            worker_.endpoints[peer].send(frame(AgreementFrame::question, key.second, static_cast<Count>(key.first)));
    }
    return own.awaited_.empty();
}

void Agreements::advance(Key key, Round& round) {
    if (!round.decided) {
        if (round.own == nullptr || !gather_votes(key, round)) return;
        Agreement& own = *round.own;
        for (const PeerId peer : own.comm_.failed) round.failed.insert(own.members_->rank_of(peer));
        if (const Rank parent = own.parent(); parent != own.members_->own_rank) {
            own.awaited_ = {(*own.members_)[parent]};
            if (std::exchange(round.voted_to, parent) != parent) send_vote(own.awaited_[0], key, round);
            return;
        }
        round.decided = true;
    }
    for (const PeerId listener : std::exchange(round.listeners, {})) send_vote(listener, key, round);
    if (round.own != nullptr) leave(key, round);
}

/// It waits until this process knows of every death in the decision, so that the program can acknowledge them.
void Agreements::leave(Key key, Round& round) {
    Agreement& own = *round.own;
    if (round.failed.contains(own.members_->own_rank)) {
        worker_.platform.end_job(
            text("{}a process of another job has lost its connection to this one, and the others have left it out",
                 speaker()),
            true);
    }
    RangeList failed;
    bool all_known = true;
    for (const Rank member : round.failed) {
        const PeerId peer = (*own.members_)[member];
        failed.push_back(member);
        all_known &= worker_.failures.is_dead(peer);
        if (worker_.peers.is_guest(peer)) worker_.failures.note_death(peer);
    }
    if (!all_known) return;
    round.own = nullptr;
    round.voters = round.asked = std::vector<PeerId>();
    const std::uint32_t flag = round.vote.flags[own.comm_.inter() ? 1 - own.side_ : 0];
    const bool acknowledged = failed.size() <= round.vote.fewest_acknowledged;
    own.outcome_.status.error = own.conclude(flag, *own.members_->select(failed), acknowledged);
    own.outcome_.finish();
    rounds_.erase(rounds_.lower_bound({key.first, 0}), rounds_.lower_bound({key.first, round.vote.oldest_open}));
}

void Agreements::send_vote(PeerId to, Key key, const Round& round) {
    Endpoint& endpoint = worker_.endpoints[to];
    const auto lineage = static_cast<Count>(key.first);
    const std::vector<Rank> failed(round.failed.begin(), round.failed.end());
    for (Buffer rest = bytes_of_all(failed); !rest.empty(); rest = rest.after(max_payload))
        endpoint.send(frame(AgreementFrame::failed, key.second, lineage), rest.first(max_payload));
    endpoint.send(frame(round.decided ? AgreementFrame::decision : AgreementFrame::vote, key.second, lineage),
                  bytes_of(round.vote));
}

void Agreements::deliver(const Arrival& arrival) {
    const auto kind = static_cast<AgreementFrame>(arrival.frame.kind);
    if (kind == AgreementFrame::farewell) departing_.insert(arrival.from);
    if (kind >= AgreementFrame::farewell) return;
    if (kind == AgreementFrame::failed) {
        for (Count at = 0; at + Count{sizeof(Rank)} <= arrival.size; at += sizeof(Rank))
            early_[arrival.from].push_back(load<Rank>(arrival.payload + at));
        return;
    }
    const Key key{arrival.frame.first, arrival.frame.token};
    Round& round = rounds_[key];
    const auto failed = early_.extract(arrival.from);
    if (kind != AgreementFrame::decision) add_once(round.listeners, arrival.from);
    if (!round.decided && kind != AgreementFrame::question) {
        round.decided = kind == AgreementFrame::decision;
        if (round.decided) {
            round.vote = {};
            round.failed.clear();
        }
        merge(round.vote, payload_of<Vote>(arrival));
        if (failed) round.failed.insert(failed.mapped().begin(), failed.mapped().end());
        round.voters.push_back(arrival.from);
    }
    advance(key, round);
}

/// Leaving a round erases only earlier ones.
void Agreements::review_failures() {
    for (auto& [key, round] : rounds_) {
        if (round.own != nullptr) advance(key, round);
    }
}

// Other jobs.

void Agreements::greet(PeerId guest) { worker_.endpoints[guest].send(frame(AgreementFrame::greeting, 0)); }

void Agreements::say_farewell() {
    for (const PeerId guest : guests_) {
        if (Endpoint& to = worker_.endpoints[guest]; !to.link->dormant()) to.send(frame(AgreementFrame::farewell, 0));
    }
}

bool Agreements::has_all_farewells() const {
    return std::ranges::all_of(
        guests_, [&](PeerId guest) { return departing_.contains(guest) || worker_.endpoints[guest].link->dormant(); });
}

}  // namespace chorus::recovery
