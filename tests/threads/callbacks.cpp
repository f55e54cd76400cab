// No callback runs under a lock of the library's. Each waits for another thread's MPI calls, as one that takes Python's
// lock has to, so a fault here is a hang.
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "support/cases.hpp"

using namespace test;

namespace {

[[maybe_unused]] const int asked_for = thread_level = MPI_THREAD_MULTIPLE;

std::atomic<int> callbacks_run = 0;

int await_other_thread() {
    std::thread([] {
        MPI_Info info = MPI_INFO_NULL;
        int flag = 0;
        MPI_Info_create(&info);
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
        MPI_Info_free(&info);
    }).join();
    ++callbacks_run;
    return MPI_SUCCESS;
}

void add_slowly(void* in, void* inout, int* count, MPI_Datatype* /*type*/) {
    await_other_thread();
    for (int i = 0; i < *count; ++i) static_cast<int*>(inout)[i] += static_cast<int*>(in)[i];
}

}  // namespace

CASE(attribute_callbacks) {
    int key = 0;
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_create_keyval(
        [](MPI_Comm, int, void*, void*, void*, int* flag) {
            *flag = 1;
            return await_other_thread();
        },
        [](MPI_Comm, int, void*, void*) { return await_other_thread(); }, &key, nullptr);
    callbacks_run = 0;
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, nullptr);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_free(&copy);
    MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
    MPI_Comm_free_keyval(&key);
    CHECK_EQ(callbacks_run.load(), 3);
}

CASE(each_value_is_deleted_once_though_threads_replace_it_together) {
    constexpr int each = 300;
    std::vector<std::atomic<int>> deletions(2 * std::size_t{each});
    int key = 0;
    const auto count = [](MPI_Comm, int, void* value, void*) {
        ++*static_cast<std::atomic<int>*>(value);
        std::this_thread::yield();
        return int{MPI_SUCCESS};
    };
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count, &key, nullptr);
    const auto replace = [&](int first) {
        for (int i = first; i < first + each; ++i) MPI_Comm_set_attr(MPI_COMM_SELF, key, &deletions[i]);
    };
    std::thread other(replace, each);
    replace(0);
    other.join();
    MPI_Comm_delete_attr(MPI_COMM_SELF, key);
    MPI_Comm_free_keyval(&key);
    for (const std::atomic<int>& times : deletions) CHECK_EQ(times.load(), 1);
}

CASE(operations) {
    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create(add_slowly, 1, &op);
    const int one = 1;
    std::array<int, 3> sums{1, 0, 0};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Reduce_local(&one, sums.data(), 1, MPI_INT, op);
    MPI_Iallreduce(&one, &sums[1], 1, MPI_INT, op, MPI_COMM_WORLD, &request);
    MPI_Allreduce(&one, &sums[2], 1, MPI_INT, op, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Op_free(&op);
    CHECK_EQ(sums, std::array{2, size, size});
}

CASE(error_handlers) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_create_errhandler([](MPI_Comm*, int*, ...) { await_other_thread(); }, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    callbacks_run = 0;
    MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER);
    CHECK_ERROR(MPI_Send(nullptr, -1, MPI_INT, 0, 0, MPI_COMM_WORLD), MPI_ERR_COUNT, "count is -1");
    CHECK_ERROR(MPI_Comm_rank(MPI_COMM_WORLD, nullptr), MPI_ERR_ARG, "MPI_Comm_rank: rank is a null pointer");
    CHECK_EQ(callbacks_run.load(), 3);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
}

CASE(generalized_requests) {
    MPI_Request request = MPI_REQUEST_NULL;
    callbacks_run = 0;
    MPI_Grequest_start([](void*, MPI_Status*) { return await_other_thread(); },
                       [](void*) { return await_other_thread(); }, [](void*, int) { return await_other_thread(); },
                       nullptr, &request);
    MPI_Cancel(&request);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(callbacks_run.load(), 3);
}

CASE(data_representations) {
    const auto read = [](void* to, MPI_Datatype, int count, void* from, MPI_Offset, void*) {
        std::memcpy(to, from, count);
        return await_other_thread();
    };
    const auto write = [](void* from, MPI_Datatype, int count, void* to, MPI_Offset, void*) {
        std::memcpy(to, from, count);
        return await_other_thread();
    };
    const auto extent = [](MPI_Datatype, MPI_Aint* bytes, void*) {
        *bytes = 1;
        return await_other_thread();
    };
    MPI_Register_datarep("patient", read, write, extent, nullptr);
    MPI_File file = MPI_FILE_NULL;
    const std::string name = "callbacks." + show(getpid());
    const int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    CHECK_EQ(MPI_File_open(MPI_COMM_SELF, name.c_str(), mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_set_view(file, 0, MPI_CHAR, MPI_CHAR, "patient", MPI_INFO_NULL);
    char letter = 0;
    MPI_File_write_at(file, 0, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 0, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    CHECK_EQ(letter, 'x');
}

CASE(tool_events) {
    int provided = 0;
    int index = 0;
    MPI_T_event_registration registration{};
    MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_T_event_get_index("message_sent", &index);
    MPI_T_event_handle_alloc(index, nullptr, MPI_INFO_NULL, &registration);
    MPI_T_event_register_callback(
        registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL, nullptr,
        [](MPI_T_event_instance, MPI_T_event_registration, MPI_T_cb_safety, void*) { await_other_thread(); });
    callbacks_run = 0;
    MPI_Sendrecv_replace(&index, 1, MPI_INT, 0, 1, 0, 1, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_T_event_handle_free(registration, nullptr,
                            [](MPI_T_event_registration, MPI_T_cb_safety, void*) { await_other_thread(); });
    MPI_T_finalize();
    CHECK_EQ(callbacks_run.load(), 2);
}
