#include "tools/profile/recorder.hpp"

#include <bit>
#include <map>
#include <optional>

#include "base/encoding.hpp"
#include "process/parameters.hpp"
#include "process/short_lock.hpp"
#include "runtime/reports.hpp"
#include "tools/profile/last_records.hpp"
#include "tools/profile/timeline.hpp"
#include "tools/sites.hpp"

namespace chorus::tools {
namespace {

constexpr Count fewest_events = 64;

/// Programs may name every communicator differently.
constexpr std::size_t most_names = 1000;

/// The call that a thread is in.
struct TimedCall {
    TraceEvent event;
    Nanoseconds idle_until = 0;   ///< When the latest step of a wait ended.
    int thread = -1;              ///< Its number in the trace, which lasts from call to call.
    bool tested_in_vain = false;  ///< If so, the whole call counts as waiting.
};
thread_local constinit TimedCall timed;

/// What other threads may know of that.
struct OpenCall {
    int site = TraceEvent::none;
    Nanoseconds start = 0;
};

}  // namespace

struct ProfileState final : IdleObserver {
    void idled(Nanoseconds step_began, Nanoseconds step_ended, bool continues) override {
        // The poll between two steps of one wait was in vain, so it counts too.
        if (continues && timed.idle_until != 0) step_began = timed.idle_until;
        timed.event.waiting += step_ended - step_began;
        timed.idle_until = step_ended;
    }
    void tested_in_vain() override { timed.tested_in_vain = true; }

    bool wants_profile = false;
    bool wants_trace = false;

    /// Queries take no library lock. They reach only these, under the short lock.
    Nanoseconds began = 0;             ///< When the call that started MPI returned.
    std::vector<OpenCall> open_calls;  ///< By thread.
    bool has_thread = false;
    bool cut_short = false;  ///< The last records have been sent.
    std::vector<SiteTotals> totals;
    std::optional<Timeline> timeline;

