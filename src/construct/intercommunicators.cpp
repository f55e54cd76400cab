// The leaders swap descriptions of their groups, and pass them on. If several jobs are involved, the members' cards
// then go the same way. So whoever has a group can reach all its members, and no other way of making one needs cards.
#include "construct/intercommunicators.hpp"

#include <set>

#include "base/log.hpp"
#include "boot/raw_bytes.hpp"
#include "coll/operations.hpp"
#include "coll/selection.hpp"
#include "construct/communicators.hpp"

namespace chorus {
namespace {

/// The processes of other jobs that we have met, and not let go of.
Immortal<std::set<PeerId>> strangers;

bool is_stranger(PeerId id) { return id >= job().size; }

// Strings of lengths that the receiver does not know.

Task swap_over(Schedule& schedule, Bridge bridge, const std::string* ours, std::string* theirs) {
    std::size_t our_size = ours->size();
    std::size_t their_size = 0;
    schedule.receive(bridge.incoming, bytes_of(their_size));
    schedule.send(peer(bridge.other_leader), bridge.outgoing, bytes_of(our_size));
    co_await schedule.pending();
    theirs->resize(their_size);
    schedule.receive(bridge.incoming, bytes_of_all(*theirs));
    schedule.send(peer(bridge.other_leader), bridge.outgoing, bytes_of_all(*ours));
    co_await schedule.pending();
}

Task spread(Collective coll, std::string* bytes, Rank leader) {
    std::size_t size = bytes->size();
    co_await coll::bcast_binomial(coll, bytes_of(size), leader);
    bytes->resize(size);
    co_await coll::bcast_binomial(coll, bytes_of_all(*bytes), leader);
}

/// The leader ends with all members' cards, each padded to the longest, in the order of their ranks.
Task collect(Collective coll, std::string* cards, Rank leader) {
    const std::size_t size = cards->size();
    std::vector<std::size_t> sizes(coll.size());
    co_await coll::allgather_bruck(coll, bytes_of(size), Blocks(bytes_of_all(sizes), sizeof size));
    std::string own = std::string(raw_bytes(size)) + *cards;
    own.resize(sizeof size + std::ranges::max(sizes));
    cards->resize(coll.rank() == leader ? own.size() * coll.size() : 0);
    co_await coll::gather_linear(coll, bytes_of_all(own), Blocks(bytes_of_all(*cards), std::ssize(own)), leader);
}

/// Begins a group's description. The members' identities follow, or else the cause of the error.
struct Summary {
    std::uint64_t error_class;
    std::uint64_t lineage;
    std::uint64_t machine;  ///< The one that all members are on, or zero.
};

std::uint64_t common_machine(const Group& group) {
    const std::uint64_t here = machine_of(job().rank);
    return std::ranges::all_of(group.members, [&](PeerId member) { return machine_of(member) == here; }) ? here : 0;
}

/// What one group does together to meet another.
class Meeting {
public:
    Meeting(Comm& local, Rank leader)
        : local_(local),
          leader_(leader),
          leads_(local.rank() == leader),
          ours_{.lineage = mix(local.next_child(), local.group->fingerprint()),
                .machine = common_machine(*local.group)} {}

    /// Swaps descriptions. Returns the other group's members.
    std::vector<ProcessId> introduce(const std::function<Bridge()>& make_bridge) {
        std::string description(raw_bytes(ours_));
        ErrorCode own_error = 0;
        if (leads_) {
            for (const PeerId member : local_.group->members) description += raw_bytes(identity_of(member));
            try {
                bridge_ = make_bridge();
                if (is_stranger(bridge_.other_leader)) outside_.emplace("is meeting another job");
                description = swap(description);
            } catch (const std::exception& exception) {
                own_error = code_of(exception);
                description = raw_bytes(Summary{.error_class = static_cast<std::uint64_t>(class_of(own_error))});
                description += exception.what();
            }
        }
        broadcast(local_, description, leader_);
        if (own_error != 0) throw Error(own_error);

        theirs_ = load<Summary>(description.data());
        const std::string_view rest = std::string_view(description).substr(sizeof theirs_);
        if (theirs_.error_class != 0)
            fail(static_cast<Err>(theirs_.error_class), "at the local leader, rank {}: {}", leader_, rest);
        std::vector<ProcessId> members(rest.size() / sizeof(ProcessId));
        bytes_of_all(members).unpack(reinterpret_cast<const std::byte*>(rest.data()));
        return members;
    }

