#include "platform/linux/socket_network.hpp"

#include <unistd.h>

#include <cstdlib>

#include "os/background_thread.hpp"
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
    if (transport_ == "ofi") {
        fabric_ = open_ofi(own, OfiTransport::Purpose::all_ranks, several_nodes);
        return;
    }
    listen_for_tcp(own);
    if (forced_ || !has_rdma_hardware()) return;
    try {
        candidate_ = open_ofi(own, OfiTransport::Purpose::between_nodes, several_nodes);
    } catch (const Error& error) {
        own.why_no_fabric = error.what();
    }
    if (candidate_) agreement_.emplace(job_, user_, own);
}

void SocketNetwork::begin_agreement(const Address& own) {
    if (!candidate_ && own.why_no_fabric.empty()) return;
    std::packaged_task<bool()> agreeing([this, own] { return agree_on_fabric(own); });
    verdict_ = agreeing.get_future();
    background_thread(std::move(agreeing)).detach();
}

/// Every rank comes to the same verdict: all use the fabric, or none does.
bool SocketNetwork::agree_on_fabric(const Address& own) {
    job_.launcher->await_all();  // Or a probe could time out on a partner that waits for a third rank's address.
    const auto answer_probes = [&] {
        try {
            candidate_->poll();
        } catch (const Error&) {
            return;  // The rank that has sent the probe will object.
        }
    };
    const std::string objection = candidate_ ? agreement_->settle(try_out_fabric(own), answer_probes)
                                             : text("{}: {}", own.label(job_), own.why_no_fabric);
    if (objection.empty()) return true;
    // The lowest rank that has the hardware speaks for all.
    for (Rank lower = job_.rank - 1; lower >= 0; --lower) {
        const Address other = user_.address_of(lower);
        if (!other.fabric.empty() || !other.why_no_fabric.empty()) return false;
    }
    print_line(text("warning: using TCP despite RDMA hardware: {}", objection));
    return false;
}

/// Empty if all is well, or if the addresses already show that the job will use TCP.
std::string SocketNetwork::try_out_fabric(const Address& own) {
    // On the next node, if they are filled in order, and one place further on, so that different cards meet.
    Rank partner = (job_.rank + job_.memory.page->size + 1) % job_.size;
    while (job_.nodes[partner] == job_.nodes[job_.rank]) partner = (partner + 1) % job_.size;
    if (!agreement_->reaches(job_.rank) || !agreement_->reaches(partner)) return {};
    const std::string failure = candidate_->try_out(partner);
    return failure.empty() ? "" : text("{}: {}", own.label(job_), failure);
}

void SocketNetwork::take_verdict() {
    if (!verdict_.valid()) return;
    const bool passed = verdict_.get();
    if (!candidate_) return;
    candidate_->end_trial(passed);
    if (passed) fabric_ = std::move(candidate_);
}

void SocketNetwork::await_agreement() {
    if (const Address first = user_.address_of(0); (first.port == 0) != (transport_ == "ofi"))
        fail(Err::other, "CHORUS_TRANSPORT is ofi for only one of this rank and {}", first.label(job_));
    take_verdict();
}

CheckpointObstacle SocketNetwork::obstacle_to_checkpoint() const {
    if (verdict_.valid()) return CheckpointObstacle::starting;
    const OfiTransport* fabric = fabric_ ? fabric_.get() : candidate_.get();
    return fabric != nullptr ? fabric->obstacle_to_checkpoint() : CheckpointObstacle::none;
}

void SocketNetwork::on_checkpoint_event(CheckpointEvent event) {
    if (event == CheckpointEvent::restart) forget_this_machine();
    if (event != CheckpointEvent::checkpoint) return;
    had_fabric_ = fabric_ != nullptr;
    fabric_.reset();
    candidate_.reset();
    agreement_.reset();
    sockets_.forget_own_job();
}

void SocketNetwork::reopen_for_job(Address& own) {
    using enum OfiTransport::Purpose;
    if (transport_ != "ofi") listen_for_tcp(own);
    if (!had_fabric_) return;
    fabric_ = open_ofi(own, transport_ == "ofi" ? all_ranks : between_nodes, !job_.nodes.empty());
    fabric_->end_trial(true);
}

Route SocketNetwork::route_to(PeerId id) {
    if (id >= job_.size) return Route::tcp;
    take_verdict();
    return fabric_ ? Route::ofi : Route::tcp;
}

Card* SocketNetwork::card() {
    take_verdict();
    return fabric_ ? fabric_->card() : nullptr;
}

void SocketNetwork::open_for_guests(Address& own, Reach reach) {
    if (!forced_) own.local_name = sockets_.listener.local_name();
    if (forced_ || (reach == Reach::any_machine && transport_ != "shm")) listen_for_tcp(own);
}

std::unique_ptr<Link> SocketNetwork::connect(PeerId id, ProcessId identity) {
    return route_to(id) == Route::ofi ? fabric_->connect(id) : sockets_.connect(id, identity);
}

bool SocketNetwork::close() {
    if (verdict_.valid()) return false;  // The other ranks need this one's vote.
    const bool sockets_closed = sockets_.close();
    const bool fabric_closed = !fabric_ || fabric_->close();
    return sockets_closed && fabric_closed;
}

bool SocketNetwork::poll(bool busy) {
    if (verdict_.valid() && verdict_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
        take_verdict();
        return true;
    }
    const bool fabric_worked = fabric_ && fabric_->poll();
    if (fabric_worked) loop_.hurry();
    return loop_.poll(busy) || fabric_worked;
}

Nanoseconds SocketNetwork::longest_sleep() {
    if (!loop_.may_sleep()) return 0;
    if (verdict_.valid()) return millisecond;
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

std::unique_ptr<OfiTransport> SocketNetwork::open_ofi(Address& own, OfiTransport::Purpose purpose, bool several_nodes) {
    auto fabric = std::make_unique<OfiTransport>(job_, loop_, user_, purpose, several_nodes);
    fabric->describe_in(own);
    *process.fabric_owner = {this, getpid()};
    static_cast<void>(std::atexit(close_fabric_at_exit));
    return fabric;
}

void SocketNetwork::close_fabric_at_exit() {
    const auto [network, pid] = *process.fabric_owner;
    if (pid != getpid()) return;
    for (std::unique_ptr<OfiTransport>* fabric : {&network->fabric_, &network->candidate_}) {
        if (*fabric && (*fabric)->may_destroy()) fabric->reset();
    }
}

}  // namespace chorus
