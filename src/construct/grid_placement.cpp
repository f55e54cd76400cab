// Recursive bisection of a grid. The nodes are divided in two, and the cells are cut across their longest side so that
// each part has as many cells as its nodes have ranks.
#include <climits>

#include "construct/placement.hpp"

namespace chorus {
namespace {

/// How far apart the numbers of two cells are that are neighbours in each dimension.
std::vector<int> strides_of(const Grid& grid) {
    std::vector<int> strides(grid.dimensions.size(), 1);
    for (int d = grid.dimension_count() - 2; d >= 0; --d) strides[d] = strides[d + 1] * grid.dimensions[d + 1];
    return strides;
}

Count edges_between_nodes(const Grid& grid, const Placement& placement) {
    const std::vector<int> strides = strides_of(grid);
    Count edges = 0;
    for (int d = 0; d < grid.dimension_count(); ++d) {
        const int stride = strides[d];
        const int slab = stride * grid.dimensions[d];
        for (int first = 0; first < std::ssize(placement); first += slab) {
            const std::span<const int> nodes(&placement[first], slab);
            for (int cell = stride; cell < slab; ++cell) edges += nodes[cell - stride] != nodes[cell] ? 1 : 0;
            if (!grid.periodic[d]) continue;
            for (int cell = 0; cell < stride; ++cell) edges += nodes[cell] != nodes[slab - stride + cell] ? 1 : 0;
        }
    }
    return edges;
}

class GridBisection {
public:
    /// A cut that halves the nodes may have a step in it. A flat one leaves boxes, but those may be thin.
    enum class Cuts : std::uint8_t { halving, flat };

    GridBisection(const Grid& grid, std::span<const int> starts, Cuts cuts)
        : placement(starts.back()), grid_(grid), strides_(strides_of(grid)), starts_(starts), cuts_(cuts) {
        cells_.reserve(placement.size());
        for (int cell = 0; cell < std::ssize(placement); ++cell) cells_.push_back({0, cell});
        divide(0, static_cast<int>(starts.size()) - 1);
    }

    Placement placement;

private:
    struct Cell {
        int coordinate;  ///< In the dimension that is being cut.
        int number;
        auto operator<=>(const Cell&) const = default;
    };

    struct Side {
        int dimension;
        int length;
        bool ring;  ///< It has to be cut twice to fall apart.

        /// The larger this is, the fewer edges a cut crosses.
        [[nodiscard]] std::pair<int, int> merit() const { return {ring ? length : 2 * length, length}; }
    };

    [[nodiscard]] int coordinate_of(const Cell& cell, int d) const {
        return cell.number / strides_[d] % grid_.dimensions[d];
    }

    /// Of the box around the cells, the best to cut first.
    [[nodiscard]] std::vector<Side> sides_of(std::span<const Cell> cells) const {
        std::vector<Side> sides;
        for (int d = 0; d < grid_.dimension_count(); ++d) {
            if (grid_.dimensions[d] == 1) continue;
            int lowest = INT_MAX;
            int highest = 0;
            for (const Cell& cell : cells) {
                lowest = std::min(lowest, coordinate_of(cell, d));
                highest = std::max(highest, coordinate_of(cell, d));
            }
            const int length = highest - lowest + 1;
            if (length > 1) sides.push_back({d, length, grid_.periodic[d] && length == grid_.dimensions[d]});
        }
        std::ranges::stable_sort(sides, std::greater(), &Side::merit);
        return sides;
    }

    /// The node nearest the middle of [first, end) before which whole layers end. Cuts near the edge would make the
    /// recursion deep.
    [[nodiscard]] std::optional<int> flat_cut(int first, int end, const Side& side) const {
        const int cells = starts_[end] - starts_[first];
        if (cells % side.length != 0) return {};
        const int middle = std::midpoint(first, end);
        for (int distance = 0; distance <= (end - first + 2) / 4; ++distance) {
            for (const int node : {middle - distance, middle + distance}) {
                if (node > first && node < end && (starts_[node] - starts_[first]) % (cells / side.length) == 0)
                    return node;
            }
        }
        return {};
    }

    /// The dimension to cut, and the first node beyond the cut.
    [[nodiscard]] std::pair<int, int> choose_cut(int first, int end, std::span<const Side> sides) const {
        for (const Side& side : cuts_ == Cuts::flat ? sides : sides.first(0)) {
            if (const std::optional<int> node = flat_cut(first, end, side)) return {side.dimension, *node};
        }
        return {sides.front().dimension, std::midpoint(first, end)};
    }

    void divide(int first, int end) {
        const std::span cells(cells_.begin() + starts_[first], cells_.begin() + starts_[end]);
        if (end - first == 1) {
            for (const Cell& cell : cells) placement[cell.number] = first;
            return;
        }
        const auto [dimension, node] = choose_cut(first, end, sides_of(cells));
        for (Cell& cell : cells) cell.coordinate = coordinate_of(cell, dimension);
        std::ranges::nth_element(cells, cells.begin() + (starts_[node] - starts_[first]));
        divide(first, node);
        divide(node, end);
    }

    const Grid& grid_;
    const std::vector<int> strides_;
    const std::span<const int> starts_;
    const Cuts cuts_;
    std::vector<Cell> cells_;  ///< Those of each node end up where `starts_` says.
};

}  // namespace

std::optional<Placement> better_placement(const Grid& grid, const Placement& present) {
    const std::vector<int> starts = node_starts(present);
    std::optional<Placement> best;
    Count fewest = edges_between_nodes(grid, present);
    for (const auto cuts : {GridBisection::Cuts::flat, GridBisection::Cuts::halving}) {
        Placement placement = GridBisection(grid, starts, cuts).placement;
        if (const Count edges = edges_between_nodes(grid, placement); edges < fewest) {
            fewest = edges;
            best = std::move(placement);
        }
    }
    return best;
}

}  // namespace chorus
