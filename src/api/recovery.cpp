// Fault tolerance: the calls of user-level failure mitigation (ULFM).
#include "recovery/recovery.hpp"

#include "api/entry.hpp"
#include "engine/progress/wait.hpp"

namespace chorus::api {
namespace {

/// So that a program which only asks still hears the news.
Comm& up_to_date(Comm& comm) {
    comm.worker.catch_up();
    return comm;
}

void run_agreement(Request& request) {
    request.start();
    wait_until(worker(), [&] { return request.done(); }, request);
    if (const ErrorCode error = request.collect().error; error != 0) throw error_with(error);
}

void comm_revoke(const Comm& comm) { recovery::revoke(comm); }
void comm_is_revoked(Comm& comm, int& flag) { flag = up_to_date(comm).revoked; }
void comm_get_failed(Comm& comm, HandleOut<Group> group) {
    group.set(recovery::failed_members(up_to_date(comm), INT_MAX));
}

void comm_ack_failed(Comm& comm, int count, int& acknowledged) {
    recovery::acknowledge(up_to_date(comm), count);
    acknowledged = comm.acknowledged;
}

void comm_failure_ack(Comm& comm) { recovery::acknowledge(up_to_date(comm), INT_MAX); }

void comm_failure_get_acked(const Comm& comm, HandleOut<Group> group) {
    group.set(recovery::failed_members(comm, comm.acknowledged));
}

void comm_agree(Comm& comm, int& flag) { run_agreement(*recovery::agree(comm, flag)); }

void comm_iagree(Comm& comm, int& flag, HandleOut<Request> request) {
    hand_out_and_start(recovery::agree(comm, flag), request);
}

void comm_shrink(Comm& comm, HandleOut<Comm> result) {
    Ref<Comm> survivors;
    run_agreement(*recovery::shrink(comm, survivors));
    result.set(survivors->partners->size() > 0 ? survivors : nullptr);
}

void comm_ishrink(Comm& comm, HandleOut<Comm> result, HandleOut<Request> request) {
    Ref<Comm> survivors;
    const Ref<Request> shrinking = recovery::shrink(comm, survivors);
    result.set(survivors);
    hand_out_and_start(shrinking, request);
}

}  // namespace
}  // namespace chorus::api

#include "generated/recovery.inc"
