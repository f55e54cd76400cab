// Every way of waiting and testing.
#include "payload.hpp"

using namespace test;

namespace {

/// A null request, an inactive one, and two receives from this rank, whose tags are their indices.
struct Mixed {
    Mixed() {
        MPI_Recv_init(nullptr, 0, MPI_INT, 0, 1, MPI_COMM_SELF, &requests[1]);
        for (const int i : {2, 3}) MPI_Irecv(&values[i], 1, MPI_INT, 0, i, MPI_COMM_SELF, &requests[i]);
    }
    ~Mixed() { MPI_Request_free(&requests[1]); }

    static void complete(int index) { MPI_Ssend(&index, 1, MPI_INT, 0, index, MPI_COMM_SELF); }
    [[nodiscard]] bool reports(int index, int at) const {
        return values[index] == index && describes(statuses[at], 0, index, sizeof(int));
    }
    [[nodiscard]] bool empty(int at) const {
        return describes(statuses[at], MPI_ANY_SOURCE, MPI_ANY_TAG, 0) && statuses[at].MPI_ERROR == MPI_SUCCESS;
    }
    [[nodiscard]] bool freed(int index) const { return requests[index] == MPI_REQUEST_NULL; }

    MPI_Request requests[4] = {MPI_REQUEST_NULL};
    MPI_Status statuses[4] = {};
    int values[4] = {};
    int indices[4] = {};
    int flag = -1;
    int count = -1;
};

}  // namespace

CASE(one_request) {
    Mixed m;
    for (const int idle : {0, 1}) {
        MPI_Wait(&m.requests[idle], &m.statuses[idle]);
        MPI_Test(&m.requests[idle], &m.flag, &m.statuses[idle + 2]);
        CHECK(m.flag == 1 && m.empty(idle) && m.empty(idle + 2));
    }
    MPI_Test(&m.requests[2], &m.flag, m.statuses);
    CHECK_EQ(m.flag, 0);
    MPI_Request_get_status(m.requests[2], &m.flag, m.statuses);
    CHECK_EQ(m.flag, 0);
    Mixed::complete(2);
    Mixed::complete(3);
    MPI_Request_get_status(MPI_Request_fromint(MPI_Request_toint(m.requests[2])), &m.flag, &m.statuses[0]);
    CHECK(m.flag == 1 && m.reports(2, 0));
    m.statuses[1].MPI_ERROR = 1234;
    MPI_Test(&m.requests[2], &m.flag, &m.statuses[1]);
    CHECK(m.flag == 1 && m.reports(2, 1) && m.freed(2) && m.statuses[1].MPI_ERROR == 1234);
    MPI_Wait(&m.requests[3], &m.statuses[1]);
    CHECK(m.reports(3, 1) && m.freed(3) && !m.freed(1));
}

CASE(any_request) {
    Mixed m;
    int index = 0;
    MPI_Testany(4, m.requests, &index, &m.flag, m.statuses);
    CHECK(m.flag == 0 && index == MPI_UNDEFINED);
    Mixed::complete(3);
    MPI_Request_get_status_any(4, m.requests, &index, &m.flag, &m.statuses[0]);
    CHECK(m.flag == 1 && index == 3 && m.reports(3, 0) && !m.freed(3));
    MPI_Testany(4, m.requests, &index, &m.flag, &m.statuses[1]);
    CHECK(m.flag == 1 && index == 3 && m.reports(3, 1) && m.freed(3));
    Mixed::complete(2);
    MPI_Waitany(4, m.requests, &index, m.statuses);
    CHECK(index == 2 && m.reports(2, 0) && m.freed(2));
    MPI_Waitany(4, m.requests, &index, m.statuses);
    CHECK(index == MPI_UNDEFINED && m.empty(0));
    MPI_Testany(0, nullptr, &index, &m.flag, &m.statuses[1]);
    CHECK(m.flag == 1 && index == MPI_UNDEFINED && m.empty(1));
}

CASE(some_requests) {
    for (const auto collect : {MPI_Testsome, MPI_Waitsome}) {
        Mixed m;
        MPI_Testsome(4, m.requests, &m.count, m.indices, m.statuses);
        CHECK_EQ(m.count, 0);
        Mixed::complete(3);
        MPI_Request_get_status_some(4, m.requests, &m.count, m.indices, m.statuses);
        CHECK(m.count == 1 && m.indices[0] == 3 && m.reports(3, 0) && !m.freed(3));
        Mixed::complete(2);
        collect(4, m.requests, &m.count, m.indices, m.statuses);
        CHECK(m.count == 2 && m.indices[0] == 2 && m.indices[1] == 3);
        CHECK(m.reports(2, 0) && m.reports(3, 1) && m.freed(2) && m.freed(3));
        collect(4, m.requests, &m.count, m.indices, MPI_STATUSES_IGNORE);
        CHECK_EQ(m.count, MPI_UNDEFINED);
    }
}

CASE(all_requests) {
    for (const bool wait : {false, true}) {
        Mixed m;
        Mixed::complete(2);
        MPI_Testall(4, m.requests, &m.flag, m.statuses);
        CHECK(m.flag == 0 && !m.freed(2));
        Mixed::complete(3);
        MPI_Request_get_status_all(4, m.requests, &m.flag, MPI_STATUSES_IGNORE);
        CHECK(m.flag == 1 && !m.freed(2));
        wait ? MPI_Waitall(4, m.requests, m.statuses) : MPI_Testall(4, m.requests, &m.flag, m.statuses);
        CHECK(m.flag == 1 && m.empty(0) && m.empty(1) && m.reports(2, 2) && m.reports(3, 3));
        CHECK(!m.freed(1) && m.freed(2) && m.freed(3));
    }
}

