// Which error handler is called, and the classes and codes that a program adds.
#include <utility>
#include <vector>

#include "support/cases.hpp"

using namespace test;

namespace {

struct Raised {
    std::uintptr_t owner = 0;
    int code = MPI_SUCCESS;
    int times = 0;
} raised;

/// A handle is a pointer in some interfaces and an int in others.
std::uintptr_t bits_of(auto handle) { return (std::uintptr_t)handle; }

template <class Handle>
void note_error(Handle* owner, int* code, ...) {
    raised = {bits_of(*owner), *code, raised.times + 1};
}

/// Whether a handler has been called, once, for `owner` and with `code`.
bool raised_on(auto owner, int code) {
    const Raised last = std::exchange(raised, {});
    return last.times == 1 && last.owner == bits_of(owner) && last.code == code && code != MPI_SUCCESS;
}

int replacement = 0;

void replace_code(MPI_Comm* /*comm*/, int* code, ...) { *code = replacement; }

/// The handle is freed at once, which must not disturb the communicator.
void note_errors_of(MPI_Comm comm) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(note_error<MPI_Comm>, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
}

std::string string_of(int code) {
    char text[MPI_MAX_ERROR_STRING];
    int length = -1;
    MPI_Error_string(code, text, &length);
    return {text, static_cast<std::size_t>(length)};
}

int class_of(int code) {
    int error_class = -1;
    MPI_Error_class(code, &error_class);
    return error_class;
}

int last_used_code() {
    int* value = nullptr;
    int found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &value, &found);
    return *value;
}

}  // namespace

