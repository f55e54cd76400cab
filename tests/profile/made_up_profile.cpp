// Writes the page of a job of 10,000 ranks that never ran: its records are made up, and go through mpiexec's own code.
// Every rank sends to every other, calls MPI from 600 places, and leads a communicator with a name of its own.
// It prints how many bytes the ranks' records have, and how many their agents' sums.
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "tools/profile/report/profile_report.hpp"

using namespace chorus;
using namespace chorus::launcher;

namespace {

constexpr int job_size = 10'000;
constexpr int ranks_per_host = 128;
constexpr int call_sites = 600;

/// The numbers have as many digits as those of a run of a day.
Profile made_up_record(Rank rank, const PackedSites& sites) {
    const int group_size = profile_group_size(job_size);
    const Rank group = rank - rank % group_size;
    Profile record{.sites = sites, .message_sizes = {0, 1}, .collective_sizes = {1}};
    SiteTotals sum;
    for (int site = 0; site < call_sites; ++site) {
        const Nanoseconds time = (site + 1) * 200 * millisecond;
        record.rows.push_back({site, group, {1'000'000, time, time / 2, time / 4, 1024 * MiB}});
        sum.add(record.rows.back().totals);
    }
    record.ranks.push_back({rank, 86'400 * second, sum.time, sum.waiting});
    for (Rank to = 0; to < job_size; to += group_size)
        record.traffic.push_back({group, to, 1'000'000, 1024 * MiB, 1024 * MiB, 1024 * MiB, 1024 * MiB});
    record.algorithms.push_back({"allreduce", "made_up", "made_up", text("led by {}", rank), 2, 1, 8, 8});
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
    std::vector<CallSite> sites;
    for (int site = 1; site <= call_sites; ++site) sites.push_back({text("MPI_Made_up_{}", site), {}});
    const PackedSites packed_sites(sites);
    std::size_t from_ranks = 0;
    std::size_t from_agents = 0;
    for (Rank first = 0; first < job_size; first += ranks_per_host) {
        JobProfile agent(job_size);
        for (Rank rank = first; rank < std::min(first + ranks_per_host, job_size); ++rank) {
            const Profile record = made_up_record(rank, packed_sites);
            if (rank == first) from_ranks += ranks_per_host * encoded(record).size();
            agent.add(record);
        }
        const std::string sum = encoded(agent.packed());
        from_agents += sum.size();
        report.add(decoded<Profile>(sum));
    }
    std::puts(text("{} {}", from_ranks, from_agents).c_str());
    EventLoop loop;
    const JobMap no_ranks;
    Console console(loop, {}, no_ranks);
    report.finish(console);
}
