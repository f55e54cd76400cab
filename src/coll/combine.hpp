// The allreduce that the library itself needs, over a few numbers.
#pragma once

#include "comm/comm.hpp"
#include "datatype/reduction.hpp"

namespace chorus {

/// Such numbers and a predefined operation on them, as the algorithms take them.
struct Numbers {
    template <class Value>
    Numbers(OpKind kind, std::span<Value> numbers)
        : array(reinterpret_cast<std::byte*>(numbers.data()), std::ssize(numbers), &datatype(basic_of(Value()))),
          op(*Object::find<Op>(static_cast<Number>(kind)), *array.type) {}

    const Array array;
    const Reduction op;

private:
    static Basic basic_of(std::int64_t /*number*/) { return Basic::int64_t; }
    static Basic basic_of(std::uint64_t /*number*/) { return Basic::uint64_t; }
    static Basic basic_of(std::uint32_t /*number*/) { return Basic::uint32_t; }
    static Basic basic_of(double /*number*/) { return Basic::double_; }
};

/// Collective. Replaces each number by what `kind` makes of its values on all ranks.
void combine_numbers(Comm& comm, OpKind kind, std::span<Count> numbers);

inline Count combine_number(Comm& comm, OpKind kind, Count number) {
    combine_numbers(comm, kind, {&number, 1});
    return number;
}

}  // namespace chorus
