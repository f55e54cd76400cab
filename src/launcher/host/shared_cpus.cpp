#include "launcher/host/shared_cpus.hpp"

namespace chorus::launcher {
namespace {

std::uint64_t fingerprint_for(const RankStarter& starter) {
    const Cpus& cpus = starter.binding().cpus();
    std::uint64_t hash = starter.page().oversubscribed_kernel;
    if (hash == 0 || starter.ranks().size() <= cpus.size() || !starter.spec().binding.is_default()) return 0;
    for (const Cpu& cpu : cpus) hash = mix(hash, cpu.number());
    return hash;
}

}  // namespace

SharedCpus::SharedCpus(const RankStarter& starter)
    : fingerprint(fingerprint_for(starter)), starter_(starter), hosts_{starter.spec().host} {}

void SharedCpus::hear(const Addresses& news) {
    const JobSpec& spec = starter_.spec();
    const std::size_t known = hosts_.size();
    for (const Addresses::Batch& batch : news.batches) {
        if (fingerprint != 0 && batch.cpus == fingerprint) hosts_.insert(spec.placements[batch.first].host);
    }
    if (hosts_.size() == known) return;
    Count ranks = 0;
    Count earlier = 0;
    for (const Placement placement : spec.placements) {
        if (!hosts_.contains(placement.host)) continue;
        ++ranks;
        if (placement.host < spec.host) ++earlier;
    }
    const Cpus& cpus = starter_.binding().cpus();
    starter_.page().cpus_shared_with_others = true;
    starter_.page().ranks_per_cpu = static_cast<int>(divide_up(ranks, std::ssize(cpus)));
    for (int local_rank = 0; local_rank < std::ssize(starter_.ranks()); ++local_rank)
        starter_.state(local_rank).better_cpu = cpus[(earlier + local_rank) * std::ssize(cpus) / ranks].number();
}

}  // namespace chorus::launcher
