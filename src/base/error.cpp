#include "base/error.hpp"

#include <system_error>

namespace chorus {

Err class_of(ErrorCode code) {
    // The classes that do not fit in the low bits have low bits that are no class.
    const auto whole = static_cast<Err>(code);
    return name_of(whole) != nullptr ? whole : static_cast<Err>(code & ((1 << error_class_bits) - 1));
}

void fail_erased(Err error_class, fmt::string_view pattern, fmt::format_args arguments) {
    throw Error(code_of(error_class), format_erased(pattern, arguments));
}

std::string explain_errno(int error) {
    return std::generic_category().message(error) + (error == EMFILE ? "; raise the limit with `ulimit -n`" : "");
}

void fail_system(std::string_view action, Err error_class) {
    const int number = errno;
    fail(number == ENOMEM ? Err::no_mem : error_class, "cannot {}: {}", action, explain_errno(number));
}

}  // namespace chorus