    std::vector<Traffic> traffic;  ///< By group.
    std::vector<Count> message_sizes = std::vector<Count>(64);
    std::vector<Count> collective_sizes = std::vector<Count>(64);
    std::map<std::tuple<const Algorithm*, int, int>, AlgorithmUse> algorithms;
    std::map<std::string, int> comm_numbers;
    std::vector<std::string> comm_names;
};

namespace {

int number_for(const Comm& comm) {
    ProfileState& all = *process.profile;
    const bool has_room = all.comm_names.size() < most_names || all.comm_numbers.contains(comm.name);
    const auto [entry, added] = all.comm_numbers.try_emplace(has_room ? comm.name : "", all.comm_names.size());
    if (added) all.comm_names.push_back(entry->first);
    return entry->second;
}

/// Null for a process of another job.
Traffic* traffic_to(PeerId peer) {
    std::vector<Traffic>& traffic = process.profile->traffic;
    const int size = process.job->size;
    const int group_size = profile_group_size(size);
    if (traffic.empty()) traffic.resize(divide_up(size, group_size));
    return peer < size ? &traffic[peer / group_size] : nullptr;
}

void count_size(std::vector<Count>& sizes, Count bytes) { ++sizes[std::bit_width(static_cast<std::uint64_t>(bytes))]; }

bool starts_mpi(std::string_view call) {
    return call == "MPI_Init" || call == "MPI_Init_thread" || call == "MPI_Session_init";
}

Profile profile_of(const ProfileState& all) {
    const int group_size = profile_group_size(process.job->size);
    const Rank rank = process.job->rank;
    const Rank own_group = rank - rank % group_size;
    Profile profile{{}, PackedSites(all_sites()), {}, {}, all.message_sizes, all.collective_sizes};
    SiteTotals sum;
    for (int site = 0; site < std::ssize(all.totals); ++site) {
        if (all.totals[site].calls > 0) profile.rows.push_back({site, own_group, all.totals[site]});
        sum.add(all.totals[site]);
    }
    profile.ranks.push_back({rank, now() - all.began, sum.time, sum.waiting, all.cut_short});
    for (int group = 0; group < std::ssize(all.traffic); ++group) {
        if (all.traffic[group] == Traffic()) continue;
        profile.traffic.push_back({own_group, group * group_size});
        profile.traffic.back().add(all.traffic[group]);
    }
    for (const auto& [key, use] : all.algorithms) profile.algorithms.push_back(use);
    return profile;
}

/// A program may start MPI again. mpiexec adds up its reports, so the next must not repeat this one.
void forget_counts(ProfileState& all) {
    all.totals.clear();
    all.traffic.clear();
    all.algorithms.clear();
    std::ranges::fill(all.message_sizes, 0);
    std::ranges::fill(all.collective_sizes, 0);
}

void count_call(ProfileState& all, const TraceEvent& event, bool in_vain) {
    if (event.site >= std::ssize(all.totals)) all.totals.resize(event.site + 1);
    all.totals[event.site].add({1, event.duration, event.waiting, event.duration, event.bytes});
    if (all.timeline) all.timeline->add(event, in_vain);
}

void send_records(ProfileState& all) {
    if (all.wants_profile && report_to_launcher(Topic::profile, encoded(profile_of(all)))) forget_counts(all);
    if (all.timeline) {
        RankTrace trace{time_of_day() - now(), PackedSites(all_sites()), all.comm_names};
        all.timeline->move_to(trace);
        report_to_launcher(Topic::trace, encoded(std::move(trace)));
    }
}

/// A call that is still under way counts as waiting.
void send_last_records() {
    ProfileState& all = *process.profile;
    const ShortLock lock;
    const bool any_open =
        std::ranges::any_of(all.open_calls, [](OpenCall call) { return call.site != TraceEvent::none; });
    if (all.cut_short || (process.lifecycle.users == 0 && !any_open)) return;
    for (int thread = 0; thread < std::ssize(all.open_calls); ++thread) {
        const auto [site, start] = all.open_calls[thread];
        const Nanoseconds time = now() - start;
        if (site != TraceEvent::none)
            count_call(all, {.start = start, .duration = time, .waiting = time, .site = site, .thread = thread}, false);
    }
    all.cut_short = true;
    send_records(all);
}

}  // namespace

void start_recording(bool profile, bool trace) {
    process.profile->wants_profile = profile;
    process.profile->wants_trace = trace;
}

IdleObserver& idle_time_counter() { return *process.profile; }

bool has_recording_thread() {
    const ShortLock lock;
    return process.profiling && process.profile->has_thread;
}

void begin_call(const Call& call) {
    ProfileState& all = *process.profile;
    const ShortLock lock;
    timed = {.event = {.site = TraceEvent::none}, .thread = timed.thread};
    if (all.began == 0) return;
    if (timed.thread < 0) {
        timed.thread = static_cast<int>(all.open_calls.size());
        all.open_calls.emplace_back();
    }
    timed.event.thread = timed.thread;
    timed.event.site = site_of(call).index;
    timed.event.start = now();
    all.open_calls[timed.thread] = {timed.event.site, timed.event.start};
}

void end_call(const Call& call) {
    const Nanoseconds ended = now();
    ProfileState& all = *process.profile;
    const ShortLock lock;
    const bool has_started_mpi = !all.has_thread && starts_mpi(call.name()) && process.lifecycle.users > 0;
    if (has_started_mpi) all.has_thread = start_sender_of_last_records(*process.job->state, send_last_records);
    if (all.began == 0) {
        if (!has_started_mpi) return;
        all.began = ended;
        const Count share = std::max(parameter("trace_events").number / process.job->size, fewest_events);
        if (all.wants_trace) all.timeline.emplace(share);
        return;
    }
    TraceEvent& event = timed.event;
    if (event.site == TraceEvent::none) return;  // Another thread has started MPI during this call.
    all.open_calls[timed.thread] = {};
    event.duration = ended - event.start;
    if (timed.tested_in_vain) event.waiting = event.duration;
    count_call(all, event, timed.tested_in_vain);
}

void record_message(const Comm& comm, PeerId to, Count bytes) {
    timed.event.bytes += bytes;
    if (process.profile->wants_trace) timed.event.comm = number_for(comm);
    count_size(process.profile->message_sizes, bytes);
    if (Traffic* traffic = traffic_to(to)) {
        timed.event.to = to;
        ++traffic->messages;
        traffic->bytes += bytes;
    }
}

void record_access(PeerId target, Count written, Count read) {
    timed.event.bytes += written;
    if (Traffic* traffic = traffic_to(target)) {
        timed.event.to = target;
        traffic->written += written;
        traffic->read += read;
    }
}

void record_collective(const Comm& comm, const CollectiveCall& call, Count bytes) {
    Count sent = 0;
    call.for_each_block(comm, true, [&](int index, Rank partner) {
        const Count size = call.sent.blocks[index].size();
        const PeerId to = (*comm.partners)[partner];
        if (to == comm.worker.job.rank) return;
        sent += size;
        if (Traffic* traffic = traffic_to(to)) traffic->collective_bytes += size;
    });
    timed.event.bytes += call.one_signature && call.op != nullptr ? bytes : sent;
    if (bytes != SelectionKey::unknown) count_size(process.profile->collective_sizes, bytes);
}

void record_algorithm(const Comm& comm, const AnyCatalog& operation, const Algorithm& algorithm, Count bytes) {
    const int name = timed.event.comm = number_for(comm);
    if (comm.rank() != 0) return;  // So that each collective is counted once.
    if (comm.inter() && (*comm.partners)[0] < comm.worker.job.rank) return;
    AlgorithmUse& use = process.profile->algorithms[{&algorithm, name, comm.size()}];
    if (use.calls == 0) {
        use = {std::string(operation.name),
               std::string(algorithm.name),
               provider_names[static_cast<int>(algorithm.provider)],
               process.profile->comm_names[name],
               comm.size(),
               0,
               bytes,
               bytes};
    }
    use.add(1, bytes, bytes);
}

void report_profile() {
    const ShortLock lock;
    if (!process.profile->cut_short) send_records(*process.profile);
    if (std::exchange(process.profile->has_thread, false)) dismiss_sender_of_last_records(*process.job->state);
}

}  // namespace chorus::tools