CASE(one_failure_among_many) {
    enum Way { waitall, testall, waitsome, testsome };
    const ErrorsReturn errors_return(MPI_COMM_SELF);
    for (const bool persistent : {false, true}) {
        for (const Way way : {waitall, testall, waitsome, testsome}) {
            context = "way " + show(int(way));
            int values[3][2] = {};
            int indices[3];
            int result = 0;
            MPI_Request requests[3];
            MPI_Status statuses[3];
            for (int i = 0; i < 3; ++i) {
                const int sent[2] = {1, 2};
                statuses[i].MPI_ERROR = -1;
                (persistent ? MPI_Recv_init : MPI_Irecv)(values[i], i == 1 ? 1 : 2, MPI_INT, 0, i, MPI_COMM_SELF,
                                                         &requests[i]);
                if (persistent) MPI_Start(&requests[i]);
                MPI_Ssend(sent, 2, MPI_INT, 0, i, MPI_COMM_SELF);
            }
            const int code = way == waitall   ? MPI_Waitall(3, requests, statuses)
                             : way == testall ? MPI_Testall(3, requests, &result, statuses)
                                              : (way == waitsome ? MPI_Waitsome : MPI_Testsome)(3, requests, &result,
                                                                                                indices, statuses);
            CHECK_ERROR(code, MPI_ERR_IN_STATUS, "array_of_requests[1] failed with MPI_ERR_TRUNCATE");
            CHECK_ERROR(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE, "has 8 bytes");
            CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[2].MPI_ERROR == MPI_SUCCESS);
            CHECK(values[1][1] == 0 && values[2][1] == 2);
            for (MPI_Request& request : requests) {
                CHECK_EQ(request != MPI_REQUEST_NULL, persistent);
                if (persistent) MPI_Request_free(&request);
            }
        }
    }
}

CASE(freed_requests_still_complete) {
    constexpr int messages = 40;
    Payload out(40'000);
    std::vector<Payload> in(messages, Payload(out.count, Layout::gapped));
    out.fill(rank);
    for (int i = 0; i < messages - 1; ++i) {
        MPI_Request requests[2];
        MPI_Isend(BUFFER(out), right(), 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(BUFFER(in[i]), left(), 0, MPI_COMM_WORLD, &requests[1]);
        for (MPI_Request& request : requests) MPI_Request_free(&request);
    }
    MPI_Sendrecv(BUFFER(out), right(), 0, BUFFER(in.back()), left(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    for (const Payload& payload : in) CHECK(payload.holds(left()));
}

CASE(status_accessors) {
    MPI_Status status{};
    int source = 0;
    int tag = 0;
    int error = 0;
    MPI_Status_set_source(&status, MPI_PROC_NULL);
    MPI_Status_set_tag(&status, 8);
    MPI_Status_set_error(&status, MPI_ERR_TAG);
    MPI_Status_set_elements(&status, MPI_INT, 3);
    CHECK(describes(status, MPI_PROC_NULL, 8, 12) && status.MPI_ERROR == MPI_ERR_TAG);
    MPI_Status_get_source(&status, &source);
    MPI_Status_get_tag(&status, &tag);
    MPI_Status_get_error(&status, &error);
    CHECK(source == MPI_PROC_NULL && tag == 8 && error == MPI_ERR_TAG);

    int count = 0;
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    CHECK_EQ(count, MPI_UNDEFINED);
    for (const auto set_elements : {MPI_Status_set_elements_c, MPI_Status_set_elements_x}) {
        constexpr MPI_Count many = MPI_Count{1} << 40;
        MPI_Count large = 0;
        status = {};
        set_elements(&status, MPI_INT, many);
        MPI_Status_set_cancelled(&status, 1);
        MPI_Get_count(&status, MPI_INT, &count);
        MPI_Get_count_c(&status, MPI_INT, &large);
        CHECK(count == MPI_UNDEFINED && large == many && cancelled(status));
    }
}

CASE(cancelling_an_isendrecv_withdraws_its_receive) {
    int number = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    MPI_Isendrecv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, &number, 1, MPI_INT, 0, 7, MPI_COMM_SELF, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    CHECK(cancelled(status));
}

CASE(a_request_that_finished_at_once_raises_on_its_communicator) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Request elsewhere = MPI_REQUEST_NULL;
    MPI_Isend(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &elsewhere);
    MPI_Isend(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, comm, &request);
    CHECK_ERROR(MPI_Start(&request), MPI_ERR_REQUEST, "not a persistent request");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Wait(&elsewhere, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
}

/// They may share a handle.
CASE(sends_that_finished_at_once_are_each_completed_once) {
    constexpr int count = 6;
    MPI_Request sends[count];
    MPI_Status status;
    for (MPI_Request& send : sends) MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % size, 5, MPI_COMM_WORLD, &send);
    for (int i = 0, number = 0; i < count; ++i) {
        MPI_Recv(&number, 1, MPI_INT, (rank + size - 1) % size, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);  // A send that is not eager can be cancelled until it has been received.
    MPI_Request_free(&sends[0]);
    MPI_Cancel(&sends[1]);
    MPI_Wait(&sends[1], &status);
    CHECK(!cancelled(status));
    sends[2] = MPI_Request_fromint(MPI_Request_toint(sends[2]));
    int completed = 0;
    for (int index = 0; MPI_Waitany(count, sends, &index, &status), index != MPI_UNDEFINED;) ++completed;
    CHECK_EQ(completed, count - 2);
    for (const MPI_Request& send : sends) CHECK(send == MPI_REQUEST_NULL);
}
