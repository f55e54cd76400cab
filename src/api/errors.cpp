// Error handlers, classes and codes.
#include "api/callback_context.hpp"
#include "api/entry.hpp"
#include "api/file_handles.hpp"
#include "object/user_errors.hpp"
#include "rma/window.hpp"

namespace chorus::api {
namespace {

template <class T>
using HandlerFunction = void(Handle<T>*, int*, ...);

template <class T>
using HandlerFunctionWithContext = void(Handle<T>, int, void*);

/// The handle that a handler is given. The interpreters of R, Lua and Perl leave a handler by longjmp. So this holds no
/// reference, unless the program has freed the owner, and the handle has to be lent.
template <class T>
struct OwnerHandle {
    explicit OwnerHandle(Ref<ErrorScope>& owner) {
        const bool has_handle = owner && owner.get() != &File::default_scope();
        if (has_handle && Object::find<T>(owner->number()) == nullptr) lent = std::make_unique<LentHandle>(*owner);
        handle = handle_for<T>(has_handle ? owner->number() : Facts<T>::null);
        owner = {};
    }

    std::unique_ptr<LentHandle> lent;
    Handle<T> handle;
};

template <class T>
ErrorCode invoke_handler(const ErrorHandler& handler, Ref<ErrorScope> owner, ErrorCode error) {
    OwnerHandle<T> given_owner(owner);
    const int given = Abi::from_core<Err>(error);
    int code = given;
    call_back(reinterpret_cast<HandlerFunction<T>*>(handler.function), &given_owner.handle, &code);
    // As in the other MPIs, the failed call returns what the handler leaves there.
    return code != given ? Abi::to_core<Err>(code) : error;
}

template <class T>
ErrorCode invoke_handler_with_context(const ErrorHandler& handler, Ref<ErrorScope> owner, ErrorCode error) {
    // This copy keeps the context while the function runs, even if that frees the handler.
    const auto context = std::static_pointer_cast<CallbackContext>(handler.context);
    const OwnerHandle<T> given_owner(owner);
    call_back(reinterpret_cast<HandlerFunctionWithContext<T>*>(handler.function), given_owner.handle,
              Abi::from_core<Err>(error), context->state);
    return error;
}

template <class Function>
Ref<ErrorHandler> make_handler(Kind owner_kind, Named<Function*> function, decltype(ErrorHandler::invoke) invoke) {
    Ref<ErrorHandler> handler = make<ErrorHandler>();
    handler->owner_kind = owner_kind;
    handler->function = reinterpret_cast<void (*)()>(&required(function.value, function.name));
    handler->invoke = invoke;
    return handler;
}

template <class T>
void create_errhandler(Named<HandlerFunction<T>*> function, HandleOut<ErrorHandler> result) {
    result.set(make_handler(T::kind, function, invoke_handler<T>));
}

template <class T>
void create_errhandler_x(Named<HandlerFunctionWithContext<T>*> function, Named<MPIX_Destructor_function*> destructor,
                         void* state, HandleOut<ErrorHandler> result) {
    const Ref<ErrorHandler> handler = make_handler(T::kind, function, invoke_handler_with_context<T>);
    const auto context = std::make_shared<CallbackContext>(state);
    handler->context = context;
    result.set(handler);
    context->destructor = destructor.value;
}

void set_errhandler(ErrorScope& scope, ErrorHandler& handler) {
    scope.error_handler = suited_to(scope.object_kind(), handler);
}

void get_errhandler(const ErrorScope& scope, HandleOut<ErrorHandler> handler) {
    scope.error_handler ? handler.set(scope.error_handler) : handler.set_predefined(errors_are_fatal);
}

void call_errhandler(ErrorScope& scope, Named<ErrorCode> code) {
    Entry::current().raise_on(scope);
    Entry::current().raises_on_request = true;
    throw error_with(code.value);
}

constexpr auto comm_create_errhandler = create_errhandler<Comm>;
constexpr auto comm_create_errhandler_x = create_errhandler_x<Comm>;
constexpr auto comm_set_errhandler = set_errhandler;
constexpr auto comm_get_errhandler = get_errhandler;
constexpr auto comm_call_errhandler = call_errhandler;
constexpr auto session_create_errhandler = create_errhandler<Session>;
constexpr auto session_create_errhandler_x = create_errhandler_x<Session>;
constexpr auto session_set_errhandler = set_errhandler;
constexpr auto session_get_errhandler = get_errhandler;
constexpr auto session_call_errhandler = call_errhandler;
constexpr auto win_create_errhandler = create_errhandler<Window>;
constexpr auto win_create_errhandler_x = create_errhandler_x<Window>;
constexpr auto win_set_errhandler = set_errhandler;
constexpr auto win_get_errhandler = get_errhandler;
constexpr auto win_call_errhandler = call_errhandler;

constexpr auto file_create_errhandler = create_errhandler<File>;
constexpr auto file_create_errhandler_x = create_errhandler_x<File>;
void file_set_errhandler(Named<MPI_File> file, ErrorHandler& handler) { set_errhandler(file_or_null(file), handler); }
void file_get_errhandler(Named<MPI_File> file, HandleOut<ErrorHandler> out) { get_errhandler(file_or_null(file), out); }
void file_call_errhandler(Named<MPI_File> file, Named<ErrorCode> code) { call_errhandler(file_or_null(file), code); }

void errhandler_free(HandleInOut<ErrorHandler> handler) { handler.close(); }

void error_class(Named<ErrorCode> code, Out<Err> result) { result.set(error_class_of(code.value)); }

void error_string(Named<ErrorCode> code, String::Out string, int& length) {
    std::string message = chorus::error_string(Abi::code_with_message(code.value));
    if (Abi::code_with_message(code.value) != code.value) message += " (the newest error of this class)";
    // What makes a message long is a name in its middle, and the cause comes last.
    if (constexpr std::size_t half = MPI_MAX_ERROR_STRING / 2 - 2; message.size() >= MPI_MAX_ERROR_STRING)
        message.replace(half, message.size() - 2 * half, "...");
    length = string.write(message, MPI_MAX_ERROR_STRING);
}

void add_error_class(Out<Err> added) { added.set(chorus::add_error_class()); }
void add_error_code(Named<ErrorCode> of_class, Out<Err> added) { added.set(chorus::add_error_code(of_class.value)); }

void add_error_string(Named<ErrorCode> code, std::string_view string) {
    if (string.size() >= MPI_MAX_ERROR_STRING)
        fail(Err::arg, "string has {} characters, but the limit is {}", string.size(), MPI_MAX_ERROR_STRING - 1);
    chorus::add_error_string(code.value, string);
}

void remove_error_class(Named<ErrorCode> removed) { chorus::remove_error_class(removed.value); }
void remove_error_code(Named<ErrorCode> code) { chorus::remove_error_code(code.value); }
void remove_error_string(Named<ErrorCode> code) { chorus::remove_error_string(code.value); }

}  // namespace
}  // namespace chorus::api

#include "generated/errors.inc"
