// Operations and error handlers with a context pointer.
#include <array>

#include "extensions/ring.hpp"

using namespace test;

namespace {

struct Context {
    int calls = 0;
    int destructions = 0;
    int code = MPI_SUCCESS;
    int handle = 0;
    MPI_Comm replaces_handler_of = MPI_COMM_NULL;
};

constexpr int modulus = 7;

void destroy(void* context) {
    ++static_cast<Context*>(context)->destructions;
    MPI_Info info = MPI_INFO_NULL;  // A destructor may call MPI.
    MPI_Info_create(&info);
    MPI_Info_free(&info);
}

void add_modulo(void* in, void* inout, MPI_Count count, MPI_Datatype type, void* state) {
    Context& context = *static_cast<Context*>(state);
    CHECK(type == MPI_INT && context.destructions == 0);
    ++context.calls;
    auto* sums = static_cast<int*>(inout);
    for (MPI_Count i = 0; i < count; ++i) sums[i] = (sums[i] + static_cast<int*>(in)[i]) % modulus;
}

template <auto to_int, class Handle>
void note_error(Handle handle, int code, void* state) {
    Context& context = *static_cast<Context*>(state);
    if (context.replaces_handler_of != MPI_COMM_NULL)
        MPI_Comm_set_errhandler(context.replaces_handler_of, MPI_ERRORS_ARE_FATAL);
    CHECK_EQ(context.destructions, 0);
    ++context.calls;
    context.code = code;
    context.handle = to_int(handle);
}

}  // namespace

CASE(an_operations_context_lasts_until_its_last_use_ends) {
    Context context;
    MPI_Op op = MPI_OP_NULL;
    MPIX_Op_create_x(add_modulo, destroy, 1, &context, &op);
    const std::array in{5, 6};
    std::array out{4, 1};
    MPI_Reduce_local(in.data(), out.data(), 2, MPI_INT, op);
    CHECK(out == (std::array{2, 0}) && context.calls == 1);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Allreduce_init(in.data(), out.data(), 2, MPI_INT, op, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Op_free(&op);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(out == (std::array{5 * size % modulus, 6 * size % modulus}) && context.destructions == 0);
    MPI_Request_free(&request);
    CHECK_EQ(context.destructions, 1);

    int commutes = 1;
    MPIX_Op_create_x(add_modulo, nullptr, 0, nullptr, &op);
    MPI_Op_commutative(op, &commutes);
    CHECK_EQ(commutes, 0);
    MPI_Op_free(&op);
}

CASE(a_handlers_context_outlasts_a_call_that_replaces_the_handler) {
    Context context{.replaces_handler_of = MPI_COMM_WORLD};
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPIX_Comm_create_errhandler_x(note_error<MPI_Comm_toint>, destroy, &context, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
    const int code = MPI_Send(nullptr, 0, MPI_INT, size, 0, MPI_COMM_WORLD);
    CHECK_ERROR(code, MPI_ERR_RANK, "dest");
    CHECK(context.calls == 1 && context.code == code && context.handle == MPI_Comm_toint(MPI_COMM_WORLD));
    CHECK_EQ(context.destructions, 1);
}

CASE(handlers_of_windows_files_and_sessions_have_contexts) {
    std::array<Context, 3> contexts{};
    std::array<MPI_Errhandler, 3> handlers{};
    MPIX_Win_create_errhandler_x(note_error<MPI_Win_toint>, destroy, contexts.data(), handlers.data());
    MPIX_File_create_errhandler_x(note_error<MPI_File_toint>, destroy, &contexts[1], &handlers[1]);
    MPIX_Session_create_errhandler_x(note_error<MPI_Session_toint>, destroy, &contexts[2], &handlers[2]);
    MPI_Win window = MPI_WIN_NULL;
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_set_errhandler(window, handlers[0]);
    MPI_File_set_errhandler(MPI_FILE_NULL, handlers[1]);
    MPI_Session_init(MPI_INFO_NULL, handlers[2], &session);
    for (MPI_Errhandler& handler : handlers) MPI_Errhandler_free(&handler);

    MPI_Win_call_errhandler(window, MPI_ERR_IO);
    MPI_File_call_errhandler(MPI_FILE_NULL, MPI_ERR_IO);
    MPI_Session_call_errhandler(session, MPI_ERR_IO);
    CHECK_EQ(contexts[0].handle, MPI_Win_toint(window));
    CHECK_EQ(contexts[1].handle, MPI_File_toint(MPI_FILE_NULL));
    CHECK_EQ(contexts[2].handle, MPI_Session_toint(session));
    MPI_Win_free(&window);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    MPI_Session_finalize(&session);
    for (const Context& context : contexts) {
        CHECK(context.calls == 1 && context.code == MPI_ERR_IO);
        CHECK_EQ(context.destructions, 1);
    }
}

CASE(a_call_that_fails_does_not_take_the_context) {
    const ErrorsReturn on_self(MPI_COMM_SELF);
    Context context;
    MPI_Op op = MPI_OP_NULL;
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    CHECK_ERROR(MPIX_Op_create_x(nullptr, destroy, 1, &context, &op), MPI_ERR_ARG, "user_fn_x is a null pointer");
    CHECK_ERROR(MPIX_Op_create_x(add_modulo, destroy, 1, &context, nullptr), MPI_ERR_ARG, "op is a null pointer");
    CHECK_ERROR(MPIX_Comm_create_errhandler_x(nullptr, destroy, &context, &handler), MPI_ERR_ARG, "null pointer");
    CHECK_EQ(context.destructions, 0);
}
