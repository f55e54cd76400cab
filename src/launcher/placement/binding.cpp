#include "launcher/placement/binding.hpp"

#include <algorithm>

#include "base/text.hpp"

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

/// Who gets each turn, when takers with so much room take turns, and each drops out once it is full.
struct Turn {
    std::size_t taker;
    Count round;
};
std::vector<Turn> turns_of(const std::vector<Count>& room) {
    std::vector<Turn> turns;
    for (Count round = 0; round < std::ranges::max(room); ++round) {
        for (std::size_t taker = 0; taker < room.size(); ++taker) {
            if (round < room[taker]) turns.push_back({taker, round});
        }
    }
    return turns;
}

/// The options, with the defaults filled in.
struct Dealing {
    explicit Dealing(const Binding& given)
        : map_by(either(given.map_by, either(given.bind_to, Level::core))),
          unit(std::min({map_by, either(given.bind_to, Level::core), Level::core})),
          bind_to(either(given.bind_to, given.cores_per_rank > 0 ? unit : map_by)),
          units_per_rank(std::max(given.cores_per_rank, 1)) {}

    static Level either(Level given, Level otherwise) { return given != Level::unset ? given : otherwise; }

    Level map_by;
    Level unit;  ///< What a rank counts as taking: cores, or hardware threads.
    Level bind_to;
    Count units_per_rank;
};

using Units = std::vector<Cpus>;

/// In the order in which ranks take them. Where a domain has several of the parts that ranks are bound to, such as the
/// NUMA nodes of a socket, those take turns, or the last ones would stay idle.
Units units_of(const Cpus& domain, const Dealing& dealing) {
    if (dealing.map_by <= Level::core || dealing.bind_to <= Level::core || dealing.units_per_rank > 1)
        return parts_of(domain, dealing.unit);
    std::vector<Units> parts;
    std::vector<Count> room;
    for (const Cpus& part : parts_of(domain, dealing.bind_to))
        room.push_back(std::ssize(parts.emplace_back(parts_of(part, dealing.unit))));
    Units units;
    for (const Turn turn : turns_of(room)) units.push_back(parts[turn.taker][turn.round]);
    return units;
}

/// The parts that `map_by` names. One that is too small for a rank is joined with its neighbour.
std::vector<Units> domains_of(const Cpus& cpus, const Dealing& dealing) {
    std::vector<Units> domains;
    const auto last_is_small = [&] { return std::ssize(domains.back()) < dealing.units_per_rank; };
    const auto extend = [](Units& domain, const Units& more) { domain.insert(domain.end(), more.begin(), more.end()); };
    for (const Cpus& part : parts_of(cpus, dealing.map_by > Level::core ? dealing.map_by : Level::machine))
        extend(!domains.empty() && last_is_small() ? domains.back() : domains.emplace_back(), units_of(part, dealing));
    if (domains.size() > 1 && last_is_small()) {
        extend(domains[domains.size() - 2], domains.back());
        domains.pop_back();
    }
    return domains;
}

/// Deals the ranks round the domains, and widens what each gets to the parts that `bind_to` names. A batch system may
/// allow more of one domain than of another, so a full one is passed over until all are full.
Cpus dealt_share(const Cpus& cpus, const Dealing& dealing, int place) {
    const std::vector<Units> domains = domains_of(cpus, dealing);
    std::vector<Count> room(domains.size());
    std::ranges::transform(domains, room.begin(), [&](const Units& units) {
        return std::max<Count>(std::ssize(units) / dealing.units_per_rank, 1);
    });
    const std::vector<Turn> turns = turns_of(room);
    const Turn turn = turns[place % turns.size()];
    const Units& units = domains[turn.taker];
    const Count first = (place / std::ssize(turns) * room[turn.taker] + turn.round) * dealing.units_per_rank;
    Cpus share;
    std::ranges::copy_if(cpus, std::back_inserter(share), [&](const Cpu& cpu) {
        for (Count i = first; i < first + std::min(dealing.units_per_rank, std::ssize(units)); ++i) {
            if (units[i % units.size()][0].part(dealing.bind_to) == cpu.part(dealing.bind_to)) return true;
        }
        return false;
    });
    return share;
}

}  // namespace

Cpus cpus_for_rank(const Cpus& cpus, const Binding& binding, int place, int ranks, int threads) {
    if (binding.bind_to != Level::unset || binding.cores_per_rank > 0)
        return dealt_share(cpus, Dealing(binding), place);
    const Cpus share =
        binding.map_by > Level::core ? dealt_share(cpus, Dealing(binding), place) : even_share(cpus, place, ranks);
    return threads <= std::ssize(share) ? share : cpus;
}

std::optional<std::string> shortage_in(const Cpus& cpus, const Binding& binding) {
    if (binding.cores_per_rank <= 1) return std::nullopt;
    const Level unit = Dealing(binding).unit;
    const Count units = std::ssize(parts_of(cpus, unit));
    if (units >= binding.cores_per_rank) return std::nullopt;
    return text("PE asks for {} {} a rank, but the job may use only {}", binding.cores_per_rank,
                unit == Level::core ? "cores" : "hardware threads", units);
}

}  // namespace chorus::launcher
