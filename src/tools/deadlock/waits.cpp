#include "tools/deadlock/waits.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "coll/relay.hpp"
#include "coll/select/selection.hpp"
#include "engine/progress/call.hpp"
#include "os/processes.hpp"
#include "process/call_stack.hpp"
#include "tools/check/reporting.hpp"
#include "tools/profile/recorder.hpp"

namespace chorus::tools {
namespace {

constexpr std::size_t most_unreceived = 64;
constexpr std::size_t most_communicators = 1024;
static_assert(Selection::lanes.size() == collective_lanes);

/// How the names begin of the calls that return without waiting.
constexpr std::string_view polling_calls[] = {"MPI_Test",     "MPI_Iprobe",  "MPI_Improbe", "MPI_Request_get_status",
                                              "MPI_Win_test", "MPI_Parrived"};

/// By the context of their point-to-point messages.
std::map<Context, Comm*> known_comms() {
    std::vector<Comm*> comms = Object::all<Comm>();
    comms.insert(comms.end(), {predefined_comm(comm_world), predefined_comm(comm_self)});
    std::map<Context, Comm*> known;
    for (Comm* comm : comms) {
        if (comm != nullptr) known[comm->context(Channel::point_to_point)] = comm;
    }
    return known;
}

std::vector<RankRange> ranges_in_job(const Worker& worker, const auto& ids) {
    std::vector<Rank> ranks(ids.begin(), ids.end());
    std::erase_if(ranks, [&](PeerId id) { return worker.peers.is_guest(id); });
    return chorus::ranges_of(std::move(ranks));
}

Need need_on(const Comm& comm, Need::Kind kind, int tag) {
    return {.kind = kind,
            .context = comm.context(Channel::point_to_point),
            .comm = comm.name.empty() ? label_of(comm) : comm.name,
            .tag = tag};
}

Need transfer_on(const Comm& comm, Need::Kind kind, int tag, Rank peer) {
    Need need = need_on(comm, kind, tag);
    if (peer == any_source) {
        need.others = ranges_in_job(comm.worker, comm.partners->members);
    } else {
        const PeerId id = (*comm.partners)[peer];
        need.peer = comm.worker.peers.is_guest(id) ? outsider : id;
        need.peer_in_comm = peer;
    }
    return need;
}

class Collector final : public Needs {
public:
    Collector(const Worker& worker, WaitingCall& wait) : worker_(worker), wait_(wait) {}

    void add(const Request& request) override {
        if (request.active() && !request.done()) request.describe(*this);
    }

    void add(const Operation& operation) override {
        if (operation.done() || full()) return;
        if (const auto* receive = dynamic_cast<const Receive*>(&operation)) return add(receive->envelope);
        if (const auto* send = dynamic_cast<const Send*>(&operation)) return add_send(*send);
        if (const auto* schedule = dynamic_cast<const Schedule*>(&operation)) return add_schedule(*schedule);
        add("a request");
    }

    void add(Envelope wanted) override {
        const Comm* comm = comm_with(wanted.context);
        if (comm == nullptr) return add("a message that is part of this call");
        keep(transfer_on(*comm, Need::Kind::receive, wanted.tag, wanted.source));
    }

    void add(const Comm& comm, int tag) override { add_collective(comm, tag, ""); }

    void add(std::string_view what, std::span<const PeerId> from = {}) override {
        keep({.kind = Need::Kind::other, .what = std::string(what), .others = ranges_in_job(worker_, from)});
    }

private:
    void add_send(const Send& send) {
        const PeerId to = send.destination().id;
        const Comm* comm = comm_with(send.envelope().context);
        if (comm == nullptr) return add("the receipt of a message that is part of this call", {&to, 1});
        Need need = transfer_on(*comm, Need::Kind::send, send.envelope().tag, comm->partners->rank_of(to));
        need.what = text("{} byte{}", send.size(), send.size() == 1 ? "" : "s");
        keep(std::move(need));
    }

