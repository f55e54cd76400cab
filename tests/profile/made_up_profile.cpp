// Writes the page of a job of 10,000 ranks that never ran: its records are made up, and go through mpiexec's own code.
// Every rank sends to every other, calls MPI from 600 places, and leads a communicator with a name of its own.
#include "base/text.hpp"
#include "tools/profile/report/profile_report.hpp"

using namespace chorus;
using namespace chorus::launcher;

namespace {

constexpr int job_size = 10'000;
constexpr int ranks_per_host = 128;
constexpr int call_sites = 600;

/// The numbers have as many digits as those of a run of a day.
RankProfile made_up_record() {
    RankProfile record{.elapsed = 86'400 * second, .message_sizes = {0, 1}, .collective_sizes = {1}};
    std::vector<CallSite> sites;
    for (int site = 1; site <= call_sites; ++site) {
        sites.push_back({text("MPI_Made_up_{}", site), {}});
        const Nanoseconds time = site * 200 * millisecond;
        record.totals.push_back({1'000'000, time, time / 2, time / 4, 1024 * MiB});
    }
    record.sites = PackedSites(sites);
    const int group = profile_group_size(job_size);
    for (Rank to = 0; to < job_size; to += group)
        record.traffic.push_back({to, 1'000'000, 1024 * MiB, 1024 * MiB, 1024 * MiB, 1024 * MiB});
    record.algorithms.push_back({"allreduce", "made_up", "made_up", "", 2, 1, 8, 8});
    return record;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    JobMap map;
    map.spec.programs.push_back({.command = {"made-up records"}});
    for (Rank rank = 0; rank < job_size; ++rank) {
        if (rank % ranks_per_host == 0) map.hosts.push_back({text("made-up-host-{}", map.hosts.size())});
        map.spec.placements.push_back({rank / ranks_per_host, 0});
    }
    JobFacts job(map);
    ProfileReport report(argv[1], job);
    RankProfile record = made_up_record();
    for (Rank rank = 0; rank < job_size; ++rank) {
        record.algorithms[0].comm = text("led by {}", rank);
        report.add(rank, record);
    }
    EventLoop loop;
    const JobMap no_ranks;
    Console console(loop, {}, no_ranks);
    report.finish(console);
}
