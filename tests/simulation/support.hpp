// What the tests on the simulator share.
#pragma once

#include <gtest/gtest.h>

#include "construct/communicators.hpp"
#include "engine/progress/wait.hpp"
#include "machine/stage.hpp"
#include "machine/trial.hpp"

namespace chorus::simulation {

/// From --seed.
inline std::optional<std::uint64_t> given_seed;

/// The first `count` seeds, or only the one that was given.
std::vector<std::uint64_t> seeds(int count);
inline std::uint64_t one_seed() { return seeds(1).front(); }

/// The size of a large job: 1,024 ranks, or a sixteenth of that where a sanitizer slows every switch of fibres.
#ifdef __SANITIZE_ADDRESS__
inline constexpr int many_ranks = 64;
#else
inline constexpr int many_ranks = 1024;
#endif

/// Nodes of very different sizes, one of them with a single rank, and a few more than `ranks` in all.
Shape uneven_nodes(int ranks);

/// Words that differ from one another, and from those of any other `kind`.
Words pattern(Count bytes, int kind = 0);

inline Envelope envelope_from(const Comm& comm, Rank source, int tag = 0) {
    return {comm.context(Channel::point_to_point), source, tag};
}

/// Between the ranks of `world` below `boundary` and the rest.
Ref<Comm> join_halves(Comm& world, Rank boundary);

/// Runs the collective with the algorithm that the library chooses, and checks the result.
void expect_right(Comm& comm, const AnyCatalog& operation, const Variant& variant = {});

}  // namespace chorus::simulation
