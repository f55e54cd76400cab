#include "engine/directory.hpp"

#include <unistd.h>

#include <map>

#include "base/log.hpp"
#include "base/parameters.hpp"
#include "base/system.hpp"
#include "engine/events.hpp"
#include "engine/peer.hpp"
#include "engine/wait.hpp"
#include "transport/ofi/ofi_transport.hpp"
#include "transport/tcp/socket_transport.hpp"

namespace chorus {
namespace {

struct Known {
    bool network_forced = false;
    std::vector<std::string> rank_cards;  ///< Empty unless the job needs a network.
    std::vector<std::uint64_t> rank_machines;
    std::vector<Card> guests;  ///< The processes of other jobs, whose ids follow the ranks.
    std::unique_ptr<std::map<ProcessId, PeerId>> guest_ids;
    std::unique_ptr<SocketTransport> sockets;
    std::unique_ptr<OfiTransport> fabric;  ///< If there is one, it leads to the ranks that share no memory with us.
};

constinit Immortal<Known> directory;

bool is_guest(PeerId id) { return id >= job().size; }
Card& guest(PeerId id) { return directory->guests[id - job().size]; }

Card card_of(PeerId id) {
    if (is_guest(id)) return guest(id);
    Card card = directory->rank_cards.empty() ? Card{identity_of(id)} : Card::decode(directory->rank_cards[id]);
    card.secret = job().secret;
    return card;
}

std::optional<PeerId> find_peer(ProcessId identity) {
    if (identity.job == job().id)
        return identity.rank >= 0 && identity.rank < job().size ? std::optional<PeerId>(identity.rank) : std::nullopt;
    if (!directory->guest_ids) return std::nullopt;
    const auto known = directory->guest_ids->find(identity);
    return known != directory->guest_ids->end() ? std::optional(known->second) : std::nullopt;
}

PeerId find_or_add_peer(ProcessId identity) {
    if (const std::optional<PeerId> known = find_peer(identity)) return *known;
    if (identity.job == job().id) fail(Err::other, "this job has no rank {}", identity.rank);
    if (!directory->guest_ids) directory->guest_ids = std::make_unique<std::map<ProcessId, PeerId>>();
    directory->guests.push_back({identity});
    peer_table->emplace_back();
    return (*directory->guest_ids)[identity] = static_cast<PeerId>(peer_table->size() - 1);
}

void expect(ProcessId identity) { peer(find_or_add_peer(identity)); }

SocketTransport& sockets() {
    if (!directory->sockets) {
        start_poller();
        directory->sockets =
            std::make_unique<SocketTransport>(shared_memory(), network_recipient(), Directory{card_of, expect});
    }
    return *directory->sockets;
}

Card plain_card() { return {identity_of(job().rank), machine_of(job().rank), island_of(job().rank), {}, host_name()}; }

void add_ip_addresses(Card& card) {
    card.addresses = own_addresses();
    card.port = sockets().reception.port();
}

/// The launcher has the last word: ranks that it has given different memories are apart, whatever their kernels say.
void place_ranks() {
    std::map<std::uint64_t, std::uint64_t> machine_of_memory;
    std::set<std::uint64_t> taken;
    for (Rank rank = 0; rank < std::ssize(job().machines); ++rank) {
        const auto [known, is_new] = machine_of_memory.try_emplace(job().machines[rank]);
        if (is_new) {
            const std::uint64_t machine = card_of(rank).machine;
            known->second = taken.insert(machine).second ? machine : mix(machine, rank);
        }
        directory->rank_machines.push_back(known->second);
    }
}

void open_fabric_for(Card& own, bool spread) {
    start_poller();
    directory->fabric = std::make_unique<OfiTransport>(!directory->network_forced, spread, network_recipient(),
                                                       Directory{card_of, expect});
    directory->fabric->describe_in(own);
    // Some providers leave files behind unless they are closed. A child that has been forked must not do that.
    static const pid_t owner = getpid();
    static_cast<void>(std::atexit([] {
        if (getpid() == owner && directory->fabric && directory->fabric->has_left()) directory->fabric.reset();
    }));
}

/// Every rank comes to the same verdict: all use the fabric, or none does.
void agree_on_fabric(const Card& own) {
    for (Rank rank = 0; directory->fabric && rank < job().size; ++rank) {
        const Card other = card_of(rank);
        if (other.fabric == own.fabric) continue;
        if (directory->network_forced) {
            fail(Err::other, "this rank has libfabric's provider '{}', but {} has '{}'", own.fabric, other.label(),
                 other.fabric);
        }
        if (logs("connect")) say(text("using TCP, because {} lacks the provider {}", other.label(), own.fabric));
        directory->fabric.reset();
    }
}

void open_network(std::string_view transport, bool spread) {
    Card own = plain_card();
    if (transport == "ofi") {
        open_fabric_for(own, spread);
    } else {
        add_ip_addresses(own);
    }
    try {
        if (transport == "auto" && has_rdma_hardware()) open_fabric_for(own, spread);
    } catch (const Error& error) {
        if (job().rank == 0 || logs("connect")) say(text("warning: using TCP despite RDMA hardware: {}", error.what()));
    }
    directory->rank_cards = job().launcher->exchange(own.encoded());
    agree_on_fabric(own);
    place_ranks();
}

bool peers_have_everything() {
    const bool over_sockets = !directory->sockets || directory->sockets->take_leave();
    return (!directory->fabric || directory->fabric->take_leave()) && over_sockets;
}

}  // namespace

void open_directory() {
    const std::string& transport = parameter("transport").value;
    const bool spread = std::ranges::adjacent_find(job().machines, std::not_equal_to()) != job().machines.end();
    if (spread && transport == "shm") fail(Err::other, "CHORUS_TRANSPORT is shm, but the job spans several machines");
    directory->network_forced = transport == "tcp" || transport == "ofi";
    peer_table->resize(job().size);
    if (spread || (directory->network_forced && job().size > 1)) open_network(transport, spread);
}

void take_leave_of_peers() {
    // Nothing announces an acknowledgement.
    for (Nanoseconds pause = 20 * microsecond; !peers_have_everything();
         pause = std::min(2 * pause, 10 * millisecond)) {
        wait_for_descriptors({}, now() + pause);
    }
}

Route route_to(PeerId id) {
    return shares_memory_with(id) ? Route::shm : directory->fabric && !is_guest(id) ? Route::ofi : Route::tcp;
}

Peer& meet(PeerId id) {
    if (in_forked_child() && id != job().rank) fail(Err::other, "{}", child_has_no_peers);
    announce(EventKind::peer_met, id);
    std::unique_ptr<Link> link;
    if (route_to(id) == Route::shm) {
        link = shared_memory().connect(id);
        if (id != job().rank) log_connection(card_of(id), "shared memory");
    } else if (route_to(id) == Route::ofi) {
        link = directory->fabric->connect(id);
    } else {
        link = sockets().connect(id, identity_of(id));
    }
    return *((*peer_table)[id] = std::make_unique<Peer>(id, std::move(link)));
}

std::uint64_t island_of(PeerId id) {
    const Job& own = job();
    if (id >= own.size) return guest(id).island;
    if (directory->network_forced) return fingerprint_of(identity_of(id));
    return own.machines.empty() ? own.id : mix(own.id, own.machines[id]);
}

Doorbell& doorbell_of(PeerId id) { return shared_memory().doorbell(id); }

std::uint64_t machine_of(PeerId id) {
    if (is_guest(id)) return guest(id).machine;
    return directory->rank_machines.empty() ? this_machine() : directory->rank_machines[id];
}

ProcessId identity_of(PeerId id) { return is_guest(id) ? guest(id).identity : ProcessId{job().id, id}; }

PeerId peer_with(ProcessId identity) {
    const std::optional<PeerId> known = find_peer(identity);
    if (!known || (is_guest(*known) && guest(*known).island == 0))
        fail(Err::comm, "a process of another job cannot be reached");
    return *known;
}

std::string own_card(Reach reach) {
    Card card = plain_card();
    card.secret = job().secret;
    if (!directory->network_forced) card.local_name = sockets().reception.local_name();
    if (directory->network_forced || (reach == Reach::any_machine && parameter("transport").value != "shm"))
        add_ip_addresses(card);
    return card.encoded();
}

PeerId peer_from_card(std::string_view bytes) {
    Card card = Card::decode(bytes);
    const PeerId id = find_or_add_peer(card.identity);
    if (is_guest(id) && card.addresses.size() >= guest(id).addresses.size()) guest(id) = std::move(card);
    return id;
}

void forget_peers(std::span<const PeerId> ids) {
    for (const PeerId id : ids) {
        if (is_guest(id) && directory->sockets) directory->sockets->hang_up(identity_of(id));
    }
}

}  // namespace chorus
