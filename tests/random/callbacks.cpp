// The activities whose point is a callback. reductions.cpp has the program's own operations.
#include "random/callbacks.hpp"

#include <chrono>
#include <thread>

#include "random/failures.hpp"
#include "random/step.hpp"

namespace test {
namespace {

/// An attribute is a counter of its copies.
template <class Handle>
int copy_attribute(Handle, int, void*, void* value, void* copy, int* is_copied) {
    const std::lock_guard lock(program_mutex);
    ++*static_cast<int*>(value);
    *static_cast<void**>(copy) = value;
    *is_copied = 1;
    return MPI_SUCCESS;
}

template <class Handle>
int delete_attribute(Handle, int, void* value, void*) {
    const std::lock_guard lock(program_mutex);
    --*static_cast<int*>(value);
    return MPI_SUCCESS;
}

Activity comm_attributes(Step& step) {
    int copies = 1;
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_create_keyval(copy_attribute<MPI_Comm>, delete_attribute<MPI_Comm>, &key, nullptr);
    MPI_Comm_set_attr(step.comm.handle, key, &copies);
    MPI_Comm_dup(step.comm.handle, &copy);
    CHECK_EQ(copies, 2);
    MPI_Comm_delete_attr(step.comm.handle, key);
    MPI_Comm_free_keyval(&key);
    co_await other_steps;
    CHECK_EQ(copies, 1);
    MPI_Comm_free(&copy);
    CHECK_EQ(copies, 0);
}

Activity type_attributes(Step&) {
    int copies = 1;
    int key = MPI_KEYVAL_INVALID;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Datatype copy = MPI_DATATYPE_NULL;
    MPI_Type_create_keyval(copy_attribute<MPI_Datatype>, delete_attribute<MPI_Datatype>, &key, nullptr);
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Type_set_attr(type, key, &copies);
    MPI_Type_dup(type, &copy);
    co_await other_steps;
    CHECK_EQ(copies, 2);
    MPI_Type_free(&copy);
    MPI_Type_delete_attr(type, key);
    CHECK_EQ(copies, 0);
    MPI_Type_free(&type);
    MPI_Type_free_keyval(&key);
}

int count_call(void* calls) {
    const std::lock_guard lock(program_mutex);
    ++*static_cast<int*>(calls);
    return MPI_SUCCESS;
}

Activity generalized_request(Step&) {
    int calls = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    const auto query = [](void* state, MPI_Status*) { return count_call(state); };
    const auto cancel = [](void* state, int) { return count_call(state); };
    MPI_Grequest_start(query, count_call, cancel, &calls, &request);
    co_await other_steps;
    MPI_Grequest_complete(request);
    MPI_Status status;
    MPI_Wait(&request, &status);
    CHECK_EQ(calls, 2);
}

thread_local int errors_handled = 0;

void count_error(MPI_Comm*, int*, ...) { count_call(&errors_handled); }

Activity error_handler(Step& step) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    const int before = errors_handled;
    if (step.own.one_in(2)) {
        MPI_Comm_create_errhandler(count_error, &handler);
    } else {
        const auto count_in_context = [](MPI_Comm, int, void* calls) { count_call(calls); };
        MPIX_Comm_create_errhandler_x(count_in_context, nullptr, &errors_handled, &handler);
    }
    MPI_Comm_set_errhandler(step.comm.handle, handler);
    MPI_Errhandler_free(&handler);
    MPI_Send(nullptr, 0, MPI_INT, size, 0, step.comm.handle);  // There is no such rank.
    CHECK_EQ(errors_handled, before + 1);
    MPI_Comm_set_errhandler(step.comm.handle, fail_on_comm_error);
    co_return;
}

const bool callbacks_added = add_activities({
    {"comm_attributes", comm_attributes, 3, any_comm},
    {"type_attributes", type_attributes, 1, any_comm},
    {"error_handler", error_handler, 1, any_comm},
    {"generalized_request", generalized_request, 1, any_comm},
});

}  // namespace

void query_under_the_mutex(const std::stop_token& stop) {
    constexpr std::chrono::milliseconds while_held(1);  // Long enough for a callback to come and wait.
    for (double then = MPI_Wtime(); !stop.stop_requested(); std::this_thread::sleep_for(2 * while_held)) {
        const std::lock_guard lock(program_mutex);
        std::this_thread::sleep_for(while_held);
        int answer = 0;
        MPI_Comm_rank(MPI_COMM_WORLD, &answer);
        CHECK_EQ(answer, rank);
        MPI_Comm_size(MPI_COMM_WORLD, &answer);
        CHECK_EQ(answer, size);
        MPI_Finalized(&answer);
        CHECK_EQ(answer, 0);
        const double now = MPI_Wtime();
        CHECK(now > then);
        then = now;
    }
}

}  // namespace test
