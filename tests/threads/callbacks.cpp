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

void handle_slowly(MPI_Comm* /*comm*/, int* /*code*/, ...) { await_other_thread(); }

/// For its lifetime another thread waits in MPI, and so runs whatever it is allowed to.
class Bystander {
public:
    ~Bystander() {
        MPI_Send(nullptr, 0, MPI_INT, 0, 9, MPI_COMM_SELF);
        thread_.join();
    }

private:
    std::thread thread_{[] { MPI_Recv(nullptr, 0, MPI_INT, 0, 9, MPI_COMM_SELF, MPI_STATUS_IGNORE); }};
};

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

CASE(a_blocking_reduction_runs_its_operation_on_its_own_thread) {
    static thread_local bool is_caller = false;
    is_caller = true;
    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create([](void*, void*, int*, MPI_Datatype*) { CHECK(is_caller); }, 1, &op);
    const Bystander bystander;
    for (int round = 0; round < 100; ++round) {
        if (round % size == rank) usleep(200);
        MPI_Allreduce(MPI_IN_PLACE, &round, 1, MPI_INT, op, MPI_COMM_WORLD);
    }
    MPI_Op_free(&op);
}

// Under --check, each request must also be matched with its own buffers.
CASE(two_threads_are_in_the_operations_of_requests_that_they_are_making) {
    static std::array<std::atomic<int>, 2> stages{};
    static thread_local std::atomic<int>* stage = nullptr;
    const auto pause = [](void*, void*, int*, MPI_Datatype*) {
        if (stage == nullptr || stage->exchange(1) != 0) return;
        while (*stage != 2) std::this_thread::yield();
    };
    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create(pause, 1, &op);
    std::array<MPI_Comm, 2> comms{};
    std::array<MPI_Request, 2> requests{};
    std::array<int, 2> sent{};
    std::array<int, 2> received{};
    for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    const auto start = [&](int i) {
        if (rank == 0) stage = &stages[i];
        MPI_Iallreduce(&sent[i], &received[i], 1, MPI_INT, op, comms[i], &requests[i]);
        stages[i] = 3;
    };
    // Rank 0 comes last, so that it finds the others' values waiting.
    for (int i = 0; i < 2 && rank != 0; ++i) start(i);
    MPI_Barrier(MPI_COMM_WORLD);
    std::array<std::thread, 2> threads;
    for (int i = 0; i < 2 && rank == 0; ++i) {
        threads[i] = std::thread(start, i);
        while (stages[i] == 0) std::this_thread::yield();
    }
    for (int i = 0; i < 2 && rank == 0; ++i) {
        stages[i] = 2;
        threads[i].join();
    }
    CHECK_EQ(MPI_Wait(&requests[1], MPI_STATUS_IGNORE), MPI_SUCCESS);
    sent[1] = 7;
    CHECK_EQ(MPI_Wait(requests.data(), MPI_STATUS_IGNORE), MPI_SUCCESS);
    for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
    MPI_Op_free(&op);
}

CASE(a_datatype_that_is_freed_during_an_operation_loses_its_attributes) {
    static MPI_Datatype type = MPI_DATATYPE_NULL;
    int key = 0;
    MPI_Op op = MPI_OP_NULL;
    MPI_Type_dup(MPI_INT, &type);
    MPI_Type_create_keyval(
        MPI_TYPE_NULL_COPY_FN, [](MPI_Datatype, int, void*, void*) { return await_other_thread(); }, &key, nullptr);
    MPI_Type_set_attr(type, key, nullptr);
    MPI_Op_create([](void*, void*, int*, MPI_Datatype*) { std::thread(MPI_Type_free, &type).join(); }, 1, &op);
    callbacks_run = 0;
    std::array<int, 2> values{};
    MPI_Reduce_local(values.data(), &values[1], 1, type, op);
    CHECK_EQ(callbacks_run.load(), 1);
    MPI_Op_free(&op);
    MPI_Type_free_keyval(&key);
}

CASE(a_value_that_is_deleted_during_a_dup_is_not_copied) {
    static std::array<int, 2> keys{};
    const auto copy_deleting_second = [](MPI_Comm comm, int key, void*, void*, void*, int* flag) {
        CHECK_EQ(key, keys[0]);
        std::thread(MPI_Comm_delete_attr, comm, keys[1]).join();
        *flag = 0;
        return int{MPI_SUCCESS};
    };
    for (int& key : keys) {
        MPI_Comm_create_keyval(copy_deleting_second, MPI_COMM_NULL_DELETE_FN, &key, nullptr);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
    }
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    void* value = nullptr;
    int is_set = 1;
    MPI_Comm_get_attr(MPI_COMM_SELF, keys[1], static_cast<void*>(&value), &is_set);
    CHECK_EQ(is_set, 0);  // The first callback has run.
    MPI_Comm_free(&copy);
    MPI_Comm_delete_attr(MPI_COMM_SELF, keys[0]);
    for (int& key : keys) MPI_Comm_free_keyval(&key);
}

CASE(error_handlers) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_create_errhandler(handle_slowly, &handler);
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
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_File_set_view(file, 0, MPI_CHAR, MPI_CHAR, "patient", MPI_INFO_NULL);
    char letter = 0;
    callbacks_run = 0;
    MPI_File_write_at(file, 0, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK(callbacks_run.exchange(0) > 0);
    MPI_File_read_at_all(file, 0, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK(callbacks_run > 0);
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
