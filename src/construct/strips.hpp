// An order for the cells of a grid in which any run of them is compact, so that it suits one node.
//
// All dimensions but the last are cut into strips, which makes columns along the last. The order goes through one
// column after another, layer by layer, and back and forth so that a run which ends one column and begins the next
// stays together. The cells of a row are then evenly spaced in it, so the order takes one range for each row.
#pragma once

#include "comm/topology.hpp"
#include "process/range_list.hpp"

namespace chorus {

class Strips {
public:
    /// Places in the order.
    struct Run {
        int first;
        int count;
    };

    /// Tries all widths, and takes those that leave the most edges within these runs.
    Strips(const Grid& grid, std::span<const Run> runs);

    /// For each cell, its place in the order.
    [[nodiscard]] RangeList places() const;

    /// Leaves out some of the edges between two columns, so there may be more.
    Count edges_within_runs = -1;

private:
    struct Side {
        int length;
        bool periodic;
        int strips = 1;

        [[nodiscard]] int start_of(int strip) const { return static_cast<int>(Count{length} * strip / strips); }
        [[nodiscard]] int strip_at(int place) const {
            return static_cast<int>((Count{strips} * (place + 1) - 1) / length);
        }
    };

    void try_widths(std::vector<Side>& sides, std::size_t dimension, int room, std::span<const Run> runs);
    [[nodiscard]] Count edges_within(std::span<const Side> sides, Run run) const;

    std::vector<Side> sides_;  ///< Those that are longer than 1.
    int cells_ = 1;
};

}  // namespace chorus
