// A collective call's form, so that one body checks the arguments for blocking, nonblocking and persistent calls.
#pragma once

#include "api/entry.hpp"
#include "coll/operations.hpp"
#include "coll/select/selection.hpp"
#include "tools/collective_call.hpp"

namespace chorus::api {

using tools::CollectiveCall;
using tools::Portions;
using Shape = CollectiveCall::Shape;

/// Blocks of `data`, which has been checked wherever they are not empty.
inline Portions portions(const Blocks& blocks, const Data& data) {
    return {blocks, [type = data.type](int) -> const Datatype& { return CommittedType::in(type.value, type.name); }};
}

inline Portions portions(const Buffer& each, const Data& data) { return portions(Blocks::repeating(each), data); }

template <class CountType, class Displacement, class Types>
Portions portions(const Blocks& blocks, const Spread<CountType, Displacement, Types>& data) {
    if constexpr (std::is_same_v<Types, MPI_Datatype>) {
        return portions(blocks, Data{.type = data.types});
    } else {
        return {blocks, [types = data.types](int i) -> const Datatype& {
                    return CommittedType::in(types.value[i], types.name);
                }};
    }
}

class Form {
public:
    Form() = default;
    explicit Form(HandleOut<Request> request) : request_(request) {}
    Form(const Hints& /*hints*/, HandleOut<Request> request) : request_(request), persistent_(true) {}

    // Each of these checks an argument, and keeps what it refers to for as long as the collective may run.

    template <class T>
    const T& hold(const T& object) {
        if (!object.predefined()) retained_.keep(object);
        return object;
    }

    Buffer buffer(const Data& data, Count blocks = 1) {
        const Typed typed = data.checked(blocks);
        hold(*typed.type);
        return typed.buffer;
    }

    Blocks blocks(const Data& data, int ranks) {
        const Buffer whole = buffer(data, ranks);
        return {whole, ranks > 0 ? whole.size() / ranks : 0};
    }

    /// A call of the driver in the loop would slow it even where it is never made, so there are two loops.
    template <bool on_host = false, class CountType, class Displacement, class Types>
    Blocks blocks(const Spread<CountType, Displacement, Types>& data, int ranks) {
        if (!on_host && !gpu::may_be_present()) [[likely]] {
            return blocks<true>(data, ranks);
        }
        constexpr bool one_type = std::is_same_v<Types, MPI_Datatype>;
        const auto counts = data.counts.first(ranks);
        const auto displacements = data.displacements.first(ranks);
        const Datatype* type = nullptr;
        if constexpr (one_type) type = &hold(CommittedType::in(data.types.value, data.types.name));
        auto* each = retained_.array<Buffer>(ranks);
        // Most arrays have no gaps, and so need few steps a block.
        if (on_host && one_type && type->dense() && data.memory.ordinary()) {
            for (Rank rank = 0; rank < ranks; ++rank) {
                const Count count = not_negative(counts[rank], counts.name_of(rank), Err::count);
                const Aint offset = count > 0 ? checked_product(displacements[rank], type->size()) : 0;
                each[rank] = {displace(data.memory.address, offset), checked_product(count, type->size())};
            }
            return Blocks(each);
        }
        for (Rank rank = 0; rank < ranks; ++rank) {
            // Programs leave the datatype of an empty block null, and the other MPIs accept that.
            if (not_negative(counts[rank], counts.name_of(rank), Err::count) == 0) {
                each[rank] = {};
                continue;
            }
            if constexpr (!one_type)
                type = &hold(
                    CommittedType::in((&required(data.types.value, data.types.name))[rank], {data.types.name, rank}));
            const Aint offset = checked_product(displacements[rank], one_type ? type->extent() : 1);
            each[rank] = on_host ? data.memory.as_if_on_host(counts[rank], *type, offset)
                                 : data.memory.array(counts[rank], *type, offset);
        }
        return Blocks(each);
    }

    template <class CountType>
    Partition partition(Span<const CountType> counts) {
        auto* bounds = retained_.array<Count>(counts.size() + 1);
        bounds[0] = 0;
        for (std::size_t rank = 0; rank < counts.size(); ++rank) {
            bounds[rank + 1] = checked_sum(bounds[rank], not_negative(counts[rank], counts.name_of(rank), Err::count));
        }
        return Partition(bounds);
    }

    /// `describe` gives the CollectiveCall, and runs only if calls are watched.
    template <class... Arguments>
    void run(Comm& comm, auto describe, const Catalog<Arguments...>& operation, const SelectionKey& key,
             const std::type_identity_t<Arguments>&... arguments) {
        if (process.watching) [[unlikely]] {
            using enum tools::Timing;
            tools::watch_collective(comm, describe(), operation, SelectionKey(key),
                                    persistent_ ? persistent
                                    : request_  ? nonblocking
                                                : blocking);
        }
        if (!request_) return run_blocking<Selection::blocking>(comm, operation, key, arguments...);
        const Ref<Request> request =
            make_request(comm, operation, key, persistent_, std::move(retained_), arguments...);
        if (persistent_) return request_->set(request);
        hand_out_and_start(request, *request_);
    }

private:
    std::optional<HandleOut<Request>> request_;
    bool persistent_ = false;
    RetainedArguments retained_;
};

/// This rank's part in a collective that has a root.
struct Rooted {
    Rooted(Named<Rank> given, const Comm& comm)
        : root(comm.inter() && (given.value == chorus::root || given.value == proc_null)
                   ? given.value
                   : partner(given, comm, Err::root)),
          is_root(root == (comm.inter() ? chorus::root : comm.rank())),
          has_own_block(root >= 0) {}

    Rank root;
    bool is_root;
    bool has_own_block;  ///< False in the root's group of an intercommunicator.
};

/// Only an intracommunicator allows it; elsewhere, checking the buffer reports it.
inline bool in_place(const Memory& memory, const Comm& comm) { return memory.in_place() && !comm.inter(); }

[[noreturn]] inline void refuse_alias(const Memory& send, const Memory& receive) {
    fail(Err::buffer, "{} and {} are both {}; to use one buffer, pass MPI_IN_PLACE as {}", send.name, receive.name,
         static_cast<const void*>(send.address), send.name);
}

}  // namespace chorus::api
