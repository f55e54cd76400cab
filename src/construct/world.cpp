#include "construct/world.hpp"

#include "coll/operations.hpp"
#include "coll/relay.hpp"
#include "coll/select/selection.hpp"
#include "recovery/recovery.hpp"

namespace chorus {
namespace {

/// Less than time_for_launcher().
constexpr Nanoseconds time_for_last_frames = 500 * millisecond;

}  // namespace

Ref<Comm> make_predefined_comm(Worker& worker, Number number) {
    const bool world = number == comm_world;
    const Ref<Group> group = world ? job_ranks(worker, 0, worker.job.size) : job_ranks(worker, worker.job.rank, 1);
    Ref<Comm> comm = make<Comm>(mix(fingerprint_of(group->identity_at(0)), number), group);
    comm->name = world ? "MPI_COMM_WORLD" : "MPI_COMM_SELF";
    return comm;
}

void finish_sending(Worker& worker) {
    const std::vector<Comm*> comms = Object::all<Comm>();
    for (const Ref<Comm>& comm : std::vector<Ref<Comm>>(comms.begin(), comms.end())) {
        if (&comm->worker == &worker) comm->send_buffer.flush();
    }
    process_send_buffer(worker).flush();
    Request::finish_abandoned(worker);
    const Relay& relay = worker.service<Relay>();
    wait_until(
        worker, [&] { return relay.idle() || worker.failures.any(); }, "the other ranks of a neighbourhood collective");
    wait_until(worker, [&] { return worker.all_sent(); }, "its last messages to leave");
}

void finish_world(Comm& world) {
    finish_sending(world.worker);
    if (recovery::take_leave(world.worker, true)) return;
    // Until every rank is here, one may yet cancel a send, and need this one to answer.
    run_blocking<Selection::finalizing>(world, coll::barrier, {});
}

void shut_down(Worker& worker, bool after_world) {
    worker.progress_thread.end();
    // After a failure, frames may be left for ranks that no longer expect them, and have exited.
    Alarm patience;
    if (after_world || recovery::take_leave(worker, false)) {
        worker.set_alarm(patience, worker.platform.now() + time_for_last_frames, [&] {
            if (worker.failures.any()) worker.failures.let_ranks_go();
        });
    }
    finish_sending(worker);
    worker.close_network();
}

}  // namespace chorus
