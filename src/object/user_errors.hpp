// The error classes, codes and strings that a program adds, and look-ups that cover both those and the library's.
#pragma once

#include <string>
#include <string_view>

#include "process/errors.hpp"

namespace chorus {

ErrorCode add_error_class();
ErrorCode add_error_code(ErrorCode error_class);
void add_error_string(ErrorCode code, std::string_view message);
void remove_error_class(ErrorCode error_class);
void remove_error_code(ErrorCode code);
void remove_error_string(ErrorCode code);

/// The largest class in use, for MPI_LASTUSEDCODE.
int& last_used_error_class();

bool is_error_code(ErrorCode code);

/// Both fail on a number that is no error code.
ErrorCode error_class_of(ErrorCode code);
std::string error_string(ErrorCode code);

}  // namespace chorus
