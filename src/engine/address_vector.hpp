// The address vector: who each peer is, and where. The job's ranks come first. The processes of other jobs, called
// guests, follow in the order in which they are met.
#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "process/range_list.hpp"
#include "transport/network.hpp"

namespace chorus {

class Worker;

class AddressVector : Pinned {
public:
    explicit AddressVector(Worker& worker);

    /// If the job needs a network, this publishes the rank's address. Under mpiexec it waits for no other rank.
    void open();

    /// After that: returns once every rank's address is known.
    void await_job();

    /// Whether it has published one.
    [[nodiscard]] bool on_network() const { return exchanged_; }

    /// After a checkpoint: publishes a new address, and waits for those of all other ranks.
    void exchange_again();

    /// For a session, which does not wait for that. Before it first reaches for some peers, it has to await those.
    void go_ahead() const;
    void await_peers(const RangeList& peers);

    [[nodiscard]] int size() const { return job_.size + static_cast<int>(guests_.size()); }
    [[nodiscard]] bool is_guest(PeerId id) const { return id >= job_.size; }
    [[nodiscard]] ProcessId identity_of(PeerId id) const {
        return is_guest(id) ? guest(id).identity : ProcessId{job_.id, id};
    }
    [[nodiscard]] Address address_of(PeerId id) const;

    /// Equal for processes that map the same job memory and talk through it. Every process gets the same answer.
    [[nodiscard]] std::uint64_t node_of(PeerId id) const;
    [[nodiscard]] bool shares_memory_with(PeerId id) const { return node_of(id) == node_of(job_.rank); }

    /// How many of `peers`, from that place on, are sure to be on one node: at least one.
    [[nodiscard]] int run_on_node(const RangeList::Range& peers, int place) const;

    /// The number of nodes, if all of `peers` are of a job whose ranks are dealt round those one by one. Else zero.
    [[nodiscard]] int round_of(const RangeList::Range& peers) const {
        return is_guest(peers.most()) || network_forced_ ? 0 : job_.round;
    }

    /// Equal for processes on one machine, whatever their jobs and transport.
    [[nodiscard]] std::uint64_t own_machine() const;
    [[nodiscard]] bool shares_machine_with(PeerId id) const;

    /// Whether both are on oversubscribed nodes with one kernel, as containers may be. Every process gets the same
    /// answer.
    [[nodiscard]] bool compete_for_cpus(PeerId one, PeerId other) const;

    [[nodiscard]] Route route_to(PeerId id) const;

    /// Fails for a guest whose address we have not seen.
    [[nodiscard]] PeerId peer_with(ProcessId identity) const;

    /// The same, but adds a guest, whose address may come later.
    PeerId find_or_add(ProcessId identity);

    /// What a guest needs to reach this process; starts listening for it. The address holds this job's secret.
    /// Either of two processes may send first, but only once it has the other's address.
    std::string own_address(Reach reach);

    /// Finds the process, or adds it. Fails if `address` is not one, or is from another release.
    PeerId insert(std::string_view address);

    /// The guests that share a communicator with this process.
    std::set<PeerId> connected_guests;

private:
    [[nodiscard]] const Address& guest(PeerId id) const { return guests_[id - job_.size]; }
    [[nodiscard]] std::optional<PeerId> find(ProcessId identity) const;
    [[nodiscard]] bool has_address(PeerId id) const;
    [[nodiscard]] Address plain_address() const;

    Worker& worker_;
    const Job& job_;
    const bool network_forced_;
    bool exchanged_ = false;
    bool job_awaited_ = false;
    mutable std::uint64_t own_machine_ = 0;  ///< Worked out when it is first needed, because that takes an address.
    std::vector<Address> guests_;
    std::map<ProcessId, PeerId> guest_ids_;
};

}  // namespace chorus
