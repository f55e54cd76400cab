#include "platform/linux/socket_network.hpp"

#include <unistd.h>

#include <cstdlib>

#include "process/log.hpp"
#include "process/parameters.hpp"
#include "process/process.hpp"

namespace chorus {

/// Some providers leave files behind unless they are closed, so an exit handler does that.
struct FabricOwner {
    SocketNetwork* network = nullptr;
    pid_t pid = 0;  ///< A forked child must not close its parent's.
};

SocketNetwork::SocketNetwork(const Job& job, NetworkUser& user, ShmTransport& shm)
    : job_(job),
      user_(user),
      transport_(parameter("transport").value),
      forced_(transport_ == "tcp" || transport_ == "ofi"),
      sockets_({job, loop_}, shm, user) {}

SocketNetwork::~SocketNetwork() {
    if (process.fabric_owner->network == this) *process.fabric_owner = {};
}

void SocketNetwork::open_for_job(Address& own, bool several_nodes) {
    if (transport_ == "ofi") return open_ofi(own, several_nodes);
    listen_for_tcp(own);
    try {
        if (transport_ == "auto" && has_rdma_hardware()) open_ofi(own, several_nodes);
    } catch (const Error& error) {
        if (job_.rank == 0 || logs("connect")) say(text("warning: using TCP despite RDMA hardware: {}", error.what()));
    }
}

// Every rank comes to the same verdict: all use the fabric, or none does.
void SocketNetwork::agree_with_job(const Address& own) {
    for (Rank rank = 0; fabric_ && rank < job_.size; ++rank) {
        const Address other = user_.address_of(rank);
        if (other.fabric == own.fabric) continue;
        if (forced_) {
            fail(Err::other, "this rank has libfabric's provider '{}', but {} has '{}'", own.fabric, other.label(job_),
                 other.fabric);
        }
        if (logs("connect")) say(text("using TCP, because {} lacks the provider {}", other.label(job_), own.fabric));
        fabric_.reset();
    }
}

void SocketNetwork::open_for_guests(Address& own, Reach reach) {
    if (!forced_) own.local_name = sockets_.listener.local_name();
    if (forced_ || (reach == Reach::any_machine && transport_ != "shm")) listen_for_tcp(own);
}

std::unique_ptr<Link> SocketNetwork::connect(PeerId id, ProcessId identity) {
    return route_to(id) == Route::ofi ? fabric_->connect(id) : sockets_.connect(id, identity);
}

bool SocketNetwork::close() {
    const bool sockets_closed = sockets_.close();
    const bool fabric_closed = !fabric_ || fabric_->close();
    return sockets_closed && fabric_closed;
}

bool SocketNetwork::poll(bool busy) {
    const bool fabric_worked = fabric_ && fabric_->poll();
    if (fabric_worked) loop_.hurry();
    return loop_.poll(busy) || fabric_worked;
}

Nanoseconds SocketNetwork::longest_sleep() {
    if (!loop_.may_sleep()) return 0;
    // No wake-up reaches our socket from a rank that shares our memory but has a network namespace of its own.
    return fabric_ ? fabric_->longest_sleep() : second;
}

int SocketNetwork::arm_descriptor(Doorbell& bell, Nanoseconds limit) {
    const Nanoseconds longest = std::max<Nanoseconds>(longest_sleep(), 1);
    return wait_.arm_descriptor(bell, limit > 0 ? std::min(limit, longest) : longest);
}

void SocketNetwork::listen_for_tcp(Address& own) {
    own.addresses = own_addresses();
    own.port = sockets_.listener.port();
}

void SocketNetwork::open_ofi(Address& own, bool several_nodes) {
    fabric_ = std::make_unique<OfiTransport>(job_, loop_, user_, /*hardware_only=*/!forced_, several_nodes);
    fabric_->describe_in(own);
    *process.fabric_owner = {this, getpid()};
    static_cast<void>(std::atexit(close_fabric_at_exit));
}

void SocketNetwork::close_fabric_at_exit() {
    const auto [network, pid] = *process.fabric_owner;
    if (pid == getpid() && network->fabric_ && network->fabric_->is_closed()) network->fabric_.reset();
}

}  // namespace chorus
