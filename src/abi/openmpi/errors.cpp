// Open MPI's error codes are bare classes, and its programs compare them as such. So a code cannot carry its message,
// and MPI_Error_string gives that of the calling thread's newest error of the class.
#include <abi_traits.hpp>

namespace chorus::api {
namespace {

thread_local std::array<ErrorCode, MPI_ERR_LASTCODE> newest_of_class;

}  // namespace

int Abi::code_from_core(ErrorCode code) {
    if (code == code_of(Err::lastcode) || (code > code_of(Err::lastcode) && !is_library_code(code)))
        return code < unmoved_codes + user_code_distance ? code - user_code_distance : code;
    const int error_class = vendor_value<Err>(is_library_code(code) ? code_of(class_of(code)) : code);
    if (is_library_code(code) && code != code_of(class_of(code))) newest_of_class.at(error_class) = code;
    return error_class;
}

ErrorCode Abi::code_with_message(ErrorCode code) {
    const int error_class = vendor_value<Err>(code);
    const ErrorCode newest = error_class >= 0 && error_class < MPI_ERR_LASTCODE ? newest_of_class[error_class] : 0;
    return newest != 0 ? newest : code;
}

}  // namespace chorus::api
