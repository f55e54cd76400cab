// How a job's ranks settle, as they start, whether all of them can use their fabric. They must not rely on it for that,
// and the worker must have no links yet, so this has TCP connections of its own. They form a tree, with rank 0 as its
// root: objections go up, and the outcome comes down. A rank that has no fabric takes no part, since its address tells
// its neighbours in the tree all that it could.
#pragma once

#include <functional>

#include "transport/network.hpp"

namespace chorus {

class Agreement : Pinned {
public:
    /// Listens, if this rank has children, and says so in `own`, which has a fabric.
    Agreement(const Job& job, NetworkUser& user, Address& own);

    /// Whether `rank` and those above it have our provider. If so, it stays in settle() until all objections are in.
    [[nodiscard]] bool reaches(Rank rank) const;

    /// Returns an objection, which is this rank's or another's, or nothing if no rank has one.
    /// `meanwhile` is called every millisecond or so.
    std::string settle(std::string objection, const std::function<void()>& meanwhile);

private:
    [[nodiscard]] std::string objection_to(const Address& other) const;

    const Job& job_;
    NetworkUser& user_;
    const std::string provider_;
    Descriptor listener_;
};

}  // namespace chorus
