#include "coll/combine.hpp"

#include "coll/operations.hpp"
#include "coll/select/selection.hpp"

namespace chorus {

void combine_numbers(Comm& comm, OpKind kind, std::span<Count> numbers) {
    const Array array{reinterpret_cast<std::byte*>(numbers.data()), std::ssize(numbers), &datatype(Basic::int64_t)};
    const Reduction op(*Object::find<Op>(static_cast<Number>(kind)), *array.type);
    run_blocking(comm, coll::allreduce, {.bytes = Count(numbers.size_bytes()), .in_place = true}, array, array, op);
}

}  // namespace chorus
