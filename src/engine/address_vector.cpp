#include "engine/address_vector.hpp"

#include <algorithm>
#include <ranges>

#include "engine/progress/wait.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"

namespace chorus {

AddressVector::AddressVector(Worker& worker)
    : worker_(worker),
      job_(worker.job),
      network_forced_(parameter("transport").value == "tcp" || parameter("transport").value == "ofi") {}

void AddressVector::open() {
    const bool several_nodes = !job_.nodes.empty();
    if (several_nodes && parameter("transport").value == "shm")
        fail(Err::other, "CHORUS_TRANSPORT is shm, but the job spans several machines");
    if (!several_nodes && (!network_forced_ || job_.size == 1)) return;
    Address own = plain_address();
    worker_.network().open_for_job(own, several_nodes);
    const bool all_published = job_.launcher->publish(own.encoded());
    exchanged_ = true;
    worker_.network().begin_agreement(own);
    if (!worker_.network().has_agreed()) job_.state->needs_all_ranks = true;
    if (all_published) await_job();
}

void AddressVector::exchange_again() {
    exchanged_ = false;
    own_machine_ = 0;
    Address own = plain_address();
    worker_.network().reopen_for_job(own);
    job_.launcher->publish(own.encoded());
    exchanged_ = true;
    job_.launcher->await_all();
}

void AddressVector::go_ahead() const {
    if (exchanged_ && !job_awaited_) job_.launcher->go_ahead();
}

bool AddressVector::has_address(PeerId id) const {
    return !exchanged_ || job_awaited_ || is_guest(id) || job_.launcher->has_address(id);
}

void AddressVector::await_peers(const RangeList& peers) {
    if (!exchanged_ || job_awaited_) return;
    for (const PeerId id : peers) {
        if (worker_.network().has_agreed() && job_.launcher->has_all_addresses()) return;
        if (shares_memory_with(id)) continue;
        wait_until(
            worker_, [&] { return has_address(id); },
            [&](Needs& needs) { needs.add("MPI_Session_init", std::array{id}); });
        if (worker_.network().has_agreed()) continue;
        const ExternalWait agreeing("is agreeing with all ranks on a network");
        wait_until(worker_, [&] { return worker_.network().has_agreed(); });
        worker_.note_start();
    }
}

void AddressVector::await_job() {
    if (!exchanged_ || std::exchange(job_awaited_, true)) return;
    job_.launcher->await_all();
    worker_.network().await_agreement();
    worker_.note_start();
}

Address AddressVector::plain_address() const {
    return {.identity = identity_of(job_.rank),
            .machine = own_machine(),
            .node = node_of(job_.rank),
            .host = host_name(),
            .oversubscribed_kernel = job_.memory.page->oversubscribed_kernel};
}

Address AddressVector::address_of(PeerId id) const {
    if (is_guest(id)) return guest(id);
    Address address = exchanged_ ? Address::decode(job_.launcher->address_of(id)) : Address{identity_of(id)};
    address.secret = job_.secret;
    return address;
}

std::uint64_t AddressVector::node_of(PeerId id) const {
    if (is_guest(id)) return guest(id).node;
    if (network_forced_) return fingerprint_of(identity_of(id));
    return job_.nodes.empty() ? job_.id : mix(job_.id, job_.nodes[id]);
}

int AddressVector::run_on_node(const RangeList::Range& peers, int place) const {
    const PeerId first = peers.at(place);
    // Local ranks rise with ranks, so if they are as far apart as the ranks, no other node has a rank in between.
    const auto adjoins = [&](int further) {
        const PeerId id = peers.at(further);
        if (is_guest(id) || is_guest(first) || network_forced_) return false;
        return job_.nodes.empty() ||
               (job_.nodes[id] == job_.nodes[first] && job_.local_ranks[id] - job_.local_ranks[first] == id - first);
    };
    if (place + 1 == peers.count || !adjoins(place + 1)) return 1;
    const auto places = std::views::iota(place + 1, peers.count);
    return 1 + static_cast<int>(std::ranges::partition_point(places, adjoins) - places.begin());
}

/// The launcher has the last word: ranks that it has given different memories are apart, whatever their kernels say.
/// So another node that has rank 0's kernel, as a pretend host does, counts as a machine of its own. If rank 0 has yet
/// to start, it is taken to have another kernel, as it has on any real cluster.
std::uint64_t AddressVector::own_machine() const {
    const std::uint64_t kernel = worker_.platform.machine();
    if (!exchanged_ || shares_machine_with(0)) return kernel;
    if (own_machine_ == 0) {
        const bool taken = has_address(0) && address_of(0).machine == kernel;
        own_machine_ = taken ? mix(kernel, mix(job_.id, job_.nodes[job_.rank])) : kernel;
    }
    return own_machine_;
}

bool AddressVector::shares_machine_with(PeerId id) const {
    if (is_guest(id)) return guest(id).machine == own_machine();
    return job_.nodes.empty() || job_.nodes[id] == job_.nodes[job_.rank];
}

bool AddressVector::compete_for_cpus(PeerId one, PeerId other) const {
    const auto kernel_of = [&](PeerId id) {
        return !is_guest(id) && shares_machine_with(id) ? job_.memory.page->oversubscribed_kernel
                                                        : address_of(id).oversubscribed_kernel;
    };
    const std::uint64_t kernel = kernel_of(one);
    return kernel != 0 && kernel == kernel_of(other);
}

Route AddressVector::route_to(PeerId id) const {
    return shares_memory_with(id) ? Route::shm : worker_.network().route_to(id);
}

std::optional<PeerId> AddressVector::find(ProcessId identity) const {
    if (identity.job == job_.id)
        return identity.rank >= 0 && identity.rank < job_.size ? std::optional<PeerId>(identity.rank) : std::nullopt;
    const auto known = guest_ids_.find(identity);
    return known != guest_ids_.end() ? std::optional(known->second) : std::nullopt;
}

PeerId AddressVector::peer_with(ProcessId identity) const {
    const std::optional<PeerId> known = find(identity);
    if (!known || (is_guest(*known) && guest(*known).node == 0))
        fail(Err::comm, "a process of another job cannot be reached");
    return *known;
}

PeerId AddressVector::find_or_add(ProcessId identity) {
    if (const std::optional<PeerId> known = find(identity)) return *known;
    if (identity.job == job_.id) fail(Err::other, "this job has no rank {}", identity.rank);
    guests_.push_back({identity});
    return guest_ids_[identity] = size() - 1;
}

std::string AddressVector::own_address(Reach reach) {
    Address own = plain_address();
    own.secret = job_.secret;
    worker_.network().open_for_guests(own, reach);
    return own.encoded();
}

PeerId AddressVector::insert(std::string_view address) {
    Address decoded = Address::decode(address);
    const PeerId id = find_or_add(decoded.identity);
    if (is_guest(id) && decoded.addresses.size() >= guest(id).addresses.size())
        guests_[id - job_.size] = std::move(decoded);
    return id;
}

}  // namespace chorus
