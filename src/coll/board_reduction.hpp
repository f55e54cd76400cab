// Reducing on a board, for reduce and allreduce.
#pragma once

#include "coll/catalog.hpp"

namespace chorus::coll {

/// As a root: the result goes to every rank.
inline constexpr Rank everyone = any_source;

/// Two ranks copy such arrays once with messages, and twice on a board.
inline bool long_for_two(Situation s) { return s.ranks == 2 && s.bytes >= 512 * KiB; }

/// For predefined operations. Combines as reduce_linear does, which takes over if there is no memory for a board.
Task reduce_shared(Collective coll, Array input, Array result, Reduction op, Rank root);

}  // namespace chorus::coll
