#include "transport/ofi/ofi_transport.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "process/abort_trap.hpp"
#include "process/parameters.hpp"

namespace chorus {
namespace {

constexpr Count receive_buffer_size = round_up(ofi::packet_capacity, cache_line);

/// Both ends must come to the same number. In a larger job, more peers can fill theirs at once.
int window_for(const Job& job) { return std::clamp(1024 / job.size, 32, 128); }

/// One for each peer, beyond what a burst from one takes. Providers keep a message that finds none, and copy it later.
int receives_for(const Job& job) { return std::min(30 + job.size, 128); }
Count receive_bytes_for(const Job& job) { return receives_for(job) * receive_buffer_size; }

FabricNeeds needs_of(const Job& job, OfiTransport::Purpose purpose, bool several_nodes) {
    const bool between_nodes = purpose == OfiTransport::Purpose::between_nodes;
    return {.job = job,
            .hardware = between_nodes,
            .same_machine = !between_nodes,
            .other_machines = several_nodes,
            .message_size = ofi::packet_capacity,
            .peers = job.size - (between_nodes ? job.memory.page->size : 1),
            .window = window_for(job),
            .packet_bytes = (receives_for(job) + ofi::PacketPool::least_packets) * receive_buffer_size};
}

}  // namespace

void OfiTransport::Inbound::completed(Count size, const std::string& failure) {
    // A failure here names no sender, and may be an overlong message from outside the job.
    filled = failure.empty() ? size : 0;
    transport.arrived(*this);
}

OfiTransport::OfiTransport(const Job& job, EventLoop& loop, NetworkUser& user, Purpose purpose, bool several_nodes)
    : receive_memory_(std::make_unique_for_overwrite<std::byte[]>(receive_bytes_for(job))),
      fabric_(open_fabric(needs_of(job, purpose, several_nodes))),
      receive_region_(ofi::register_packets(*fabric_, {receive_memory_.get(), receive_bytes_for(job)})),
      context_{job, loop, user, *fabric_, static_cast<std::uint32_t>(window_for(job))},
      in_trial_(purpose == Purpose::between_nodes) {
    if (fabric_->wait_descriptor >= 0) {
        Descriptor copy(fcntl(fabric_->wait_descriptor, F_DUPFD_CLOEXEC, 0));
        if (!copy) fail_system("wait for libfabric");
        wake_up_.emplace(loop, std::move(copy), EPOLLIN, [](std::uint32_t /*events*/) { return false; });
    }
    for (Count i = 0; i < std::min<Count>(receives_for(job), fabric_->most_receives); ++i)
        post(inbound_.emplace_back(*this, receive_memory_.get() + i * receive_buffer_size));
}

OfiTransport::~OfiTransport() {
    wake_up_.reset();
    fabric_->stop();
    retired_packets_ = context_.packets.retire();
}

void OfiTransport::describe_in(Address& own) const {
    own.fabric = fabric_->provider;
    own.fabric_address = fabric_->own_address;
}

std::string OfiTransport::try_out(Rank partner) {
    const Parameter& timeout = parameter("connect_timeout");
    const auto probe = [&] {
        try {
            trial_.send(ofi::PacketType::probe, partner, peer(partner).address);
            for (const Nanoseconds deadline = now() + timeout.number;
                 !trial_.echoed && trial_.failure.empty() && now() < deadline;) {
                if (!poll()) usleep(200);
            }
        } catch (const std::exception& error) {
            trial_.failure = error.what();
        }
    };
    // psm2 and psm3 abort the process if they cannot connect.
    provider_aborted_ = aborts(probe);
    if (provider_aborted_) {
        trial_.failure = "the provider has given up on the connection";
        fabric_->may_close = false;
    } else if (trial_.echoed) {
        return {};
    }
    return text(
        "cannot reach {} over ofi ({}): {}", context_.user.address_of(partner).label(context_.job), fabric_->label(),
        trial_.failure.empty() ? text("no answer within {}={}", timeout.variable(), timeout.value) : trial_.failure);
}

void OfiTransport::end_trial(bool passed) {
    in_trial_ = false;
    if (passed) return;
    wake_up_.reset();
    context_.closed = true;
}

OfiTransport::Peer& OfiTransport::peer(Rank rank) {
    if (const auto known = peers_.find(rank); known != peers_.end()) return known->second;
    const Address address = context_.user.address_of(rank);
    if (address.fabric != fabric_->provider) {
        fail(Err::other, "this rank has libfabric's provider '{}', but {} has '{}'", fabric_->provider,
             address.label(context_.job), address.fabric);
    }
    return peers_.emplace(rank, Peer{fabric_->add_peer(address.fabric_address)}).first->second;
}

std::unique_ptr<Link> OfiTransport::connect(Rank rank) {
    Peer& known = peer(rank);
    auto channel = std::make_unique<ofi::Channel>(context_, rank, known.address);
    known.channel = channel.get();
    log_connection(context_.job, context_.user.address_of(rank), text("ofi ({})", fabric_->label()));
    return channel;
}

bool OfiTransport::close() {
    bool done = context_.losses.empty();
    for (const auto& [rank, known] : peers_) done &= known.channel == nullptr || known.channel->close();
    return context_.closed = done;
}

CheckpointObstacle OfiTransport::obstacle_to_checkpoint() const {
    if (provider_aborted_) return CheckpointObstacle::aborted_provider;
    // Peers keep the key of a window, which would mean nothing to the next endpoint.
    return fabric_->regions_for_windows > 0 ? CheckpointObstacle::card_window : CheckpointObstacle::none;
}

// Receiving.

void OfiTransport::post(Inbound& buffer) {
    if (!fabric_->receive({buffer.bytes, ofi::packet_capacity}, *receive_region_, buffer)) unposted_.push_back(&buffer);
}

void OfiTransport::arrived(Inbound& buffer) {
    if (buffer.filled >= Count{sizeof(ofi::Header)}) {
        const auto header = load<ofi::Header>(buffer.bytes);
        if (in_trial_ && header.type < ofi::PacketType::probe) return held_.push_back(&buffer);
        dispatch(header, {buffer.bytes, static_cast<std::size_t>(buffer.filled)});
    }
    post(buffer);
}

void OfiTransport::dispatch(const ofi::Header& header, std::span<const std::byte> packet) {
    const Job& job = context_.job;
    const bool for_channel = header.type < ofi::PacketType::probe;
    const auto known = peers_.find(header.from);
    if (for_channel && known != peers_.end() && known->second.channel != nullptr)
        return known->second.channel->arrived(packet);

    if (header.from < 0 || header.from >= job.size || header.proof != ofi::proof_for(job, header.from, job.rank))
        return;
    if (for_channel) {
        context_.user.expect({job.id, header.from});
        if (ofi::Channel* channel = peer(header.from).channel) channel->arrived(packet);
    } else if (header.type == ofi::PacketType::probe) {
        trial_.send(ofi::PacketType::echo, header.from, peer(header.from).address);
    } else {
        trial_.echoed = true;
    }
}

// Progress.

bool OfiTransport::poll() {
    if (provider_aborted_) return false;
    bool worked = fabric_->poll();
    if (in_trial_ || !held_.empty() || !unposted_.empty() || !context_.to_retry.empty()) worked |= retry();
    if (card_.has_backlog()) worked |= card_.advance();
    worked_ |= worked;
    return worked;
}

bool OfiTransport::retry() {
    for (Inbound* buffer : std::exchange(unposted_, {})) post(*buffer);
    if (in_trial_) {
        trial_.advance();
        return false;
    }
    bool worked = !held_.empty();
    for (Inbound* buffer : std::exchange(held_, {})) arrived(*buffer);
    retrying_.swap(context_.to_retry);
    for (ofi::Channel* channel : retrying_) worked |= channel->retry();
    retrying_.clear();
    return worked;
}

Nanoseconds OfiTransport::longest_sleep() {
    const Nanoseconds time = now();
    if (std::exchange(worked_, false)) idle_since_ = time;

    // Most injected packets are soon acknowledged by an answer. For the others, the progress thread would stand by for
    // ever.
    if (context_.to_flush.empty()) {
        flush_at_ = 0;
    } else if (flush_at_ == 0) {
        flush_at_ = time + millisecond;
    } else if (time >= flush_at_) {
        for (ofi::Channel* channel : std::exchange(context_.to_flush, {})) channel->flush();
        flush_at_ = 0;
    }

    const Fabric::Sleep sleep = fabric_->prepare_to_sleep();
    if (sleep == Fabric::Sleep::not_now || !held_.empty()) return 0;
    const bool refused = std::exchange(context_.refused, false) || !unposted_.empty();
    // Providers also make connections and resend packets only when they are polled.
    const Nanoseconds longest = refused ? 200 * microsecond : flush_at_ != 0 ? millisecond : 10 * millisecond;
    return sleep == Fabric::Sleep::until_woken ? longest : std::min(longest, longest_unwatched_sleep(time));
}

/// The steps inside a transfer give no completion, and such a provider may take each only when it is polled. So the
/// worker stays awake for them, but for a moment now and then in which other threads can have the lock.
Nanoseconds OfiTransport::longest_unwatched_sleep(Nanoseconds time) {
    const Nanoseconds idle = time - idle_since_;
    if (fabric_->regions_for_reads == 0 && !context_.packets.any_in_use())
        return std::clamp(idle / 8, 50 * microsecond, millisecond);
    // After so long, it is likelier that an exposed message has no receive yet.
    if (idle < 100 * millisecond && time - awake_since_ < millisecond && !context_.job.oversubscribed) return 0;
    awake_since_ = time;
    return microsecond;
}

}  // namespace chorus
