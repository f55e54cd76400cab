// Errors: thrown where they are found, caught once in the entry point. Each code carries its own message.
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "generated/constants.hpp"

namespace chorus {

/// Zero for success. Otherwise a class in the low bits and, above them, the number of the error.
using ErrorCode = int;

constexpr ErrorCode code_of(Err error_class) { return static_cast<ErrorCode>(error_class); }

class Error : public std::exception {
public:
    explicit Error(ErrorCode code);
    [[nodiscard]] ErrorCode code() const { return code_; }
    [[nodiscard]] const char* what() const noexcept override { return cause_.c_str(); }

private:
    ErrorCode code_;
    std::string cause_;
};

/// Makes a code for an error that is reported later. After 127 newer ones, only its class is known.
ErrorCode record_error(Err error_class, std::string cause);

template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Err error_class, fmt::format_string<Arguments...> pattern,
                                                 Arguments... arguments) {
    throw Error(record_error(error_class, format_erased(pattern, fmt::make_format_args(arguments...))));
}

/// Fails with "cannot <action>: <what errno says>", and the limit to raise if one was hit.
[[noreturn]] void fail_system(std::string_view action, Err error_class = Err::other);

/// The code for any exception, ours or the C++ library's.
ErrorCode code_of(const std::exception& exception);

/// Adds to the message of `code` which MPI call reports it.
void name_failing_call(ErrorCode code, const char* call);

/// For the library's own codes; object/user_errors.hpp has the program's.
bool is_library_code(ErrorCode code);
Err class_of(ErrorCode code);
const char* meaning_of(Err error_class);
std::string describe(ErrorCode code);

}  // namespace chorus
