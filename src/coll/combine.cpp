#include "coll/combine.hpp"

#include "coll/operations.hpp"
#include "coll/select/selection.hpp"

namespace chorus {

void combine_numbers(Comm& comm, OpKind kind, std::span<Count> numbers) {
    const auto [array, op] = Numbers(kind, numbers);
    run_blocking(comm, coll::allreduce, {.bytes = Count(numbers.size_bytes()), .in_place = true}, array, array, op);
}

}  // namespace chorus
