// Products and sums of sizes that come from the program. They fail instead of overflowing.
#pragma once

#include "base/error.hpp"

namespace chorus {

/// It takes values, so that the callers' can stay in registers.
[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_overflow(Count left, const char* operation, Count right) {
    fail(Err::count, "{} {} {} overflows 64 bits", left, operation, right);
}

inline Count checked_product(Count left, Count right) {
    Count product = 0;
    if (__builtin_mul_overflow(left, right, &product)) refuse_overflow(left, "times", right);
    return product;
}

inline Count checked_sum(Count left, Count right) {
    Count sum = 0;
    if (__builtin_add_overflow(left, right, &sum)) refuse_overflow(left, "plus", right);
    return sum;
}

}  // namespace chorus
