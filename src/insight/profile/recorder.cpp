#include "insight/profile/recorder.hpp"

#include <bit>
#include <map>
#include <optional>

#include "base/parameters.hpp"
#include "base/short_lock.hpp"
#include "boot/encoding.hpp"
#include "boot/letters.hpp"
#include "construct/lifecycle.hpp"
#include "engine/idle_time.hpp"
#include "insight/profile/timeline.hpp"
#include "insight/sites.hpp"

namespace chorus::insight {
namespace {

constexpr Count fewest_events = 64;

/// Programs may name every communicator differently.
constexpr std::size_t most_names = 1000;

struct Records {
    bool wants_profile = false;
    bool wants_trace = false;

    /// Queries take no library lock. They reach only these, under the short lock.
    Nanoseconds began = 0;  ///< When the call that started MPI returned.
    int threads = 0;
    std::vector<SiteTotals> totals;
    std::optional<Timeline> timeline;

    std::vector<Traffic> traffic;  ///< By rank.
    std::vector<Count> message_sizes = std::vector<Count>(64);
    std::vector<Count> collective_sizes = std::vector<Count>(64);
    std::map<std::tuple<const Algorithm*, int, int>, AlgorithmUse> algorithms;
    std::map<std::string, int> comm_numbers;
    std::vector<std::string> comm_names;
};

Records& records() {
    static Immortal<Records> records;
    return *records;
}

thread_local constinit TraceEvent in_progress;
thread_local constinit int thread_number = -1;

int number_for(const Comm& comm) {
    Records& all = records();
    const bool has_room = all.comm_names.size() < most_names || all.comm_numbers.contains(comm.name);
    const auto [entry, added] = all.comm_numbers.try_emplace(has_room ? comm.name : "", all.comm_names.size());
    if (added) all.comm_names.push_back(entry->first);
    return entry->second;
}

/// Null for a process of another job.
Traffic* traffic_to(PeerId peer) {
    std::vector<Traffic>& traffic = records().traffic;
    if (traffic.empty()) traffic.resize(job().size);
    return peer < std::ssize(traffic) ? &traffic[peer] : nullptr;
}

void count_size(std::vector<Count>& sizes, Count bytes) { ++sizes[std::bit_width(static_cast<std::uint64_t>(bytes))]; }

bool starts_mpi(std::string_view call) {
    return call == "MPI_Init" || call == "MPI_Init_thread" || call == "MPI_Session_init";
}

RankProfile profile_of(const Records& all) {
    RankProfile profile{now() - all.began, all_sites(), all.totals, {}, all.message_sizes, all.collective_sizes};
    profile.totals.resize(profile.sites.size());
    for (Rank rank = 0; rank < std::ssize(all.traffic); ++rank) {
        const Traffic& traffic = all.traffic[rank];
        if (traffic != Traffic()) profile.traffic.emplace_back(traffic).to = rank;
    }
    for (const auto& [key, use] : all.algorithms) profile.algorithms.push_back(use);
    return profile;
}

}  // namespace

void start_recording(bool profile, bool trace) {
    records().wants_profile = profile;
    records().wants_trace = trace;
    IdleTime::counted = true;
}

void begin_call() {
    IdleTime::reset();
    in_progress = {.start = now()};
}

void end_call(const Call& call) {
    const Nanoseconds ended = now();
    Records& all = records();
    const ShortLock lock;
    if (all.began == 0) {
        if (!starts_mpi(call.name()) || lifecycle.users == 0) return;
        all.began = ended;
        const Count share = std::max(parameter("trace_events").number / job().size, fewest_events);
        if (all.wants_trace) all.timeline.emplace(share);
        return;
    }
    TraceEvent& event = in_progress;
    event.duration = ended - event.start;
    event.waiting = IdleTime::tested_in_vain ? event.duration : IdleTime::total;
    event.site = site_of(call).index;
    if (event.site >= std::ssize(all.totals)) all.totals.resize(event.site + 1);
    all.totals[event.site].add({1, event.duration, event.waiting, event.duration, event.bytes});
    if (!all.timeline) return;
    if (thread_number < 0) thread_number = all.threads++;
    event.thread = thread_number;
    all.timeline->add(event, IdleTime::tested_in_vain);
}

void record_message(const Comm& comm, PeerId to, Count bytes) {
    in_progress.bytes += bytes;
    if (records().wants_trace) in_progress.comm = number_for(comm);
    count_size(records().message_sizes, bytes);
    if (Traffic* traffic = traffic_to(to)) {
        in_progress.to = to;
        ++traffic->messages;
        traffic->bytes += bytes;
    }
}

void record_access(PeerId target, Count written, Count read) {
    in_progress.bytes += written;
    if (Traffic* traffic = traffic_to(target)) {
        in_progress.to = target;
        traffic->written += written;
        traffic->read += read;
    }
}

void record_collective(const Comm& comm, const CollectiveCall& call, Count bytes) {
    Count sent = 0;
    call.for_each_block(comm, true, [&](int index, Rank partner) {
        const Count size = call.sent.blocks[index].size();
        const PeerId to = (*comm.partners)[partner];
        if (to == job().rank) return;
        sent += size;
        if (Traffic* traffic = traffic_to(to)) traffic->collective_bytes += size;
    });
    in_progress.bytes += call.one_signature && call.op != nullptr ? bytes : sent;
    if (bytes != Demand::unknown) count_size(records().collective_sizes, bytes);
}

void record_algorithm(const Comm& comm, const AnyCatalog& operation, const Algorithm& algorithm, Count bytes) {
    const int name = in_progress.comm = number_for(comm);
    if (comm.rank() != 0) return;  // So that each collective is counted once.
    if (comm.inter() && (*comm.partners)[0] < job().rank) return;
    AlgorithmUse& use = records().algorithms[{&algorithm, name, comm.size()}];
    if (use.calls == 0) {
        use = {std::string(operation.name),
               std::string(algorithm.name),
               provider_names[static_cast<int>(algorithm.provider)],
               records().comm_names[name],
               comm.size(),
               0,
               bytes,
               bytes};
    }
    use.add(1, bytes, bytes);
}

void report_profile() {
    Records& all = records();
    const ShortLock lock;
    if (all.wants_profile) tell_launcher(Topic::profile, encoded(profile_of(all)));
    if (all.timeline) {
        RankTrace trace{time_of_day() - now(), all_sites(), all.comm_names};
        all.timeline->move_to(trace);
        tell_launcher(Topic::trace, encoded(std::move(trace)));
    }
}

}  // namespace chorus::insight
