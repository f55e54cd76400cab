#include "random/step.hpp"

#include <algorithm>
#include <thread>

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
    const int way = own.below(8);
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
