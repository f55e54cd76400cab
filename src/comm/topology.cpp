#include "comm/topology.hpp"

#include <algorithm>

namespace chorus {
namespace {

/// Tries the ways to write a number as a product that does not increase, smallest leading factors first.
class FactorSearch {
public:
    FactorSearch(int number, int factors) : trial_(factors, 1) {
        for (int divisor = 1; divisor <= number / divisor; ++divisor) {
            if (number % divisor != 0) continue;
            divisors_.push_back(divisor);
            if (divisor != number / divisor) divisors_.push_back(number / divisor);
        }
        std::ranges::sort(divisors_);
        extend(0, number);
    }

    std::vector<int> best;

private:
    /// Not std::pow, for which every rank would have to load the maths library as it starts.
    static double power(int base, std::size_t exponent) { return __builtin_powi(base, static_cast<int>(exponent)); }

    static int spread(const std::vector<int>& factors) { return factors.front() - factors.back(); }

    /// Of two with the same spread, the one whose short sides are longer is the rounder.
    [[nodiscard]] bool improves() const {
        if (spread(trial_) != spread(best)) return spread(trial_) < spread(best);
        return std::lexicographical_compare(best.rbegin(), best.rend(), trial_.rbegin(), trial_.rend());
    }

    void extend(std::size_t place, int rest) {
        if (rest == 1) {
            std::fill(trial_.begin() + static_cast<Count>(place), trial_.end(), 1);
            if (best.empty() || improves()) best = trial_;
            return;
        }
        for (const int factor : divisors_) {
            if (place == trial_.size() || (place > 0 && factor > trial_[place - 1])) return;
            if (rest % factor != 0 || power(factor, trial_.size() - place) < rest) continue;
            trial_[place] = factor;
            if (!may_improve(place, rest / factor)) return;  // A larger factor here leaves smaller ones for later.
            extend(place + 1, rest / factor);
        }
    }

    /// Whether the factors after `place` could all be close enough to the first, and still multiply to only `rest`.
    [[nodiscard]] bool may_improve(std::size_t place, int rest) const {
        if (best.empty()) return true;
        const int least = trial_.front() - spread(best);
        return power(least, trial_.size() - place - 1) <= rest;
    }

    std::vector<int> divisors_;
    std::vector<int> trial_;
};

}  // namespace

std::vector<int> Grid::coordinates_of(Rank rank) const {
    std::vector<int> coordinates(dimensions.size());
    for (int d = dimension_count() - 1; d >= 0; --d) {
        coordinates[d] = rank % dimensions[d];
        rank /= dimensions[d];
    }
    return coordinates;
}

Rank Grid::rank_at(std::span<const int> coordinates) const {
    Rank rank = 0;
    for (int d = 0; d < dimension_count(); ++d) {
        const int wrapped = (coordinates[d] % dimensions[d] + dimensions[d]) % dimensions[d];
        if (wrapped != coordinates[d] && !periodic[d]) return proc_null;
        rank = rank * dimensions[d] + wrapped;
    }
    return rank;
}

Rank Grid::shifted(Rank rank, int dimension, Count distance) const {
    const Count size = dimensions[dimension];
    std::vector<int> coordinates = coordinates_of(rank);
    coordinates[dimension] +=
        static_cast<int>(periodic[dimension] ? distance % size : std::clamp(distance, -size, size));
    return rank_at(coordinates);
}

Topology::Topology(Grid shape, Rank rank) : kind(TopologyKind::cart), grid(std::move(shape)) {
    for (int d = 0; d < grid.dimension_count(); ++d) {
        for (const int direction : {-1, 1}) sources.ranks.push_back(grid.shifted(rank, d, direction));
    }
    destinations = sources;
}

Topology::Topology(Graph shape, Rank rank) : kind(TopologyKind::graph), graph(std::move(shape)) {
    const std::span<const Rank> neighbors = graph.neighbors_of(rank);
    sources.ranks.assign(neighbors.begin(), neighbors.end());
    destinations = sources;
}

std::vector<int> balanced_factors(int number, int factors) {
    return factors > 0 ? FactorSearch(number, factors).best : std::vector<int>{};
}

}  // namespace chorus
