// Generalized requests: which callbacks run, in what order, and where their errors go.
#include "payload.hpp"

using namespace test;

namespace {

struct Job {
    Job() { MPI_Grequest_start(query, release, cancel, this, &request); }

    static Job& note(void* state, const char* callback) {
        Job& job = *static_cast<Job*>(state);
        job.calls += callback;
        return job;
    }
    static int query(void* state, MPI_Status* status) {
        status->MPI_SOURCE = 5;
        status->MPI_TAG = 6;
        MPI_Status_set_elements(status, MPI_BYTE, 7);
        return note(state, "query ").query_result;
    }
    static int release(void* state) { return note(state, "free ").free_result; }
    static int cancel(void* state, int complete) {
        note(state, complete != 0 ? "cancel-late " : "cancel ");
        return MPI_SUCCESS;
    }

    MPI_Request request = MPI_REQUEST_NULL;
    std::string calls;
    int query_result = MPI_SUCCESS;
    int free_result = MPI_SUCCESS;
};

}  // namespace

CASE(generalized_request_life) {
    Job job;
    MPI_Status status;
    int done = 1;
    MPI_Test(&job.request, &done, &status);
    CHECK_EQ(done, 0);
    MPI_Cancel(&job.request);
    MPI_Grequest_complete(job.request);
    MPI_Cancel(&job.request);
    MPI_Request_get_status(job.request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&job.request, &status);
    CHECK(done == 1 && describes(status, 5, 6, 7) && job.request == MPI_REQUEST_NULL);
    CHECK_EQ(job.calls, "cancel cancel-late query query free ");
}

CASE(generalized_request_is_freed_by_the_later_of_free_and_complete) {
    Job early;
    const MPI_Request copy = early.request;
    MPI_Request_free(&early.request);
    CHECK_EQ(early.calls, "");
    MPI_Grequest_complete(copy);
    CHECK_EQ(early.calls, "free ");

    Job late;
    MPI_Grequest_complete(late.request);
    CHECK_EQ(late.calls, "");
    MPI_Request_free(&late.request);
    CHECK_EQ(late.calls, "free ");
}

CASE(generalized_request_errors) {
    const ErrorsReturn errors_return(MPI_COMM_SELF);
    Job alone;
    alone.free_result = MPI_ERR_IO;
    MPI_Grequest_complete(alone.request);
    CHECK_ERROR(MPI_Grequest_complete(alone.request), MPI_ERR_REQUEST, "completed already");
    CHECK_EQ(MPI_Wait(&alone.request, MPI_STATUS_IGNORE), MPI_ERR_IO);

    Job among_others;
    MPI_Status status;
    among_others.query_result = MPI_ERR_ACCESS;
    MPI_Grequest_complete(among_others.request);
    CHECK_ERROR(MPI_Waitall(1, &among_others.request, &status), MPI_ERR_IN_STATUS, "MPI_ERR_ACCESS");
    CHECK_EQ(status.MPI_ERROR, MPI_ERR_ACCESS);
}
