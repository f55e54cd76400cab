#include "launcher/placement/binding.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "launcher/placement/parts.hpp"

namespace chorus::launcher {
namespace {

Level either(Level given, Level otherwise) { return given != Level::unset ? given : otherwise; }

/// What a rank gets. Ranks that are bound to a large part still take their turns at its cores, and are numbered by
/// those.
struct Seat {
    Cpu first;
    Cpus cpus;
};
using Seats = std::vector<Seat>;

/// Whole cores while there are enough. With more ranks than CPUs, neighbouring ranks share one.
Seats even_seats(const Cpus& cpus, int ranks) {
    Parts units = parts_of(cpus, Level::core);
    if (std::ssize(units) < ranks) units = parts_of(cpus, Level::hwthread);
    Seats seats;
    for (Count place = 0; place < ranks; ++place) {
        const Count first = place * std::ssize(units) / ranks;
        const Count end = std::max(first + 1, (place + 1) * std::ssize(units) / ranks);
        seats.push_back({units[first][0], widened(cpus, {units.begin() + first, units.begin() + end})});
    }
    return seats;
}

/// Who gets each turn, when takers with so much room take turns, and each drops out once it is full.
struct Turn {
    std::size_t taker;
    Count round;
};
std::vector<Turn> turns_of(const std::vector<Count>& room) {
    std::vector<Turn> turns;
    for (Count round = 0, rounds = std::ranges::max(room); round < rounds; ++round) {
        for (std::size_t taker = 0; taker < room.size(); ++taker) {
            if (round < room[taker]) turns.push_back({taker, round});
        }
    }
    return turns;
}

/// Reorders `all`, which is in topological order, so that the parts of that level take turns.
template <class T>
std::vector<T> round_the_parts(const std::vector<T>& all, Level level, auto cpu_of) {
    std::vector<std::vector<T>> groups;
    for (const T& one : all) {
        const bool joins = !groups.empty() && cpu_of(groups.back()[0]).part(level) == cpu_of(one).part(level);
        (joins ? groups.back() : groups.emplace_back()).push_back(one);
    }
    std::vector<Count> room(groups.size());
    std::ranges::transform(groups, room.begin(), [](const std::vector<T>& group) { return std::ssize(group); });
    std::vector<T> reordered;
    for (const Turn turn : turns_of(room)) reordered.push_back(groups[turn.taker][turn.round]);
    return reordered;
}

/// The options, with the defaults filled in.
struct Dealing {
    explicit Dealing(const Binding& given)
        : map_width(given.map_width),
          ranks_per_part(given.ranks_per_part),
          units_per_rank(given.units_per_rank),
          scatters(given.scatters) {
        unit = std::min({either(given.map_by, Level::core), either(given.bind_to, Level::core), Level::core});
        if (units_per_rank > 0) {
            unit = either(given.unit, unit);
        } else if (given.bind_to == Level::unset && map_width > 1) {
            unit = given.map_by;
            units_per_rank = map_width;
        }
        map_by = either(given.map_by, either(given.bind_to, unit));
        bind_to = either(given.bind_to, units_per_rank > 0 ? unit : map_by);
        units_per_rank = std::max<Count>(units_per_rank, 1);
    }

