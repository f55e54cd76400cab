// The leaders swap introductions of their groups, and pass them on. If several jobs are involved, the members'
// addresses then go the same way. So whoever has a group can reach all its members, and no other way of making one
// needs addresses.
#include "construct/intercommunicators.hpp"

#include <set>

#include "base/encoding.hpp"
#include "coll/operations.hpp"
#include "coll/select/selection.hpp"
#include "construct/communicators.hpp"
#include "process/log.hpp"
#include "recovery/recovery.hpp"

namespace chorus {
namespace {

// Strings of lengths that the receiver does not know.

Task swap_over(Schedule& schedule, Comm* alone, Bridge bridge, const std::string* ours, std::string* theirs) {
    if (!schedule.depend_on(*alone, bridge.other_leader)) co_return;
    std::size_t our_size = ours->size();
    std::size_t their_size = 0;
    schedule.receive(bridge.incoming, bytes_of(their_size));
    schedule.send(schedule.worker.endpoints[bridge.other_leader], bridge.outgoing, bytes_of(our_size));
    co_await schedule.pending();
    theirs->resize(their_size);
    schedule.receive(bridge.incoming, bytes_of_all(*theirs));
    schedule.send(schedule.worker.endpoints[bridge.other_leader], bridge.outgoing, bytes_of_all(*ours));
    co_await schedule.pending();
}

Task spread(Collective coll, std::string* bytes, Rank leader) {
    std::size_t size = bytes->size();
    co_await coll::bcast_binomial(coll, bytes_of(size), leader);
    bytes->resize(size);
    co_await coll::bcast_binomial(coll, bytes_of_all(*bytes), leader);
}

/// The leader ends with all members' strings, in the order of their ranks.
Task collect(Collective coll, const std::string* own, std::vector<std::string>* all, Rank leader) {
    const std::size_t size = own->size();
    std::vector<std::size_t> sizes(coll.size());
    co_await coll::allgather_bruck(coll, bytes_of(size), Blocks(bytes_of_all(sizes), sizeof size));
    std::vector<Buffer> places;
    all->resize(coll.rank() == leader ? coll.size() : 0);
    for (std::string& string : *all) {
        string.resize(sizes[places.size()]);
        places.push_back(bytes_of_all(string));
    }
    co_await coll::gather_linear(coll, bytes_of_all(*own), Blocks(places.data()), leader);
    co_await coll.wait();
}

/// What the leaders tell each other of their groups.
struct Introduction {
    Err error_class = Err::success;
    std::string cause;  ///< Of that error.
    std::uint64_t lineage = 0;
    std::uint64_t machine = 0;  ///< The one that all members are on, or zero.
    std::vector<JobRanks> members;

    auto fields() { return std::tie(error_class, cause, lineage, machine, members); }
};

std::uint64_t common_machine(const Group& group) {
    const AddressVector& peers = group.worker.peers;
    const bool all_here = std::ranges::all_of(group.members, [&](PeerId id) { return peers.shares_machine_with(id); });
    return all_here ? peers.own_machine() : 0;
}

/// What one group does together to meet another.
class Handshake {
public:
    Handshake(Comm& local, Rank leader)
        : local_(local),
          worker_(local.worker),
          leader_(leader),
          leads_(local.rank() == leader),
          ours_{.lineage = mix(local.next_child(), local.group->fingerprint()),
                .machine = common_machine(*local.group)} {}

    /// Swaps introductions.
    void introduce(const std::function<Bridge()>& make_bridge) {
        introduced_ = true;
        std::string bytes;
        ErrorCode own_error = 0;
        if (leads_) {
            ours_.members = local_.group->identities();
            try {
                bridge_ = make_bridge();
                if (worker_.peers.is_guest(bridge_.other_leader)) outside_.emplace("is meeting another job");
                bytes = swap(encoded(ours_));
                owes_addresses_ = spans_jobs(decoded<Introduction>(bytes));
            } catch (const std::exception& exception) {
                own_error = code_of(exception);
                bytes = encoded(Introduction{.error_class = class_of(own_error), .cause = exception.what()});
            }
        }
        broadcast(local_, bytes, leader_);
        if (own_error != 0) throw error_with(own_error);
        theirs_ = decoded<Introduction>(bytes);
        if (theirs_.error_class != Err::success)
            fail(theirs_.error_class, "at the local leader, rank {}: {}", leader_, theirs_.cause);
    }

    [[nodiscard]] const std::vector<JobRanks>& other_members() const { return theirs_.members; }

    /// Afterwards each member can reach those of the other group.
    void swap_addresses() {
        if (!spans_jobs(theirs_)) return;
        const Reach reach =
            ours_.machine != 0 && ours_.machine == theirs_.machine ? Reach::this_machine : Reach::any_machine;
        std::string own;
        try {
            own = worker_.peers.own_address(reach);
        } catch (const Error& error) {
            // Leaving now would strand the members of both groups.
            worker_.platform.end_job(text("{}cannot let another job in: {}", speaker(), error.what()), false);
        }
        std::vector<std::string> ours;
        run_blocking(local_, [&](const Collective& coll) { return collect(coll, &own, &ours, leader_); });
        std::string theirs = std::exchange(owes_addresses_, false) ? try_to_swap(encoded(std::move(ours))) : "";
        broadcast(local_, theirs, leader_);
        if (theirs.empty()) throw Error(code_of(Err::proc_failed));
        for (const std::string& address : decoded<std::vector<std::string>>(theirs)) worker_.peers.insert(address);
    }

