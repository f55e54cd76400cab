#include "construct/strips.hpp"

namespace chorus {
namespace {

/// Of cells [first, end) of a box, the edges between those in a dimension in which neighbours are `stride` apart.
Count edges_along(Count first, Count end, Count stride, Count length, bool ring) {
    const Count slab = stride * length;
    // How many of the cells that have the one `distance` further in their own slab have it in the run too.
    const auto pairs = [&](Count distance) {
        const auto below = [&](Count cell) {
            return cell / slab * (slab - distance) + std::min(cell % slab, slab - distance);
        };
        return std::max<Count>(below(std::max(end - distance, first)) - below(first), 0);
    };
    return pairs(stride) + (ring ? pairs(slab - stride) : 0);
}

}  // namespace

Strips::Strips(const Grid& grid, std::span<const Run> runs) {
    std::vector<Side> sides;
    for (int d = 0; d < grid.dimension_count(); ++d) {
        if (grid.dimensions[d] > 1) sides.push_back({grid.dimensions[d], grid.periodic[d]});
        cells_ *= grid.dimensions[d];
    }
    if (sides.empty()) sides.push_back({1, false});
    try_widths(sides, 0, std::ranges::max(runs, {}, &Run::count).count, runs);
}

/// A layer has to fit in a run, and `room` is what the earlier dimensions leave of that.
void Strips::try_widths(std::vector<Side>& sides, std::size_t dimension, int room, std::span<const Run> runs) {
    if (dimension + 1 == sides.size()) {
        Count edges = 0;
        for (const Run run : runs) edges += edges_within(sides, run);
        if (edges <= edges_within_runs) return;
        edges_within_runs = edges;
        sides_ = sides;
        return;
    }
    Side& side = sides[dimension];
    for (int width = 1, tried = 0; width <= std::min(room, side.length); ++width) {
        side.strips = static_cast<int>(divide_up(side.length, width));
        if (std::exchange(tried, side.strips) != side.strips) try_widths(sides, dimension + 1, room / width, runs);
    }
}

Count Strips::edges_within(std::span<const Side> sides, Run run) const {
    Count edges = 0;
    PoolVector<int> widths(sides.size() - 1);
    for (bool after_whole_column = false; run.count > 0;) {
        int place = run.first;  // In the end, within its column.
        int cells = cells_;
        int face = 0;  // How many edges lead to the column before.
        for (std::size_t d = 0; d < widths.size(); ++d) {
            const int slice = cells / sides[d].length;
            const int strip = sides[d].strip_at(place / slice);
            widths[d] = sides[d].start_of(strip + 1) - sides[d].start_of(strip);
            place -= sides[d].start_of(strip) * slice;
            cells = widths[d] * slice;
            face = strip > 0 ? slice : 0;
        }
        const int count = std::min(run.count, cells - place);
        if (std::exchange(after_whole_column, count == cells) && count == cells) edges += face;
        int stride = 1;
        for (std::size_t d = widths.size(); d-- > 0; stride *= widths[d])
            edges += edges_along(place, place + count, stride, widths[d], sides[d].periodic && sides[d].strips == 1);
        edges += edges_along(place, place + count, stride, sides.back().length, sides.back().periodic);
        run = {run.first + count, run.count - count};
    }
    return edges;
}

RangeList Strips::places() const {
    const int length = sides_.back().length;
    RangeList places;
    for (int row = 0; row < cells_ / length; ++row) {
        int column = 0;
        int start = 0;  // Of the column.
        int layer = 1;  // Its size.
        int within_layer = 0;
        int stride = cells_;
        for (const Side& side : std::span(sides_).first(sides_.size() - 1)) {
            stride /= side.length;
            const int coordinate = row * length / stride % side.length;
            const int strip = side.strip_at(coordinate);
            const int width = side.start_of(strip + 1) - side.start_of(strip);
            column = column * side.strips + strip;
            start += side.start_of(strip) * layer * stride;
            within_layer = within_layer * width + coordinate - side.start_of(strip);
            layer *= width;
        }
        const bool back = column % 2 != 0;
        places.append(start + within_layer + (back ? (length - 1) * layer : 0), length, back ? -layer : layer);
    }
    return places;
}

}  // namespace chorus