    Level map_by;
    Level unit;  ///< What a rank counts as taking: mostly cores, or hardware threads.
    Level bind_to;
    Count map_width;
    Count ranks_per_part;
    Count units_per_rank;
    bool scatters;
};

/// In the order in which ranks take them. Where a domain has several of the parts that ranks are bound to, such as the
/// NUMA nodes of a socket, those take turns, or the last ones would stay idle.
Parts units_of(const Cpus& domain, const Dealing& dealing) {
    Parts units = parts_of(domain, dealing.unit);
    if (dealing.map_by <= Level::core || dealing.bind_to <= Level::core || dealing.units_per_rank > 1) return units;
    return round_the_parts(units, dealing.bind_to, [](const Cpus& unit) { return unit[0]; });
}

/// The units of each part that `map_by` names. One that is too small for a rank is joined with its neighbour.
std::vector<Parts> domains_of(const Cpus& cpus, const Dealing& dealing) {
    std::vector<Parts> domains;
    const auto last_is_small = [&] { return std::ssize(domains.back()) < dealing.units_per_rank; };
    const auto extend = [](Parts& domain, const Parts& more) { domain.insert(domain.end(), more.begin(), more.end()); };
    const bool is_divided = dealing.map_by > dealing.unit || dealing.map_width > 1 || dealing.ranks_per_part > 0;
    for (Count place = 0; const Cpus& part : parts_of(cpus, is_divided ? dealing.map_by : Level::machine)) {
        const bool joins = place++ % dealing.map_width != 0 || (!domains.empty() && last_is_small());
        extend(joins ? domains.back() : domains.emplace_back(), units_of(part, dealing));
    }
    if (domains.size() > 1 && last_is_small()) {
        extend(domains[domains.size() - 2], domains.back());
        domains.pop_back();
    }
    if (!dealing.scatters) return domains;
    return round_the_parts(domains, Level::package, [](const Parts& units) { return units[0][0]; });
}

/// So many of `units` from `first` on, starting over at their end.
Seat seat_at(const Cpus& cpus, const Parts& units, Count first, Count count, Level bind_to) {
    Parts taken;
    for (Count i = first; i < first + std::min(count, std::ssize(units)); ++i) taken.push_back(units[i % units.size()]);
    return {taken[0][0], widened(cpus, taken, bind_to)};
}

/// Deals the ranks round the domains, and widens what each gets to the parts that `bind_to` names. A batch system may
/// allow more of one domain than of another, so a full one is passed over until all are full.
Seats dealt_seats(const Cpus& cpus, const Dealing& dealing, int ranks) {
    const std::vector<Parts> domains = domains_of(cpus, dealing);
    const Count per_turn = std::max<Count>(dealing.ranks_per_part, 1);
    std::vector<Count> room(domains.size());
    std::ranges::transform(domains, room.begin(), [&](const Parts& units) {
        return dealing.ranks_per_part > 0 ? 1 : std::max<Count>(std::ssize(units) / dealing.units_per_rank, 1);
    });
    const std::vector<Turn> turns = turns_of(room);
    std::vector<Count> taken(domains.size());
    Seats seats;
    for (Count place = 0; place < ranks; ++place) {
        const std::size_t taker = turns[place / per_turn % turns.size()].taker;
        seats.push_back(seat_at(cpus, domains[taker], taken[taker], dealing.units_per_rank, dealing.bind_to));
        taken[taker] += dealing.units_per_rank;
    }
    return seats;
}

Seats ordered_seats(const Cpus& allowed, const Binding& binding, int ranks) {
    const Parts units = parts_listed(allowed, binding.cpu_set, binding.unit);
    const Count count = std::max(binding.units_per_rank, 1);
    Seats seats;
    for (Count place = 0; place < ranks; ++place)
        seats.push_back(seat_at(allowed, units, place * count, count, Level::hwthread));
    return seats;
}

Seats listed_seats(const Cpus& allowed, const Binding& binding, std::span<const Rank> ranks) {
    Seats seats;
    for (std::size_t place = 0; place < ranks.size(); ++place) {
        const std::size_t number = binding.lists_are_by_rank ? ranks[place] : place;
        const bool is_free = number >= binding.lists.size() && binding.bind_to == Level::machine;
        const CpuList& list = binding.lists[number % binding.lists.size()];
        const Cpus cpus = is_free ? allowed : widened(allowed, parts_listed(allowed, list, binding.unit));
        seats.push_back({cpus[0], cpus});
    }
    return seats;
}

Seats seats_in(const Cpus& cpus, const Binding& binding, int ranks) {
    const Dealing dealing(binding);
    const bool has_room = binding.map_by != Level::unset && ranks <= std::ssize(parts_of(cpus, dealing.unit));
    return binding.is_default() && !has_room ? even_seats(cpus, ranks) : dealt_seats(cpus, dealing, ranks);
}

void renumber(Seats& seats, Level rank_by) {
    if (rank_by == Level::unset || seats.empty()) return;
    std::ranges::stable_sort(seats, {}, [](const Seat& seat) { return seat.first.parts; });
    if (rank_by > Level::core) seats = round_the_parts(seats, rank_by, [](const Seat& seat) { return seat.first; });
}

Cpus within_cpu_set(const Cpus& allowed, const Binding& binding) {
    if (binding.cpu_set.ranges.empty()) return allowed;
    return widened(allowed, parts_listed(allowed, binding.cpu_set, binding.unit));
}

Words warnings_for(const Cpus& cpus, const Binding& binding) {
    Words warnings;
    const Level unit = Dealing(binding).unit;
    if (const Count units = std::ssize(parts_of(cpus, unit)); units < binding.units_per_rank) {
        warnings.push_back(text("each rank is to have {} {}, but the job may use only {}", binding.units_per_rank,
                                plural_of(unit), units));
    }
    if (binding.parts_assumed == 0) return warnings;
    if (const Count parts = std::ssize(parts_of(cpus, binding.map_by)); parts != binding.parts_assumed) {
        warnings.push_back(
            text("the job may use {} {}, but the ranks were counted for the {} of mpiexec's host; add -ppn {}", parts,
                 plural_of(binding.map_by), binding.parts_assumed, parts * binding.ranks_per_part));
    }
    return warnings;
}

}  // namespace

HostBinding::HostBinding(const Cpus& allowed, const Binding& binding, std::span<const Rank> ranks)
    : cpus_(within_cpu_set(allowed, binding)),
      binds_regardless_(binding.bind_to != Level::unset || binding.units_per_rank > 0 || binding.ordered ||
                        !binding.lists.empty()),
      warnings_(warnings_for(cpus_, binding)) {
    const int count = static_cast<int>(ranks.size());
    Seats seats;
    if (!binding.lists.empty()) {
        seats = listed_seats(allowed, binding, ranks);
    } else if (binding.ordered) {
        seats = ordered_seats(allowed, binding, count);
    } else {
        seats = seats_in(cpus_, binding, count);
        renumber(seats, binding.rank_by);
    }
    for (Seat& seat : seats) shares_.push_back(std::move(seat.cpus));
    if (!binding.lists.empty()) cpus_ = widened(allowed, shares_);
}

const Cpus& HostBinding::cpus_for(int local_rank, int threads) const {
    return binds_regardless_ || threads <= std::ssize(shares_[local_rank]) ? shares_[local_rank] : cpus_;
}

int count_parts(const Cpus& allowed, const Binding& binding, Level level) {
    return static_cast<int>(parts_of(within_cpu_set(allowed, binding), level).size());
}

}  // namespace chorus::launcher
