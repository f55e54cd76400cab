#include "startup/lifecycle.hpp"

#include <cstdlib>
#include <mutex>

#include "coll/select/selection.hpp"
#include "comm/memory_kinds.hpp"
#include "construct/world.hpp"
#include "engine/progress/call.hpp"
#include "os/system.hpp"
#include "platform/linux/linux_platform.hpp"
#include "process/log.hpp"
#include "process/parameters.hpp"
#include "startup/state.hpp"
#include "tools/check/check.hpp"
#include "tools/mpi_t/state.hpp"
#include "tools/profile/recorder.hpp"

namespace chorus {
namespace {

void start_worker(Job& job) {
    StartupState& made = *process.startup;
    if (made.worker_started) return;
    if (!made.platform) made.platform = std::make_unique<LinuxPlatform>(job);
    if (process.worker == nullptr) process.worker = new Worker(*made.platform, job);
    Worker& worker = *process.worker;
    if (!made.stall_reporter) made.stall_reporter = std::make_unique<tools::StallReporter>(worker);
    worker.observers = {.events = tools::event_listener(),
                        .idling = process.profiling ? &tools::idle_time_counter() : nullptr,
                        .stalls = made.stall_reporter.get()};
    set_up_selection(worker);
    if (process.checking) tools::start_checking(worker);
    worker.start();
    made.worker_started = true;
}

void start_once() {
    if (process.lifecycle.started) return;
    // Starting may wait for other ranks, and lets go of the library lock meanwhile. A second thread waits for it here.
    std::mutex& starting = process.startup->starting;
    const std::unique_lock only_starter = [&] {
        const Call::Unlocked unlocked;
        return std::unique_lock(starting);
    }();
    if (process.lifecycle.started) return;
    Job& job = join_job();
    for (const std::string& warning : read_parameters_from_environment()) {
        if (job.rank == 0) print_line("warning: " + warning);
    }
    start_worker(job);
    predefine_datatypes();
    predefine_operations();
    job_ranks(*process.worker, 0, 0)->predefine(group_empty);
    process.lifecycle.started = true;
    Object::find<Info>(info_env)->hints = describe_environment();
}

void add_user(ThreadLevel level) {
    start_once();
    process.lifecycle.any_thread_may_call |= level == ThreadLevel::multiple;
    process.worker->progress_thread.allow();
    if (process.lifecycle.users++ == 0) {
        report_phase(RankState::Phase::using_mpi);
        if (!process.lifecycle.initialized) process.lifecycle.main_thread = pthread_self();
    }
    if (!process.lifecycle.initialized)
        process.lifecycle.thread_level = std::max(process.lifecycle.thread_level.load(), level);
}

void remove_user() {
    if (process.lifecycle.users == 1 && !process.job->forked) shut_down(*process.worker);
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

void initialize_world(ThreadLevel level) {
    if (process.lifecycle.initialized) {
        fail(Err::other, "MPI has been {} already; for a second start, use MPI_Session_init",
             process.lifecycle.finalized ? "finalized" : "initialized");
    }
    add_user(level);
    process.job->state->needs_all_ranks = true;
    process.worker->peers.await_job();
    predefine_comm(comm_world);
    predefine_comm(comm_self);
    Object::find<Info>(info_env)->hints.set("thread_level", name_of(level));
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
        finish_world(*comms[1]);
    }
    remove_user();
    for (Comm* comm : comms) comm->retire();
    process.lifecycle.finalized = true;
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
    add_user(*level);
    process.worker->peers.go_ahead();
    Ref<Session> session = make<Session>();
    session->hints = {{"thread_level", name_of(*level)}, {memory_kinds_key, memory_kinds_granted(requested)}};
    return session;
}

void close_session(Session& session) {
    session.send_buffer.detach();
    remove_user();
}

Ref<Group> process_set(Session& session, std::string_view name) {
    if (lower_case(name) == lower_case(process_set_names[0]))
        return job_ranks(*process.worker, 0, process.job->size, session);
    if (lower_case(name) == lower_case(process_set_names[1]))
        return job_ranks(*process.worker, process.job->rank, 1, session);
    fail(Err::arg, "pset_name is '{}', but the process sets are {}", name, join(process_set_names, " and "));
}

Hints describe_environment() {
    const std::string command_line = read_file("/proc/self/cmdline").value_or("");
    const std::vector<std::string_view> words = split(command_line, '\0');  // The last is empty.
    Hints hints;
    if (words.size() > 1) hints.set("command", words.front());
    if (words.size() > 2) hints.set("argv", join(std::span(words).subspan(1, words.size() - 2), " "));
    // A program that never starts MPI must not join the job, so until then only the environment can tell its size.
    const char* announced = std::getenv("CHORUS_JOB_SIZE");
    if (process.lifecycle.started || announced != nullptr)
        hints.set("maxprocs", process.lifecycle.started ? std::to_string(process.job->size) : announced);
    hints.set("host", host_name());
    hints.set("arch", host_architecture());
    if (const std::string folder = current_directory(); !folder.empty()) hints.set("wdir", folder);
    return hints;
}

}  // namespace chorus
