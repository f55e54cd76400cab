#include "random/step.hpp"

#include <poll.h>

#include <algorithm>
#include <thread>

#include "random/callbacks.hpp"
#include "random/failures.hpp"

namespace test {
namespace {

template <class Row>
std::vector<Row>& table() {
    static std::vector<Row> rows;
    return rows;
}

/// Sorted, so that a seed's program does not depend on the order in which the files were linked.
template <class Row>
bool add_rows(const std::vector<Row>& rows) {
    for (const Row& row : rows)
        table<Row>().insert(std::ranges::lower_bound(table<Row>(), row.name, {}, &Row::name), row);
    return true;
}

int count_completion(int error, void* completions) {
    const std::lock_guard lock(program_mutex);
    ++*static_cast<int*>(completions);
    return error;
}

/// With one callback for all the requests, or one for each.
void complete_by_continuations(Random& random, std::vector<MPI_Request>& requests, std::vector<MPI_Status>& statuses) {
    MPI_Request continuations = MPI_REQUEST_NULL;
    MPIX_Continue_init(random.pick({0, MPIX_CONT_POLL_ONLY}), random.below(3), MPI_INFO_NULL, &continuations);
    MPI_Start(&continuations);
    const int count = static_cast<int>(requests.size());
    const int each = random.one_in(2) ? 1 : count;
    int completions = 0;
    for (int first = 0; first < count; first += each) {
        MPIX_Continueall(each, &requests[first], count_completion, &completions,
                         random.pick({0, MPIX_CONT_DEFER_COMPLETE, MPIX_CONT_REQUESTS_FREE}), &statuses[first],
                         continuations);
    }
    MPI_Wait(&continuations, MPI_STATUS_IGNORE);
    CHECK_EQ(completions * each, count);
    MPI_Request_free(&continuations);
}

/// A process has one descriptor, so only one thread at a time may run an event loop. Says whether this one could.
bool complete_in_event_loop(std::vector<MPI_Request>& requests, std::vector<MPI_Status>& statuses) {
    static std::mutex loop_mutex;
    const std::unique_lock lock(loop_mutex, std::try_to_lock);
    if (!lock) return false;
    for (pollfd wanted{-1, POLLIN, 0};; poll(&wanted, 1, -1)) {
        int done = 0;
        MPIX_Get_event_fd(&wanted.fd);
        MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, statuses.data());
        if (done != 0) return true;
    }
}

}  // namespace

bool add_activities(const std::vector<ActivityKind>& rows) { return add_rows(rows); }
bool add_constructors(const std::vector<ConstructorKind>& rows) { return add_rows(rows); }
const std::vector<ActivityKind>& activities() { return table<ActivityKind>(); }
const std::vector<ConstructorKind>& constructors() { return table<ConstructorKind>(); }

void Step::note(const std::string& what) {
    detail = what;
    note_detail(detail);
}

Values Step::data(int from, int label, int length) const {
    Random stream = identity.fork(round).fork(from).fork(label);
    auto next = static_cast<Value>(stream.next());
    const Value stride = static_cast<Value>(stream.next()) | 1;
    Values values(length);
    Value* const first = values.data();
    for (int i = 0; i < length; ++i) first[i] = next += stride;
    return values;
}

int Step::any_length(int limit) {
    const int length = random.between(1, std::min(limit, random.pick({2, 8, 8, 60, 60, 1'000, 10'000, limit})));
    return random.one_in(2) ? length : (length + 3) / 4 * 4;  // Most layouts need a multiple of 2 or 4.
}

std::vector<MPI_Status> Step::complete(std::vector<MPI_Request>& requests) {
    const int count = static_cast<int>(requests.size());
    std::vector<MPI_Status> statuses(count);
    std::vector<MPI_Status> latest(count);
    std::vector<int> indices(count);
    const int way = own.below(12);
    const double seconds = own.pick({0.0, 1e-5, 1e-3, 10.0});
    for (int left = count; left > 0;) {
        int done = 0;
        switch (way) {
            case 0: MPI_Waitsome(count, requests.data(), &done, indices.data(), latest.data()); break;
            case 1: MPI_Testsome(count, requests.data(), &done, indices.data(), latest.data()); break;
            case 2: MPI_Testany(count, requests.data(), indices.data(), &done, latest.data()); break;
            case 3:
                MPI_Waitany(count, requests.data(), indices.data(), latest.data());
                done = 1;
                break;
            case 4:
                MPI_Testall(count, requests.data(), &done, statuses.data());
                if (done != 0) return statuses;
                break;
            case 5:
                MPIX_Waitall_timeout(count, requests.data(), seconds, &done, statuses.data());
                if (done != 0) return statuses;
                break;
            case 6: MPIX_Waitany_timeout(count, requests.data(), seconds, indices.data(), &done, latest.data()); break;
            case 7: complete_by_continuations(own, requests, statuses); return statuses;
            case 8:
                if (complete_in_event_loop(requests, statuses)) return statuses;
                [[fallthrough]];
            default: MPI_Waitall(count, requests.data(), statuses.data()); return statuses;
        }
        CHECK(done >= 0 && done <= left);
        for (int i = 0; i < done; ++i) statuses.at(indices[i]) = latest[i];
        left -= done;
        if (done == 0) std::this_thread::yield();
    }
    return statuses;
}

}  // namespace test
