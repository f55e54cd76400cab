// Statuses.
#include "api/entry.hpp"

namespace chorus::api {
namespace {

void get_count(const MPI_Status& status, const Datatype& type, auto& count) {
    const Count bytes = Abi::bytes_in(status);
    const bool whole = type.size() > 0 && bytes % type.size() == 0;
    set_or_undefined(count, whole ? bytes / type.size() : bytes == 0 ? 0 : MPI_UNDEFINED);
}

void get_elements(const MPI_Status& status, const Datatype& type, auto& count) {
    set_or_undefined(count, type.values_in(Abi::bytes_in(status)));
}
void get_elements_x(const MPI_Status& status, const Datatype& type, MPI_Count& count) {
    get_elements(status, type, count);
}

void status_set_elements(MPI_Status& status, const Datatype& type, Count count) {
    Abi::set_bytes(status, type.size_of_values(count));
}
void status_set_elements_x(MPI_Status& status, const Datatype& type, Count count) {
    status_set_elements(status, type, not_negative(count, "count", Err::count));
}

void test_cancelled(const MPI_Status& status, int& flag) { flag = Abi::cancelled_in(status); }
void status_set_cancelled(MPI_Status& status, bool flag) { Abi::set_cancelled(status, flag); }

void status_get_source(const MPI_Status& status, Out<RankFamily> source) { source.destination = status.MPI_SOURCE; }
void status_get_tag(const MPI_Status& status, Out<TagFamily> tag) { tag.destination = status.MPI_TAG; }
void status_get_error(const MPI_Status& status, Out<Err> error) { error.destination = status.MPI_ERROR; }
void status_set_source(MPI_Status& status, Named<Rank> source) {
    status.MPI_SOURCE = Abi::from_core<RankFamily>(source.value);
}
void status_set_tag(MPI_Status& status, Named<int> tag) { status.MPI_TAG = Abi::from_core<TagFamily>(tag.value); }
void status_set_error(MPI_Status& status, Named<ErrorCode> error) {
    status.MPI_ERROR = Abi::from_core<Err>(error.value);
}

}  // namespace
}  // namespace chorus::api

#include "generated/statuses.inc"
