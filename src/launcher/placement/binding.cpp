#include "launcher/placement/binding.hpp"

#include <algorithm>

namespace chorus::launcher {
namespace {

/// The CPUs, cut into the parts of the machine that they belong to.
std::vector<Cpus> parts_of(const Cpus& cpus, Level level) {
    std::vector<Cpus> parts;
    for (const Cpu& cpu : cpus) {
        const auto same = std::ranges::find(parts, cpu.part(level), [&](Cpus& part) { return part[0].part(level); });
        (same == parts.end() ? parts.emplace_back() : *same).push_back(cpu);
    }
    return parts;
}

/// Whole cores while there are enough. With more ranks than CPUs, neighbouring ranks share one.
Cpus even_share(const Cpus& cpus, int place, int ranks) {
    std::vector<Cpus> units = parts_of(cpus, Level::core);
    if (std::ssize(units) < ranks) units = parts_of(cpus, Level::hwthread);
    const Count first = place * std::ssize(units) / ranks;
    const Count end = std::max(first + 1, (place + 1) * std::ssize(units) / ranks);
    Cpus share;
    for (Count i = first; i < end; ++i) share.insert(share.end(), units[i].begin(), units[i].end());
    return share;
}

/// Deals the ranks round the parts that `map_by` names, and widens what each gets to the parts that `bind_to` names.
Cpus dealt_share(const Cpus& cpus, const Binding& binding, int place) {
    const auto either = [](Level given, Level otherwise) { return given != Level::unset ? given : otherwise; };
    const Level map_by = either(binding.map_by, either(binding.bind_to, Level::core));
    const Level unit = std::min({map_by, either(binding.bind_to, Level::core), Level::core});
    const Level bind_to = either(binding.bind_to, binding.cores_per_rank > 0 ? unit : map_by);
    const Count wanted = std::max(binding.cores_per_rank, 1);

    const std::vector<Cpus> domains = parts_of(cpus, map_by > Level::core ? map_by : Level::machine);
    const std::vector<Cpus> units = parts_of(domains[place % domains.size()], unit);
    const Count first = place / std::ssize(domains) * wanted;
    Cpus share;
    std::ranges::copy_if(cpus, std::back_inserter(share), [&](const Cpu& cpu) {
        for (Count i = first; i < first + std::min(wanted, std::ssize(units)); ++i) {
            if (units[i % units.size()][0].part(bind_to) == cpu.part(bind_to)) return true;
        }
        return false;
    });
    return share;
}

}  // namespace

Cpus cpus_for_rank(const Cpus& cpus, const Binding& binding, int place, int ranks, int threads) {
    if (binding.bind_to != Level::unset || binding.cores_per_rank > 0) return dealt_share(cpus, binding, place);
    const Cpus share =
        binding.map_by > Level::core ? dealt_share(cpus, binding, place) : even_share(cpus, place, ranks);
    return threads <= std::ssize(share) ? share : cpus;
}

}  // namespace chorus::launcher
