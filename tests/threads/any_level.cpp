// What the standard lets any thread do at any time, while the world has only MPI_THREAD_SINGLE and is busy.
#include <array>
#include <atomic>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "support/cases.hpp"

using namespace test;

namespace {

void pass_round(MPI_Comm comm, int round) {
    int value = round + rank;
    const int left = (rank + size - 1) % size;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + 1) % size, 0, left, 0, comm, MPI_STATUS_IGNORE);
    CHECK_EQ(value, round + left);
}

/// Keeps the main thread making objects and waiting for messages until `work` is done on every rank.
void beside_the_world(const std::function<void()>& work) {
    std::atomic<bool> finished = false;
    std::thread other([&] {
        work();
        finished = true;
    });
    for (int round = 0, all_finished = 0; all_finished == 0; ++round) {
        MPI_Info info = MPI_INFO_NULL;
        MPI_Info_create(&info);
        pass_round(MPI_COMM_WORLD, round);
        MPI_Info_free(&info);
        all_finished = finished ? 1 : 0;
        MPI_Allreduce(MPI_IN_PLACE, &all_finished, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    }
    other.join();
}

void use_a_session(const char* name) {
    MPI_Info level = MPI_INFO_NULL;
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Info_create(&level);
    MPI_Info_set(level, "thread_level", "MPI_THREAD_SERIALIZED");
    MPI_Session_init(level, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    for (int round = 0; round < 200; ++round) pass_round(comm, round);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    MPI_Info_free(&level);
}

}  // namespace

CASE(a_thread_calls_while_the_main_one_is_asleep_in_a_call) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Grequest_start(nullptr, nullptr, nullptr, nullptr, &request);
    std::thread other([copy = request] {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        MPI_Session session = MPI_SESSION_NULL;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Grequest_complete(copy);
        MPI_Session_finalize(&session);
    });
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    other.join();
    pass_round(MPI_COMM_WORLD, 0);
}

CASE(sessions_each_have_a_thread) {
    beside_the_world([] {
        std::thread second(use_a_session, "second");
        use_a_session("first");
        second.join();
    });
}

CASE(info_objects_and_error_classes) {
    beside_the_world([] {
        for (int round = 0; round < 2000; ++round) {
            MPI_Info info = MPI_INFO_NULL;
            std::array<char, MPI_MAX_ERROR_STRING> text{};
            int added = 0;
            int length = 0;
            MPI_Info_create(&info);
            MPI_Info_set(info, "round", show(round).c_str());
            MPI_Info_get(info, "round", 10, text.data(), &length);
            MPI_Info_free(&info);
            MPI_Add_error_class(&added);
            MPI_Add_error_string(added, text.data());
            MPI_Error_string(added, text.data(), &length);
            MPI_Remove_error_string(added);
            MPI_Remove_error_class(added);
            CHECK_EQ(std::string(text.data()), show(round));
        }
    });
}

CASE(queries_are_right_while_the_table_of_handles_grows) {
    std::vector<MPI_Comm> comms(3000);
    MPI_Comm_dup(MPI_COMM_WORLD, comms.data());
    std::atomic<bool> finished = false;
    std::thread asking([&, comm = comms[0]] {
        for (int answer = -1; !finished; std::this_thread::yield()) {
            MPI_Comm_rank(comm, &answer);
            CHECK_EQ(answer, rank);
            MPI_Finalized(&answer);
            CHECK_EQ(answer, 0);
        }
    });
    for (std::size_t i = 1; i < comms.size(); ++i) MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
    finished = true;
    asking.join();
    for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

/// Each run of calls is long enough for its thread to be favoured by the lock, and then the thread ends.
CASE(threads_take_turns_and_end) {
    const auto make_many = [] {
        for (int i = 0; i < 5000; ++i) {
            MPI_Info info = MPI_INFO_NULL;
            MPI_Info_create(&info);
            CHECK_EQ(MPI_Info_free(&info), MPI_SUCCESS);
        }
    };
    for (int round = 0; round < 4; ++round) {
        std::thread other(make_many);
        if (round % 2 == 0) make_many();
        other.join();
        pass_round(MPI_COMM_WORLD, round);
    }
}
