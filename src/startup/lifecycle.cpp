#include "startup/lifecycle.hpp"

#include <algorithm>

#include "comm/memory_kinds.hpp"
#include "construct/world.hpp"
#include "engine/progress/call.hpp"
#include "engine/protocol/device_routes.hpp"
#include "os/background_thread.hpp"
#include "process/parameters.hpp"
#include "startup/start.hpp"
#include "startup/state.hpp"
#include "tools/check/check.hpp"

namespace chorus {
namespace {

/// Waits for the start. Then counts `more` users, and the sessions that have been waiting for it.
void start_for(int more) {
    start_once();
    const int added = more + process.startup->waiting_sessions;
    if (added == 0) return;
    process.worker->progress_thread.allow();
    process.startup->checkpoint_thread.start(*process.worker);
    process.job->state->only_sessions = !process.lifecycle.initialized || process.lifecycle.finalized;
    if (process.lifecycle.users.fetch_add(added) == 0) report_phase(RankState::Phase::using_mpi);
    process.startup->waiting_sessions = 0;
}

/// The other ranks need this one for their own start, whether or not it makes another call.
void start_in_background() {
    background_thread([] {
        const Call call("the start of MPI");
        start_for(0);
    }).detach();
}

void add_user(ThreadLevel level, bool start_is_deferred = false) {
    std::atomic<int>& waiting = process.startup->waiting_sessions;
    if (start_is_deferred) {
        if (waiting == 0) start_in_background();
        ++waiting;
    } else {
        start_for(1);
    }
    process.lifecycle.any_thread_may_call |= level == ThreadLevel::multiple;
    if (process.lifecycle.initialized) return;
    if (process.lifecycle.users + waiting == 1) process.lifecycle.main_thread = pthread_self();
    process.lifecycle.thread_level = std::max(process.lifecycle.thread_level.load(), level);
}

bool needs_no_worker(const Call& call) {
    const auto is_one_of = [&](const char* family) { return std::string_view(call.name()).starts_with(family); };
    return !call.has_lock() ||
           std::ranges::any_of(std::array{"MPI_Group_", "MPI_Op_", "MPI_Session_get_", "MPI_Session_set_", "MPI_Type_"},
                               is_one_of);
}

void remove_user(bool of_world) {
    if (process.lifecycle.users == 1 && !process.job->forked) {
        process.startup->checkpoint_thread.end();
        shut_down(*process.worker, of_world);
        close_ipc_mappings();
    }
    if (--process.lifecycle.users == 0) report_phase(RankState::Phase::finished);
}

void predefine_comm(Number number) {
    const Ref<Comm> comm = make_predefined_comm(*process.worker, number);
    if (const std::string& handler = parameter("initial_errhandler").value; handler != "mpi_errors_are_fatal") {
        comm->error_handler = Object::find<ErrorHandler>(handler == "mpi_errors_return" ? errors_return : errors_abort);
    }
    comm->predefine(number);
}

}  // namespace

void admit_call() {
    // In this order, because a call without the lock may come just as the sessions become users.
    const StartupState* made = process.startup.if_made();
    if ((made == nullptr || made->waiting_sessions == 0) && process.lifecycle.users == 0) {
        fail(Err::other, "{}",
             process.lifecycle.finalized ? "called after MPI_Finalize"
                                         : "called before MPI_Init, and with no session open");
    }
    if (!needs_no_worker(*Call::current())) start_for(0);
}

void initialize_world(ThreadLevel level) {
    if (process.lifecycle.initialized) {
        fail(Err::other, "MPI has been {} already; for a second start, use MPI_Session_init",
             process.lifecycle.finalized ? "finalized" : "initialized");
    }
    add_user(level);
    process.job->state->only_sessions = false;
    process.job->state->needs_all_ranks = true;
    process.worker->peers.await_job();
    predefine_comm(comm_world);
    predefine_comm(comm_self);
    Hints& environment = Object::find<Info>(info_env)->hints;
    environment.set("thread_level", name_of(level));
    if (const Parameter& handler = parameter("initial_errhandler"); handler.origin != "default")
        environment.set("mpi_initial_errhandler", handler.value);
    process.lifecycle.initialized = true;
    process.lifecycle.thread_level = level;
    process.lifecycle.main_thread = pthread_self();
}

void finalize_world() {
    if (predefined_comm(comm_world) == nullptr)
        fail(Err::other, "{}",
             process.lifecycle.finalized ? "MPI has been finalized already" : "MPI_Init has not been called");
    const std::array comms{predefined_comm(comm_self), predefined_comm(comm_world)};
    for (Comm* comm : comms) comm->attributes.clear(*comm);
    // A forked child may run its parent's exit handlers, and must not take its place among the ranks.
    if (!process.job->forked) {
        if (process.checking) tools::check_finalize(*comms[1]);
        for (Comm* comm : comms) comm->send_buffer.detach();
        close_ipc_mappings();  // Before their owners can leave MPI, and free the memory.
        finish_world(*comms[1]);
    }
    remove_user(true);
    for (Comm* comm : comms) {
        comm->retire();
        comm->error_handler = {};  // It may have a destructor.
    }
    process.lifecycle.finalized = true;
    if (!process.job->forked) process.job->state->only_sessions = true;
    leave_launcher();
}

Ref<Session> open_session(const Hints& requested) {
    const std::string_view wanted = requested.get("thread_level").value_or(name_of(ThreadLevel::multiple));
    const auto* level =
        std::ranges::find_if(Members<ThreadLevel>::all, [&](ThreadLevel known) { return wanted == name_of(known); });
    if (level == std::end(Members<ThreadLevel>::all)) {
        fail(Err::info_value, "info has thread_level '{}', which is not the name of one, such as MPI_THREAD_MULTIPLE",
             wanted);
    }
    const bool deferred = defer_start();
    add_user(*level, deferred);
    if (!deferred) process.worker->peers.go_ahead();
    Ref<Session> session = make<Session>();
    session->hints = {{"thread_level", name_of(*level)}, {memory_kinds_key, memory_kinds_granted(requested)}};
    return session;
}

void close_session(Session& session) {
    session.send_buffer.detach();
    remove_user(false);
}

Ref<Group> process_set(Session& session, std::string_view name) {
    Worker& worker = worker_for_groups();
    if (lower_case(name) == lower_case(process_set_names[0])) return job_ranks(worker, 0, worker.job.size, session);
    if (lower_case(name) == lower_case(process_set_names[1])) return job_ranks(worker, worker.job.rank, 1, session);
    fail(Err::arg, "pset_name is '{}', but the process sets are {}", name, join(process_set_names, " and "));
}

}  // namespace chorus
