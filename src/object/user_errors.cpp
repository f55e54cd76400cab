#include "object/user_errors.hpp"

#include <map>
#include <optional>

#include "base/basics.hpp"
#include "process/process.hpp"

namespace chorus {
struct UserError {
    ErrorCode error_class;
    std::optional<std::string> message;
};

struct UserErrors {
    std::map<ErrorCode, UserError> added;
    int last_class = code_of(Err::lastcode);
};

namespace {

std::map<ErrorCode, UserError>& user_errors() { return process.user_errors->added; }

ErrorCode next_code() { return (user_errors().empty() ? code_of(Err::lastcode) : user_errors().rbegin()->first) + 1; }

UserError& user_error(ErrorCode code, const char* name) {
    const auto found = user_errors().find(code);
    if (found == user_errors().end()) fail(Err::arg, "{} is {}, which the program has not added", name, code);
    return found->second;
}

void require_code(ErrorCode code) {
    if (!is_error_code(code)) fail(Err::arg, "errorcode is {}, which is not an error code", code);
}

void remove(ErrorCode code, const char* name) {
    if (user_error(code, name).message) fail(Err::arg, "{} is {}, which still has an error string", name, code);
    user_errors().erase(code);
}

}  // namespace

int& last_used_error_class() { return process.user_errors->last_class; }

ErrorCode add_error_class() {
    const ErrorCode code = next_code();
    user_errors()[code].error_class = code;
    return last_used_error_class() = code;
}

ErrorCode add_error_code(ErrorCode error_class) {
    if (error_class == 0 || !is_error_code(error_class) || error_class_of(error_class) != error_class) {
        fail(Err::arg, "errorclass is {}, which is not an error class", error_class);
    }
    const ErrorCode code = next_code();
    user_errors()[code].error_class = error_class;
    return code;
}

void add_error_string(ErrorCode code, std::string_view message) { user_error(code, "errorcode").message = message; }

void remove_error_class(ErrorCode error_class) {
    if (user_error(error_class, "errorclass").error_class != error_class) {
        fail(Err::arg, "errorclass is {}, which is a code and not a class", error_class);
    }
    int last = code_of(Err::lastcode);
    for (const auto& [code, added] : user_errors()) {
        if (code == error_class) continue;
        if (added.error_class == error_class)
            fail(Err::arg, "errorclass is {}, which still has code {}", error_class, code);
        if (added.error_class == code) last = code;
    }
    remove(error_class, "errorclass");
    last_used_error_class() = last;
}

void remove_error_code(ErrorCode code) {
    if (user_error(code, "errorcode").error_class == code) fail(Err::arg, "errorcode is {}, which is a class", code);
    remove(code, "errorcode");
}

void remove_error_string(ErrorCode code) {
    std::optional<std::string>& message = user_error(code, "errorcode").message;
    if (!message) fail(Err::arg, "errorcode is {}, which has no error string", code);
    message.reset();
}

bool is_error_code(ErrorCode code) { return is_library_code(code) || user_errors().contains(code); }

ErrorCode error_class_of(ErrorCode code) {
    require_code(code);
    return is_library_code(code) ? code_of(class_of(code)) : user_errors().at(code).error_class;
}

std::string error_string(ErrorCode code) {
    require_code(code);
    return is_library_code(code) ? describe(code) : user_errors().at(code).message.value_or("");
}

}  // namespace chorus
