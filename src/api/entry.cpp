#include "api/entry.hpp"

#include <cstdlib>

#include "object/user_errors.hpp"
#include "process/log.hpp"
#include "process/parameters.hpp"

namespace chorus::api {
namespace {

/// Since MPI 4.0 that is MPI_COMM_SELF. Older programs set their handler on MPI_COMM_WORLD alone, so it stands in.
Comm* scope_of_stray_errors() {
    Comm* self = predefined_comm(comm_self);
    return self != nullptr && self->error_handler ? self : predefined_comm(comm_world);
}

/// While there is no world, the parameters may not have been read either.
const ErrorHandler* initial_handler() {
    const char* name = std::getenv(parameter("initial_errhandler").variable().c_str());
    return name != nullptr && lower_case(name) == "mpi_errors_return" ? Object::find<ErrorHandler>(errors_return)
                                                                      : nullptr;
}

std::string explain(ErrorCode code) {
    if (is_library_code(code) && code != code_of(class_of(code))) return describe(code);
    const std::string meaning = is_error_code(code) ? error_string(code) : "";
    return text("{}{}: error code {}{}{}", speaker(), Call::current()->name(), code, meaning.empty() ? "" : ": ",
                meaning);
}

}  // namespace

ErrorCode Entry::call_handler(ErrorCode code) {
    if (!scope_ && handler_ == nullptr) scope_ = scope_of_stray_errors();
    if (!scope_ && handler_ == nullptr) handler_ = initial_handler();
    const ErrorHandler* handler = scope_ ? scope_->error_handler.get() : handler_;
    if (handler != nullptr && handler->number() == errors_return) return code;
    if (handler == nullptr || handler->predefined()) {
        abort_job(is_library_code(code) && code != 0 ? Abi::from_core<Err>(code_of(class_of(code))) : 1, explain(code),
                  RankState::Phase::aborted, Call::in_program());
    }
    if (error_in_status_ == 0) return handler->invoke(*handler, std::move(scope_), code);
    handler->invoke(*handler, std::move(scope_), error_in_status_);
    return code;
}

int Entry::raise() {
    take_library_lock();
    if (raises_on_request) {
        call_handler(error_);
        return MPI_SUCCESS;
    }
    name_failing_call(error_, name());
    return Abi::from_core<Err>(call_handler(error_));
}

int Query::raise() {
    Entry entry(name(), nullptr);
    if (scope_ != nullptr) entry.raise_on(*scope_);
    entry.note(error_with(error_));
    return entry.raise();
}

ErrorHandler& suited_to(Kind kind, ErrorHandler& handler) {
    if (handler.owner_kind.value_or(kind) != kind) {
        fail(Err::errhandler, "errhandler was made for a {}, not a {}", noun_for(handler.owner_kind.value_or(kind)),
             noun_for(kind));
    }
    return handler;
}

}  // namespace chorus::api
