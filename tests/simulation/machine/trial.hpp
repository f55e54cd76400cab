// One rank's part in a collective, with its data and the result that a serial computation gives.
#pragma once

#include "coll/operations.hpp"
#include "coll/select/selection.hpp"

namespace chorus::simulation {

using Words = std::vector<std::uint64_t>;

/// The same on every rank.
struct Variant {
    Count words = 1;  ///< In a rank's block, or in a reduction's array.
    Rank root = 0;    ///< Taken modulo the size. On an intercommunicator, it is in the group with the first process.
    bool in_place = false;     ///< Where the operation allows that.
    bool ordered = false;      ///< A reduction uses an operation of the program's that does not commute.
    bool nonblocking = false;  ///< For Trial::run().
    int empty_one_in = 0;      ///< Unless this is zero, blocks that may differ in size do, and so many are empty.
};

class Trial : Pinned {
public:
    /// A neighbourhood collective needs a Cartesian topology.
    Trial(Comm& comm, const AnyCatalog& operation, const Variant& variant);

    /// Why the algorithm cannot run this, or null.
    [[nodiscard]] const char* obstacle(const Algorithm& algorithm) const;

    /// Makes it the communicator's choice, by a hint.
    void force(const Algorithm& algorithm);
    [[nodiscard]] const Algorithm& chosen() const;

    void run();
    Ref<Request> start();

    /// The first difference between `received` and `expected`. Empty if there is none.
    [[nodiscard]] std::string mistake() const;

    Words sent;
    Words received;
    Words expected;

private:
    template <class... Arguments>
    void bind(const Catalog<Arguments...>& operation, const std::type_identity_t<Arguments>&... arguments);

    void prepare_bcast();
    void prepare_gather(bool to_all);
    void prepare_scatter();
    void prepare_alltoall();
    void prepare_neighbors();
    void prepare_reduction();
    void prepare_reduce_scatter(const Reduction& reduction);

    [[nodiscard]] Count block_words(PeerId one, PeerId other) const;
    [[nodiscard]] Words reduced(int ranks, Count first, Count count) const;
    [[nodiscard]] bool is(std::string_view prefix) const { return operation_.name.starts_with(prefix); }

    Comm& comm_;
    const AnyCatalog& operation_;
    Variant variant_;
    PeerId self_;
    Rank root_;  ///< As the operation takes it.
    bool is_root_;
    bool serves_root_;  ///< It has a block for the root, or gets one.
    SelectionKey key_;
    Ref<Op> op_;
    std::vector<Buffer> outgoing_;
    std::vector<Buffer> incoming_;
    std::vector<Count> bounds_;
    std::function<Ref<Request>(bool blocking)> call_;
};

}  // namespace chorus::simulation