    void add_schedule(const Schedule& schedule) {
        if (const Schedule::Label* label = schedule.label) return add_collective(*label->comm, label->tag, label->call);
        const std::size_t before = wait_.needs.size();
        for (const Operation& part : schedule.parts()) add(part);
        if (wait_.needs.size() == before) add("a request");
    }

    void add_collective(const Comm& comm, int tag, const char* call) {
        Need need = need_on(comm, Need::Kind::collective, tag);
        need.what = call;
        std::vector<PeerId> members(comm.group->members.begin(), comm.group->members.end());
        members.insert(members.end(), comm.partners->members.begin(), comm.partners->members.end());
        need.others = ranges_in_job(worker_, members);
        keep(std::move(need));
    }

    [[nodiscard]] const Comm* comm_with(Context context) const {
        const auto found = comms_.find(context);
        return found != comms_.end() ? found->second : nullptr;
    }

    /// If so, counts one more need as left out.
    bool full() {
        if (wait_.needs.size() < WaitingCall::most_needs) return false;
        ++wait_.needs_left_out;
        return true;
    }

    void keep(Need need) {
        if (!full()) wait_.needs.push_back(std::move(need));
    }

    const Worker& worker_;
    WaitingCall& wait_;
    const std::map<Context, Comm*> comms_ = known_comms();
};

bool is_open_generalized(const Request* request) {
    return dynamic_cast<const GeneralizedRequest*>(request) != nullptr && !request->done();
}

std::string doubt_about(Worker& worker, int stalled_threads) {
    if (const char* reason = ExternalWait::reason_now()) return reason;
    if (!worker.peers.connected_guests.empty()) return "is connected to another job";
    if (!worker.all_sent() || worker.service<Relay>().holds_blocks()) return "has messages that are yet to leave";
    if (std::ranges::any_of(Object::all<Request>(), is_open_generalized)) return "has an open generalized request";
    // Each session may have a thread of its own.
    const bool threads_may_call = process.lifecycle.any_thread_may_call || process.lifecycle.users > 1;
    const int own_threads = (worker.progress_thread.exists() ? 1 : 0) + (has_recording_thread() ? 1 : 0) +
                            (worker.job.state->checkpoint.listens ? 1 : 0);
    if (threads_may_call && own_thread_count() != stalled_threads + own_threads)
        return "has another thread, which may yet call MPI";
    return "";
}

}  // namespace

WaitingCall describe_wait(const Worker& worker, Subject subject) {
    if (!Call::in_program()) return {};
    WaitingCall wait{.call = Call::current()->name(), .stack = stack_of_caller()};
    wait.polling =
        std::ranges::any_of(polling_calls, [&](std::string_view start) { return wait.call.starts_with(start); });
    Collector needs(worker, wait);
    subject.describe(needs);
    wait.one_is_enough = needs.one_is_enough;
    return wait;
}

void describe_rank(Worker& worker, RankAnswer& answer, int stalled_threads) {
    answer.doubt = doubt_about(worker, stalled_threads);
    const std::map<Context, Comm*> comms = known_comms();
    for (const auto& [context, comm] : comms) {
        if (!comm->collectives || answer.collectives.size() >= collective_lanes * most_communicators) continue;
        for (const Selection::Lane lane : Selection::lanes)
            answer.collectives.push_back({context, Selection::of(*comm).coming_tag(lane)});
    }
    std::set<std::tuple<Context, Rank, int>> seen;
    const auto note_unreceived = [&](const Message& message) {
        const auto [context, source, tag] = message.envelope;
        if (seen.size() < most_unreceived && comms.contains(context) && seen.emplace(context, source, tag).second)
            answer.unreceived.push_back(transfer_on(*comms.at(context), Need::Kind::receive, tag, source));
    };
    for (const Worker* each : worker.with_sides()) each->unexpected.for_each(note_unreceived);
}

}  // namespace chorus::tools
