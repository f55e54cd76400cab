// The memory of a dynamic window, and the keys by which network cards reach it.
//
// Memory that is detached may be attached again at the same address, and its old key would then be wrong. So a target
// only *lends* keys: to origins that it has served several times in one region. MPI_Win_detach recalls them, and waits
// until the origins' progress threads have returned them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "transport/link.hpp"

namespace chorus {
class Window;

namespace rma {

class Attachments : Pinned {
public:
    explicit Attachments(Window& window) : window_(window) {}

    // As a target.

    void attach(const Buffer& memory);

    /// Says whether a region began there.
    bool detach(Aint address);

    /// For a put or get that is about to be served. It does so only for a region that is in demand.
    void lend_key(PeerId origin, const Buffer& place);
    void on_return() { --recalled_; }

    // As an origin.

    void on_key(const Arrival& arrival);
    void on_recall(const Arrival& arrival);

    /// For address zero of `target`, if a borrowed key reaches all of the contiguous `place`.
    [[nodiscard]] std::optional<RemoteMemory> key_for(Rank target, const Buffer& place) const;

    /// Returns those that `target` has recalled, unless the card may still be using them.
    void return_keys(Rank target);

private:
    struct Region {
        Count size;
        Count accesses = 0;  ///< Registering it is tried only once, at a certain number of these.
        std::unique_ptr<Registration> registration{};
        std::set<PeerId> borrowers{};
    };

    struct Key {
        Count size;
        RemoteMemory remote;
    };

    Window& window_;
    std::map<Aint, Region> regions_;  ///< Those that a card might reach.
    int registered_ = 0;
    int recalled_ = 0;
    std::map<std::pair<Rank, Aint>, Key> borrowed_;
};

}  // namespace rma
}  // namespace chorus
