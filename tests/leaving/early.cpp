// Callbacks that leave by longjmp, as the errors of R, Lua and Perl do, or by an exception: later calls work.
#include <array>
#include <csetjmp>
#include <system_error>
#include <thread>

#include "support/cases.hpp"

using namespace test;

namespace {

[[maybe_unused]] const int asked_for = thread_level = MPI_THREAD_MULTIPLE;

std::jmp_buf back;

// NOLINTBEGIN(cert-err52-cpp): jumping is what is tested.
[[noreturn]] int jump_back() { std::longjmp(back, 1); }

bool jumps(void (*call)(MPI_Comm), MPI_Comm comm) {
    if (setjmp(back) != 0) return true;
    call(comm);
    return false;
}
// NOLINTEND(cert-err52-cpp)

/// Overwrites the frames that were left, and then needs the lock on this thread and another.
void check_usable() {
    std::array<volatile char, 16384> stack;
    for (volatile char& byte : stack) byte = 0x5a;
    std::thread([] { CHECK_EQ(MPI_Barrier(MPI_COMM_SELF), MPI_SUCCESS); }).join();
    int sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(sum, size);
}

MPI_Comm with_handler(MPI_Comm_errhandler_function* function) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_errhandler(function, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    return comm;
}

void jumping_handler(MPI_Comm* /*comm*/, int* /*code*/, ...) { jump_back(); }
void throwing_handler(MPI_Comm* /*comm*/, int* code, ...) { throw std::system_error(*code, std::generic_category()); }

void send_badly(MPI_Comm comm) { MPI_Send(nullptr, -1, MPI_INT, 0, 0, comm); }

}  // namespace

CASE(an_error_handler_jumps) {
    MPI_Comm comm = with_handler(jumping_handler);
    CHECK(jumps(send_badly, comm));
    CHECK(jumps([](MPI_Comm on) { MPI_Comm_size(on, nullptr); }, comm));
    CHECK(jumps([](MPI_Comm on) { MPI_Comm_call_errhandler(on, MPI_ERR_OTHER); }, comm));
    check_usable();

    // The handler's copy of the handle has not kept it valid.
    MPI_Comm stale = comm;
    MPI_Comm_free(&comm);
    const ErrorsReturn returning;
    CHECK_ERROR(MPI_Barrier(stale), MPI_ERR_COMM, "has been freed");
}

CASE(an_error_handler_throws) {
    MPI_Comm comm = with_handler(throwing_handler);
    const auto thrown_by = [comm](void (*call)(MPI_Comm)) {
        try {
            call(comm);
        } catch (const std::system_error& error) {
            return error.code().value();
        }
        return int{MPI_SUCCESS};
    };
    CHECK_ERROR(thrown_by(send_badly), MPI_ERR_COUNT, "count is -1");
    CHECK_EQ(thrown_by([](MPI_Comm on) { MPI_Comm_call_errhandler(on, MPI_ERR_TAG); }), MPI_ERR_TAG);
    check_usable();
    MPI_Comm_free(&comm);
}

CASE(a_reduction_operation_throws) {
    const ErrorsReturn returning;
    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create([](void*, void*, int*, MPI_Datatype*) { throw 1; }, 1, &op);
    int value = 0;
    const int code = MPI_Reduce(&rank, &value, 1, MPI_INT, op, 0, MPI_COMM_WORLD);
    if (rank == 0 && size == 2) CHECK_ERROR(code, MPI_ERR_OTHER, "has thrown an exception");
    MPI_Op_free(&op);
    check_usable();
}

CASE(an_attribute_callback_jumps) {
    static int key = 0;
    MPI_Comm_create_keyval(
        MPI_COMM_NULL_COPY_FN, [](MPI_Comm, int, void*, void*) { return jump_back(); }, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
    CHECK(jumps([](MPI_Comm on) { MPI_Comm_delete_attr(on, key); }, MPI_COMM_SELF));
    check_usable();
}

CASE(an_old_code_never_gives_the_text_of_another_error) {
    const ErrorsReturn returning;
    const auto fail_with_count = [](int count) { return MPI_Send(nullptr, count, MPI_INT, 0, 0, MPI_COMM_WORLD); };
    const int old = fail_with_count(-1);
    for (int count = -2; count > -1000; --count) {
        CHECK_ERROR(fail_with_count(count), MPI_ERR_COUNT, ("count is " + show(count) + ",").c_str());
        std::array<char, MPI_MAX_ERROR_STRING> text{};
        int length = 0;
        MPI_Error_string(old, text.data(), &length);
        const std::string said = text.data();
        CHECK(said.find("count is -1,") != std::string::npos || said.find("MPI_Send") == std::string::npos);
        CHECK_ERROR(old, MPI_ERR_COUNT, "MPI_ERR_COUNT");
    }
}
