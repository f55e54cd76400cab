#include "construct/lifecycle.hpp"

#include <cstdlib>

#include "base/call.hpp"
#include "base/log.hpp"
#include "base/parameters.hpp"
#include "base/system.hpp"
#include "coll/operations.hpp"
#include "coll/selection.hpp"
#include "comm/memory_kinds.hpp"
#include "engine/directory.hpp"
#include "engine/progress_thread.hpp"

namespace chorus {
namespace {

/// These may be used before anything is initialized, so they are made when the library is loaded.
const bool handles_for_any_time = [] {
    for (const Number number : {errors_are_fatal, errors_abort, errors_return}) make<ErrorHandler>()->predefine(number);
    make<Info>()->predefine(info_env);
    return true;
}();

void start_once() {
    if (lifecycle.started) return;
    const Rank rank = job().rank;
    for (const std::string& warning : read_parameters_from_environment()) {
        if (rank == 0) print_line("warning: " + warning);
    }
    set_up_selection();
    start_engine();
    predefine_datatypes();
    predefine_operations();
    job_ranks(0, 0)->predefine(group_empty);
    lifecycle.started = true;
    Object::find<Info>(info_env)->hints = describe_environment();
}

void add_user(ThreadLevel level) {
    start_once();
    if (level == ThreadLevel::multiple) Call::start_locking();
    lifecycle.any_thread_may_call |= level == ThreadLevel::multiple;
    set_up_progress_thread();
    if (lifecycle.users++ == 0) {
        report_phase(RankReport::Phase::using_mpi);
        if (!lifecycle.initialized) lifecycle.main_thread = std::this_thread::get_id();
    }
    if (!lifecycle.initialized) lifecycle.thread_level = std::max(lifecycle.thread_level, level);
}

/// Afterwards no peer needs anything more from this process.
void finish_sending() {
    const std::vector<Comm*> comms = Object::all<Comm>();
    for (const Ref<Comm>& comm : std::vector<Ref<Comm>>(comms.begin(), comms.end())) comm->send_buffer.flush();
    process_send_buffer().flush();
    Request::finish_abandoned();
    wait_until(Peer::all_sent, "its last messages to leave");
}

void remove_user() {
    if (lifecycle.users == 1) {
        end_progress_thread();
        finish_sending();
        take_leave_of_peers();
    }
    if (--lifecycle.users == 0) report_phase(RankReport::Phase::finished);
}

void predefine_comm(Number number, const char* name, const Ref<Group>& group) {
    const Ref<Comm> comm = make<Comm>(mix(fingerprint_of(identity_of((*group)[0])), number), group);
    comm->name = name;
    if (const std::string& handler = parameter("initial_errhandler").value; handler != "mpi_errors_are_fatal") {
        comm->error_handler = Object::find<ErrorHandler>(handler == "mpi_errors_return" ? errors_return : errors_abort);
    }
    comm->predefine(number);
}

}  // namespace

void initialize_world(ThreadLevel level) {
    if (lifecycle.initialized) {
        fail(Err::other, "MPI has been {} already; for a second start, use MPI_Session_init",
             lifecycle.finalized ? "finalized" : "initialized");
    }
    add_user(level);
    predefine_comm(comm_world, "MPI_COMM_WORLD", job_ranks(0, job().size));
    predefine_comm(comm_self, "MPI_COMM_SELF", job_ranks(job().rank, 1));
    Object::find<Info>(info_env)->hints.set("thread_level", name_of(level));
    lifecycle.initialized = true;
    lifecycle.thread_level = level;
    lifecycle.main_thread = std::this_thread::get_id();
}

void finalize_world() {
    if (predefined_comm(comm_world) == nullptr)
        fail(Err::other, "{}", lifecycle.finalized ? "MPI has been finalized already" : "MPI_Init has not been called");
    const std::array comms{predefined_comm(comm_self), predefined_comm(comm_world)};
    for (Comm* comm : comms) comm->attributes.clear(*comm);
    if (lifecycle.on_finalize != nullptr) lifecycle.on_finalize(*comms[1]);
    for (Comm* comm : comms) comm->send_buffer.detach();
    finish_sending();
    // Until every rank is here, one may yet cancel a send, and need this one to answer.
    run_blocking<Selection::finalizing>(*comms[1], coll::barrier, {});
    remove_user();
    for (Comm* comm : comms) comm->retire();
    lifecycle.finalized = true;
    leave_launcher();
}

void prepare_to_free(Comm& comm) {
    if (comm.predefined())
        fail(Err::comm, "comm is {}, which is predefined",
             comm.number() == comm_world ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
    comm.attributes.clear(comm);
    comm.send_buffer.detach();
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
    Ref<Session> session = make<Session>();
    session->hints = {{"thread_level", name_of(*level)}, {memory_kinds_key, memory_kinds_granted(requested)}};
    return session;
}

void close_session(Session& session) {
    session.send_buffer.detach();
    remove_user();
}

Ref<Group> process_set(Session& session, std::string_view name) {
    if (lower_case(name) == lower_case(process_set_names[0])) return job_ranks(0, job().size, session);
    if (lower_case(name) == lower_case(process_set_names[1])) return job_ranks(job().rank, 1, session);
    fail(Err::arg, "pset_name is '{}', but the process sets are {}", name, join(process_set_names, " and "));
}

Hints describe_environment() {
    const std::string command_line = read_file("/proc/self/cmdline").value_or("");
    const std::vector<std::string_view> words = split(command_line, '\0');  // The last is empty.
    Hints hints;
    if (words.size() > 1) hints.set("command", words.front());
    if (words.size() > 2) hints.set("argv", join(std::span(words).subspan(1, words.size() - 2), " "));
    // Asking job() would join the job, which a program that never starts MPI must not do.
    const char* announced = std::getenv("CHORUS_JOB_SIZE");
    if (lifecycle.started || announced != nullptr)
        hints.set("maxprocs", lifecycle.started ? std::to_string(job().size) : announced);
    hints.set("host", host_name());
    hints.set("arch", host_architecture());
    if (const std::string folder = current_directory(); !folder.empty()) hints.set("wdir", folder);
    return hints;
}

}  // namespace chorus
