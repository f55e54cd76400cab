// A communicator that spans machines, seen as islands of shared memory with one leader each.
#pragma once

#include <vector>

#include "comm/comm.hpp"

namespace chorus {

struct Islands : Pinned {
    explicit Islands(const Comm& whole);

    struct Place {
        int island;  ///< Islands are numbered in the order of their leaders, which are their first ranks.
        Rank rank;   ///< Within the island.
    };

    std::vector<Place> places;               ///< By rank in the whole.
    std::vector<std::vector<Rank>> members;  ///< By island.

    Ref<Comm> home;     ///< This rank's island.
    Ref<Comm> leaders;  ///< Null unless this rank is one.
};

}  // namespace chorus