    /// For when a member has died, or has revoked `local_`: the leader does the swap that the other still waits for.
    void withdraw(Meeting meeting, const std::function<Bridge()>& make_bridge) {
        if (owes_addresses_) try_to_swap("");
        if (!leads_ || introduced_ || meeting != Meeting::arranged) return;
        bridge_ = make_bridge();
        try_to_swap(encoded(Introduction{.error_class = Err::proc_failed}));
    }

    /// The same in both groups.
    [[nodiscard]] std::uint64_t lineage() const {
        return mix(std::min(ours_.lineage, theirs_.lineage), std::max(ours_.lineage, theirs_.lineage));
    }

private:
    /// It outlasts a revocation of `local_`, of which the other leader would hear nothing, but not one of the bridge.
    [[nodiscard]] std::string swap(const std::string& sent) const {
        const Ref<Comm> alone = make<Comm>(ours_.lineage, job_ranks(worker_, worker_.job.rank, 1));
        if (bridge_.via != nullptr) alone->revoke_with(*bridge_.via);
        std::string received;
        run_to_end(worker_,
                   [&](Schedule& schedule) { return swap_over(schedule, alone.get(), bridge_, &sent, &received); });
        return received;
    }

    /// Empty if the other group has withdrawn, or its leader has died.
    std::string try_to_swap(const std::string& sent) {
        try {
            return swap(sent);
        } catch (const Error&) {
            if (!worker_.failures.any()) throw;
            return {};
        }
    }

    [[nodiscard]] bool spans_jobs(const Introduction& other) const {
        const auto are_guests = [&](const JobRanks& part) { return part.job != worker_.job.id; };
        return other.error_class == Err::success &&
               (local_.group->has_guests() || std::ranges::any_of(other.members, are_guests));
    }

    Comm& local_;
    Worker& worker_;
    Rank leader_;
    bool leads_;
    bool introduced_ = false;
    bool owes_addresses_ = false;  ///< Only a leader does.
    Bridge bridge_{};
    std::optional<ExternalWait> outside_;
    Introduction ours_;
    Introduction theirs_;
};

}  // namespace

Ref<Comm> create_intercomm(Comm& local, Rank leader, Meeting meeting, const std::function<Bridge()>& make_bridge) {
    Handshake handshake(local, leader);
    try {
        await_members(local);  // The other group learns of it through the leaders.
        handshake.introduce(make_bridge);
        handshake.swap_addresses();
    } catch (const Error&) {
        if (local.failure != 0) handshake.withdraw(meeting, make_bridge);
        throw;
    }

    Worker& worker = local.worker;
    RangeList members;
    for (const auto& [job, ranks] : handshake.other_members()) {
        if (job == worker.job.id) {
            members.append(ranks);
            continue;
        }
        for (const Rank rank : ranks) {
            const PeerId guest = worker.peers.peer_with({job, rank});
            worker.peers.connected_guests.insert(guest);
            members.push_back(guest);
        }
    }
    worker.job.state->checkpoint.connected = !worker.peers.connected_guests.empty();
    const Ref<Group> remote = make<Group>(worker, std::move(members), local.group->session);
    if (const int shared = count_shared(*local.group, *remote); shared > 0) {
        fail(Err::comm, "the local and remote groups must be disjoint, but have {} processes in common", shared);
    }
    recovery::watch_guests(*remote);
    Ref<Comm> joined = make<Comm>(handshake.lineage(), local.group, remote);
    joined->error_handler = local.error_handler;
    return joined;
}

void broadcast(Comm& comm, std::string& bytes, Rank root) {
    run_blocking(comm, [&](const Collective& coll) { return spread(coll, &bytes, root); });
}

bool connected_to(const Worker& worker, std::uint64_t other_job) {
    return std::ranges::any_of(worker.peers.connected_guests,
                               [&](PeerId guest) { return worker.peers.identity_of(guest).job == other_job; });
}

void forget_guests(Worker& worker, const Comm* leaving) {
    std::set<PeerId>& connected = worker.peers.connected_guests;
    if (connected.empty()) return;
    std::set<PeerId> unused = std::exchange(connected, {});
    for (const Comm* comm : Object::all<Comm>()) {
        if (comm == leaving) continue;
        for (const Group* group : {comm->group.get(), comm->partners.get()}) {
            if (!group->has_guests()) continue;
            for (const PeerId member : group->members) connected.insert(unused.extract(member));
        }
    }
    worker.job.state->checkpoint.connected = !connected.empty();
    // Their ids stay valid, and sending to one connects again.
    for (const PeerId guest : unused) worker.network().hang_up(worker.peers.identity_of(guest));
}

}  // namespace chorus
