// The messages of this process's recent errors, which an error code finds by its number.
#pragma once

#include "base/error.hpp"

namespace chorus {

/// Makes a code for an error that is reported later. After 127 newer ones, only its class is known.
ErrorCode record_error(Err error_class, std::string cause);

/// The code for any exception, ours or the C++ library's.
ErrorCode code_of(const std::exception& exception);

/// Runs `work`, and returns its error instead of throwing it.
ErrorCode attempt(auto work) {
    try {
        work();
        return 0;
    } catch (const std::exception& exception) {
        return code_of(exception);
    }
}

/// The exception for a code, with its message.
Error error_with(ErrorCode code);

/// Adds to the message of `code` which MPI call reports it.
void name_failing_call(ErrorCode code, const char* call);

/// For the library's own codes; object/user_errors.hpp has the program's.
bool is_library_code(ErrorCode code);
std::string describe(ErrorCode code);

}  // namespace chorus
