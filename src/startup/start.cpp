#include "startup/start.hpp"

#include <unistd.h>

#include <cstdlib>
#include <mutex>

#include "coll/select/selection.hpp"
#include "engine/progress/call.hpp"
#include "os/system.hpp"
#include "platform/linux/linux_platform.hpp"
#include "process/log.hpp"
#include "process/parameters.hpp"
#include "recovery/recovery.hpp"
#include "runtime/joining.hpp"
#include "startup/lifecycle.hpp"
#include "startup/state.hpp"
#include "tools/check/check.hpp"
#include "tools/crash/backtrace.hpp"
#include "tools/mpi_t/state.hpp"
#include "tools/profile/recorder.hpp"

namespace chorus {

struct DeferredStart {
    /// A group refers to its worker, but asks it only for this process's rank until it is given a communicator. So an
    /// idle worker stands in, and the real one is later made at the same address.
    explicit DeferredStart(std::unique_ptr<Joining> begun)
        : joining(std::move(begun)), stand_in(new Worker(platform, job)) {
        job.rank = joining->foreign()->rank;
        job.size = joining->foreign()->size;
    }

    const std::unique_ptr<Joining> joining;
    const pid_t pid = getpid();
    Job job = start_alone();
    LinuxPlatform platform{job};
    Worker* const stand_in;
};

namespace {

Worker* make_worker(Platform& platform, Job& job) {
    const DeferredStart* deferred = process.startup->deferred;
    if (deferred == nullptr) return new Worker(platform, job);
    std::destroy_at(deferred->stand_in);
    return std::construct_at(deferred->stand_in, platform, job);
}

void start_worker(Job& job) {
    StartupState& made = *process.startup;
    if (!made.platform) made.platform = std::make_unique<LinuxPlatform>(job);
    if (process.worker == nullptr) process.worker = make_worker(*made.platform, job);
    Worker& worker = *process.worker;
    if (!made.stall_reporter) made.stall_reporter = std::make_unique<tools::StallReporter>(worker);
    worker.observers = {.events = tools::event_listener(),
                        .idling = process.profiling ? &tools::idle_time_counter() : nullptr,
                        .stalls = made.stall_reporter.get()};
    tools::catch_crashes();
    set_up_selection(worker);
    recovery::set_up(worker);
    if (parameter("fault_tolerance").number != 0 && !job.fault_tolerant && job.size > 1 && job.rank == 0) {
        print_line(
            "warning: CHORUS_FAULT_TOLERANCE needs Chorus's mpiexec, which tells the ranks of deaths. Under this "
            "launcher communicators can be revoked and shrunk, but a rank that dies ends the job");
    }
    if (process.checking) tools::start_checking(worker);
    worker.start();
    made.worker_started = true;
}

void read_parameters(Rank rank) {
    for (const std::string& warning : read_parameters_from_environment()) {
        if (rank == 0) print_line("warning: " + warning);
    }
}

void predefine_handles() {
    predefine_datatypes();
    predefine_operations();
    job_ranks(worker_for_groups(), 0, 0)->predefine(group_empty);
    process.lifecycle.started = true;
    Object::find<Info>(info_env)->hints = describe_environment();
}

/// A bad parameter is an error of the call, which may be made again.
void prepare_without_worker() {
    if (process.lifecycle.started) return;
    read_parameters(worker_for_groups().job.rank);
    predefine_handles();
}

/// The call that has asked for the start has returned, and the other ranks cannot go on without this one.
void finish_deferred_start(Joining& joining) {
    try {
        {
            const Call::Unlocked unlocked;
            joining.await_ranks();
        }
        start_worker(joining.finish());
    } catch (const std::exception& exception) {
        abort_job(1, text("{}cannot start MPI: {}", speaker(), exception.what()));
    }
    delete std::exchange(process.startup->deferred, nullptr);
}

bool has_started() { return process.lifecycle.started && process.startup->deferred == nullptr; }

}  // namespace

void start_once() {
    if (has_started()) return;
    StartupState& made = *process.startup;
    if (made.deferred != nullptr && made.deferred->pid != getpid()) fail(Err::other, "{}", child_has_no_peers);
    // Starting may wait for other ranks, and lets go of the library lock meanwhile. A second thread waits for it here.
    const std::unique_lock only_starter = [&] {
        const Call::Unlocked unlocked;
        return std::unique_lock(made.starting);
    }();
    if (has_started()) return;
    if (made.deferred != nullptr) {
        prepare_without_worker();
        return finish_deferred_start(*made.deferred->joining);
    }
    Job& job = join_job();
    read_parameters(job.rank);
    if (!made.worker_started) start_worker(job);
    predefine_handles();
}

bool defer_start() {
    StartupState& made = *process.startup;
    // The tools that watch calls need the job from the first one on.
    if (made.deferred == nullptr && process.job == nullptr && !process.watching) {
        if (auto joining = std::make_unique<Joining>(); joining->foreign() != nullptr) {
            made.deferred = new DeferredStart(std::move(joining));
        } else {
            joining->finish();
        }
    }
    if (made.deferred != nullptr) prepare_without_worker();
    return made.deferred != nullptr;
}

Worker& worker_for_groups() {
    return process.worker != nullptr ? *process.worker : *process.startup->deferred->stand_in;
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
        hints.set("maxprocs", process.lifecycle.started ? std::to_string(worker_for_groups().job.size) : announced);
    hints.set("host", host_name());
    hints.set("arch", host_architecture());
    if (const std::string folder = current_directory(); !folder.empty()) hints.set("wdir", folder);
    return hints;
}

}  // namespace chorus
