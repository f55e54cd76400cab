// A collective call as the program made it, with the datatypes that algorithms do without.
#pragma once

#include <functional>

#include "coll/select/catalog.hpp"
#include "coll/sparse_exchange.hpp"

namespace chorus::tools {

/// A block for each partner or neighbour.
struct Portions {
    Blocks blocks;
    std::function<const Datatype&(int)> type_of;  ///< May be asked only about a block that is not empty.
    std::span<const Rank> partners = {};          ///< In a sparse exchange, that of each block.
};

struct CollectiveCall {
    /// Which blocks go from one rank to another.
    enum class Shape : std::uint8_t { none, from_root, to_root, all_to_all, neighbors, sparse };

    Shape shape = Shape::none;
    Rank root = undefined;
    Portions sent;
    Portions received;
    bool one_signature = false;  ///< Every rank gives the same count and datatype, which are those of `sent`.
    const Op* op = nullptr;
    const Partition* parts = nullptr;
    bool in_place = false;  ///< What is received overwrites what is sent.

    /// Calls visit(index of the block, partner) for each block that is sent, or else received, and not empty.
    void for_each_block(const Comm& comm, bool sending, const std::function<void(int, Rank)>& visit) const;
};

enum class Timing : std::uint8_t { blocking, nonblocking, persistent };

/// For when calls are watched: checks or counts one whose arguments are valid, and which is about to start.
void watch_collective(Comm& comm, const CollectiveCall& call, const AnyCatalog& operation, const SelectionKey& key,
                      Timing timing);

/// The same for a sparse exchange, once it knows what is coming. Only the sizes of the blocks matter.
void watch_sparse_exchange(Comm& comm, std::span<const SparseBlock> sent, const Datatype& send_type,
                           std::span<const SparseBlock> received, const Datatype& receive_type);

}  // namespace chorus::tools