CASE(a_call_returns_the_code_that_its_handler_leaves) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(replace_code, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
    for (const int code : {MPI_SUCCESS, MPI_ERR_QUOTA}) {
        replacement = code;
        CHECK_EQ(MPI_Send(nullptr, -1, MPI_INT, 0, 0, MPI_COMM_WORLD), code);
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

CASE(new_communicators_inherit_the_handler) {
    MPI_Comm parent;
    MPI_Comm children[4];
    MPI_Group group;
    MPI_Errhandler handler;
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_get_errhandler(parent, &handler);
    CHECK(handler == MPI_ERRORS_ARE_FATAL);
    note_errors_of(parent);
    MPI_Comm_group(parent, &group);
    MPI_Comm_dup(parent, &children[0]);
    MPI_Comm_split(parent, 0, 0, &children[1]);
    MPI_Comm_create(parent, group, &children[2]);
    MPI_Comm_create_group(parent, group, 0, &children[3]);
    MPI_Comm_free(&parent);
    MPI_Group_free(&group);
    for (MPI_Comm& child : children) {
        CHECK(raised_on(child, MPI_Send(nullptr, -1, MPI_INT, 0, 0, child)));
        CHECK(raised_on(child, MPI_Comm_get_name(child, nullptr, nullptr)));
        CHECK_EQ(MPI_Comm_call_errhandler(child, MPI_ERR_IO), MPI_SUCCESS);
        CHECK(raised_on(child, MPI_ERR_IO));
        MPI_Comm_free(&child);
    }
}

CASE(requests_and_messages_raise_on_their_communicator) {
    MPI_Comm comm;
    MPI_Request requests[2];
    MPI_Message message;
    char byte = 0;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    note_errors_of(comm);
    for (int i = 0; i < 3; ++i) MPI_Send(&rank, 1, MPI_INT, 0, 0, comm);
    for (MPI_Request& request : requests) MPI_Irecv(&byte, 1, MPI_BYTE, 0, 0, comm, &request);
    MPI_Mprobe(0, 0, comm, &message, MPI_STATUS_IGNORE);
    const MPI_Comm freed = comm;
    MPI_Comm_free(&comm);

    CHECK(raised_on(freed, MPI_Wait(&requests[0], MPI_STATUS_IGNORE)));
    MPI_Status status;
    CHECK(MPI_Waitall(1, &requests[1], &status) != MPI_SUCCESS && raised_on(freed, status.MPI_ERROR));
    CHECK(raised_on(freed, MPI_Mrecv(&byte, 1, MPI_BYTE, &message, MPI_STATUS_IGNORE)));
}

CASE(errors_of_no_object_go_to_self_or_else_to_world) {
    for (const MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) {
        note_errors_of(comm);
        CHECK(raised_on(comm, MPI_Type_commit(nullptr)));
        CHECK(raised_on(comm, MPI_Barrier(MPI_COMM_NULL)));
    }
    for (const MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
}

CASE(session_handlers) {
    const ErrorsReturn errors_return;
    MPI_Errhandler handler;
    MPI_Errhandler in_use;
    MPI_Session session;
    MPI_Group group;
    MPI_Session_create_errhandler(note_error<MPI_Session>, &handler);
    CHECK_ERROR(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler), MPI_ERR_ERRHANDLER, "made for a session");
    CHECK(raised_on(MPI_SESSION_NULL, MPI_Session_init(MPI_INFO_NULL, handler, nullptr)));

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    CHECK_ERROR(MPI_Group_from_session_pset(session, "mpi://MOON", &group), MPI_ERR_ARG, "pset_name is 'mpi://MOON'");
    MPI_Session_set_errhandler(session, handler);
    MPI_Session_get_errhandler(session, &in_use);
    CHECK(MPI_Errhandler_fromint(MPI_Errhandler_toint(in_use)) == handler);
    MPI_Errhandler_free(&in_use);
    MPI_Errhandler_free(&handler);
    CHECK(raised_on(session, MPI_Session_get_info(session, nullptr)));
    MPI_Session_call_errhandler(session, MPI_ERR_IO);
    CHECK(raised_on(session, MPI_ERR_IO));
    MPI_Session_finalize(&session);
}

CASE(every_class_is_its_own_and_has_a_string) {
    // Up to MPI_ERR_WIN, no interface leaves a gap.
    std::vector classes{MPI_ERR_RMA_FLAVOR, MPI_ERR_PROC_ABORTED, MPI_ERR_VALUE_TOO_LARGE,
                        MPI_ERR_SESSION,    MPI_ERR_ERRHANDLER,   MPI_ERR_ABI};
    for (int error_class = MPI_SUCCESS; error_class <= MPI_ERR_WIN; ++error_class) classes.push_back(error_class);
    for (const int error_class : classes) {
        CHECK(class_of(error_class) == error_class && string_of(error_class).find("(MPI_") != std::string::npos);
    }
}

CASE(an_old_code_keeps_its_class) {
    const ErrorsReturn errors_return;
    const int old = MPI_Send(nullptr, -1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    for (int i = 0; i < 300; ++i) MPI_Send(nullptr, 0, MPI_INT, 0, -1, MPI_COMM_WORLD);
    CHECK_ERROR(old, MPI_ERR_COUNT, "MPI_ERR_COUNT");
}

CASE(added_classes_and_codes) {
    const ErrorsReturn errors_return(MPI_COMM_SELF);
    int added_class = 0;
    int code = 0;
    MPI_Add_error_class(&added_class);
    MPI_Add_error_code(added_class, &code);
    CHECK(added_class > MPI_ERR_LASTCODE && last_used_code() == added_class);
    CHECK(class_of(code) == added_class && string_of(code).empty());
    MPI_Add_error_string(code, "the mesh is torn");
    CHECK_EQ(string_of(code), "the mesh is torn");

    CHECK_ERROR(MPI_Add_error_string(MPI_ERR_TAG, "mine"), MPI_ERR_ARG, "which the program has not added");
    CHECK_ERROR(MPI_Remove_error_class(added_class), MPI_ERR_ARG, "still has code");
    CHECK_ERROR(MPI_Remove_error_code(code), MPI_ERR_ARG, "still has an error string");
    CHECK_EQ(MPI_Remove_error_string(code), MPI_SUCCESS);
    CHECK_EQ(MPI_Remove_error_code(code), MPI_SUCCESS);
    CHECK_EQ(MPI_Remove_error_class(added_class), MPI_SUCCESS);
    CHECK_ERROR(MPI_Error_class(code, &added_class), MPI_ERR_ARG, "not an error code");
    CHECK_EQ(last_used_code(), MPI_ERR_LASTCODE);
}
