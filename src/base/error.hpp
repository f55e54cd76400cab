// Errors: thrown where they are found, and caught once in the entry point.
#pragma once

#include <exception>
#include <string>

#include "base/text.hpp"
#include "generated/constants.hpp"

namespace chorus {

/// Zero for success. Otherwise a class in the low bits and, above them, the number that process/errors.hpp has given
/// to the error's message, if any.
using ErrorCode = int;
inline constexpr int error_class_bits = 7;

constexpr ErrorCode code_of(Err error_class) { return static_cast<ErrorCode>(error_class); }
Err class_of(ErrorCode code);
const char* meaning_of(Err error_class);

class Error : public std::exception {
public:
    explicit Error(ErrorCode code, std::string cause = {}) : code_(code), cause_(std::move(cause)) {}

    [[nodiscard]] ErrorCode code() const { return code_; }
    [[nodiscard]] const char* what() const noexcept override { return cause_.c_str(); }

private:
    ErrorCode code_;
    std::string cause_;
};

[[noreturn]] void fail_erased(Err error_class, fmt::string_view pattern, fmt::format_args arguments);

template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Err error_class, fmt::format_string<Arguments...> pattern,
                                                 Arguments... arguments) {
    fail_erased(error_class, pattern, fmt::make_format_args(arguments...));
}

/// What an errno says, and the limit to raise if one was hit.
std::string explain_errno(int error);

/// Fails with "cannot <action>: ", and that for errno.
[[noreturn]] void fail_system(std::string_view action, Err error_class = Err::other);

}  // namespace chorus
