// The hints that a file takes notice of.
#pragma once

#include <sys/types.h>

#include "comm/group.hpp"
#include "io/storage.hpp"
#include "object/info.hpp"

namespace chorus {

/// Plain bytes, because rank 0's values go to all.
struct FileHints {
    enum class Aggregation : std::uint8_t { automatic, enable, disable };

    /// The defaults for a file that these ranks open.
    static FileHints for_ranks(const Group& group);

    /// Warns of a value that makes no sense, and leaves that setting alone.
    [[nodiscard]] FileHints with(const Hints& hints) const;
    [[nodiscard]] Hints as_hints() const;

    [[nodiscard]] Aggregation aggregation(Direction direction) const {
        return !collective_buffering ? Aggregation::disable : direction == Direction::read ? reads : writes;
    }

    Count ranks = 1;
    Count aggregators = 1;
    Count buffer_size = 0;  ///< The most that an aggregator handles in one round.
    Count alignment = 0;    ///< Aggregators' shares start at multiples of this.
    Count large_block = 0;  ///< Blocks of this size gain nothing from aggregation.
    Count cheap_span = 0;   ///< Nor do reads whose holes and data together are at most this many times the data.
    mode_t permissions = 0666;
    bool collective_buffering = true;
    Aggregation reads = Aggregation::automatic;
    Aggregation writes = Aggregation::automatic;
};

}  // namespace chorus