    /// Afterwards each member can reach those of the other group.
    void swap_cards(std::size_t their_size) {
        const Reach reach =
            ours_.machine != 0 && ours_.machine == theirs_.machine ? Reach::this_machine : Reach::any_machine;
        std::string cards;
        try {
            cards = own_card(reach);
        } catch (const Error& error) {
            // Leaving now would strand the members of both groups.
            abort_job(1, text("{}cannot let another job in: {}", speaker(), error.what()));
        }
        run_blocking(local_, [&](const Collective& coll) { return collect(coll, &cards, leader_); });
        if (leads_) cards = swap(cards);
        broadcast(local_, cards, leader_);
        for (std::size_t start = 0; start < cards.size(); start += cards.size() / their_size) {
            peer_from_card(std::string_view(cards).substr(start + sizeof start, load<std::size_t>(&cards[start])));
        }
    }

    /// The same in both groups.
    [[nodiscard]] std::uint64_t lineage() const {
        return mix(std::min(ours_.lineage, theirs_.lineage), std::max(ours_.lineage, theirs_.lineage));
    }

private:
    [[nodiscard]] std::string swap(const std::string& sent) const {
        std::string received;
        run_to_end([&](Schedule& schedule) { return swap_over(schedule, bridge_, &sent, &received); });
        return received;
    }

    Comm& local_;
    Rank leader_;
    bool leads_;
    Bridge bridge_{};
    std::optional<NoVerdict> outside_;
    Summary ours_;
    Summary theirs_{};
};

}  // namespace

Ref<Comm> create_intercomm(Comm& local, Rank leader, const std::function<Bridge()>& make_bridge) {
    await_members(local);  // The other group learns of it through the leaders.
    Meeting meeting(local, leader);
    const std::vector<ProcessId> identities = meeting.introduce(make_bridge);
    const bool one_job = std::ranges::none_of(local.group->members, is_stranger) &&
                         std::ranges::all_of(identities, [](ProcessId member) { return member.job == job().id; });
    if (!one_job) meeting.swap_cards(identities.size());

    Group::Members members(identities.size());
    std::ranges::transform(identities, members.begin(), peer_with);
    std::ranges::copy_if(members, std::inserter(*strangers, strangers->end()), is_stranger);
    const Ref<Group> remote = make<Group>(std::move(members), local.group->session);
    if (const int shared = intersection_of(*local.group, *remote)->size(); shared > 0) {
        fail(Err::comm, "the local and remote groups must be disjoint, but have {} processes in common", shared);
    }
    Ref<Comm> joined = make<Comm>(meeting.lineage(), local.group, remote);
    joined->error_handler = local.error_handler;
    return joined;
}

void broadcast(Comm& comm, std::string& bytes, Rank root) {
    run_blocking(comm, [&](const Collective& coll) { return spread(coll, &bytes, root); });
}

bool connected_to(std::uint64_t other_job) {
    return std::ranges::any_of(*strangers, [&](PeerId stranger) { return identity_of(stranger).job == other_job; });
}

bool connected_to_any_job() { return !strangers->empty(); }

void forget_strangers(const Comm* leaving) {
    if (strangers->empty()) return;
    std::set<PeerId> unused = std::exchange(*strangers, {});
    for (const Comm* comm : Object::all<Comm>()) {
        if (comm == leaving) continue;
        for (const Group* group : {comm->group.get(), comm->partners.get()}) {
            for (const PeerId member : group->members) strangers->insert(unused.extract(member));
        }
    }
    forget_peers(std::vector(unused.begin(), unused.end()));
}

}  // namespace chorus
