#include "transport/tcp/agreement.hpp"

#include <algorithm>
#include <limits>

#include "base/raw_bytes.hpp"
#include "process/parameters.hpp"

namespace chorus {
namespace {

constexpr Count agreement_fan_out = 16;

/// Callers that have yet to say who they are. Beyond this, the oldest is dropped.
constexpr std::size_t most_silent_callers = 64;

struct Vote {
    Vote() = default;
    Vote(const Job& job, Rank to, std::string_view why) : from(job.rank) {
        why.copy(objection.data(), objection.size() - 1);
        proof = proof_for(job, to);
    }

    [[nodiscard]] std::uint64_t proof_for(const Job& job, Rank to) const {
        const std::uint64_t pair = mix(mix(job.id, from), to);
        return keyed_hash({job.secret[0], job.secret[1] ^ pair}, std::as_bytes(std::span(objection)));
    }

    std::uint64_t proof = 0;
    Rank from = 0;
    std::array<char, 500> objection{};
};

/// A connection to a parent or a child, on which one vote goes each way.
struct Voter {
    enum class State : std::uint8_t { silent, voted, gone };

    void read(const Job& job) {
        const ssize_t size = recv(*socket, displace(&vote, filled), sizeof vote - filled, MSG_DONTWAIT);
        if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
        filled += size;
        if (size <= 0) state = State::gone;
        if (filled == sizeof vote) state = vote.proof == vote.proof_for(job, job.rank) ? State::voted : State::gone;
    }

    /// A new connection has room for it. If the other end has gone, its launcher ends the job.
    void write(const Vote& own) const { send(*socket, &own, sizeof own, MSG_NOSIGNAL); }

    Descriptor socket;
    Vote vote{};
    Count filled = 0;
    State state = State::silent;
};

Count first_child_of(Count rank) { return rank * agreement_fan_out + 1; }
Rank parent_of(Rank rank) { return static_cast<Rank>((rank - 1) / agreement_fan_out); }

std::vector<Voter> hear_children(const Job& job, int listener, Count count, const WaitForDescriptors& wait) {
    std::vector<Voter> children;
    std::vector<Voter> callers;
    while (std::ssize(children) < count) {
        std::vector<pollfd> watched{{listener, POLLIN, 0}};
        for (const Voter& caller : callers) watched.push_back({*caller.socket, POLLIN, 0});
        wait(watched, std::numeric_limits<Nanoseconds>::max());
        if (Descriptor socket = accept_from(listener)) {
            if (callers.size() == most_silent_callers) callers.erase(callers.begin());
            callers.push_back({std::move(socket)});
        } else if (errno == EMFILE || errno == ENFILE) {
            fail_system("accept a connection");
        }
        for (Voter& caller : callers) {
            caller.read(job);
            if (caller.state == Voter::State::voted) children.push_back(std::move(caller));
        }
        std::erase_if(callers, [](const Voter& caller) { return caller.state != Voter::State::silent; });
    }
    std::ranges::sort(children, {}, [](const Voter& child) { return child.vote.from; });
    return children;
}

std::string ask_parent(const Job& job, const Address& parent, std::string_view objection,
                       const WaitForDescriptors& wait) {
    std::string tried;
    Voter voter{connect_to_any(in_order_of_promise(parent.addresses, parent.machine == this_machine()),
                               parent.agreement_port, now() + parameter("connect_timeout").number, wait, tried)};
    if (!voter.socket) {
        fail(Err::other,
             "cannot reach {} over TCP, to agree on a transport (CHORUS_TRANSPORT=ofi needs no TCP): tried {}",
             parent.label(job), tried);
    }
    voter.write({job, static_cast<Rank>(parent.identity.rank), objection});
    while (voter.state == Voter::State::silent) {
        pollfd readable{*voter.socket, POLLIN, 0};
        wait({&readable, 1}, std::numeric_limits<Nanoseconds>::max());
        voter.read(job);
    }
    if (voter.state == Voter::State::gone)
        fail(Err::other, "lost the connection to {}, while agreeing on a transport", parent.label(job));
    return voter.vote.objection.data();
}

}  // namespace

Agreement::Agreement(const Job& job, NetworkUser& user, Address& own) : job_(job), user_(user), provider_(own.fabric) {
    if (first_child_of(job.rank) >= job.size) return;
    ListeningSocket listening = listen_on_ip();
    listener_ = std::move(listening.socket);
    own.agreement_port = listening.port;
}

std::string Agreement::objection_to(const Address& other) const {
    if (other.fabric == provider_) return {};
    if (!other.fabric.empty())
        return text("{} has libfabric's provider {}, not {}", other.label(job_), other.fabric, provider_);
    return text("{}: {}", other.label(job_),
                other.why_no_fabric.empty() ? "there is no RDMA device that it may use" : other.why_no_fabric);
}

bool Agreement::reaches(Rank rank) const {
    return user_.address_of(rank).fabric == provider_ && (rank == 0 || reaches(parent_of(rank)));
}

std::string Agreement::settle(std::string objection, const std::function<void()>& meanwhile) {
    const auto wait = [&](std::span<pollfd> descriptors, Nanoseconds deadline) {
        do {
            meanwhile();
            if (poll(descriptors.data(), descriptors.size(), 1) > 0) return true;
        } while (now() < deadline);
        return false;
    };
    const auto note = [&](std::string_view another) {
        if (objection.empty()) objection = another;
    };
    Count voters = 0;
    const Count end = std::min<Count>(first_child_of(job_.rank + 1), job_.size);
    for (Count child = first_child_of(job_.rank); child < end; ++child) {
        const std::string unfit = objection_to(user_.address_of(static_cast<Rank>(child)));
        voters += unfit.empty() ? 1 : 0;
        note(unfit);
    }
    const std::vector<Voter> children = hear_children(job_, *listener_, voters, wait);
    for (const Voter& child : children) note(child.vote.objection.data());
    if (job_.rank > 0) {
        const Address parent = user_.address_of(parent_of(job_.rank));
        const std::string unfit = objection_to(parent);
        objection = unfit.empty() ? ask_parent(job_, parent, objection, wait) : unfit;
    }
    for (const Voter& child : children) child.write({job_, child.vote.from, objection});
    listener_ = {};
    return objection;
}

}  // namespace chorus
