#include "boot/job.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/log.hpp"
#include "boot/own_launcher.hpp"

namespace chorus {
namespace {

RankReport* own_report = nullptr;

/// Launchers that we cannot talk to. Carrying on under one would make every process rank 0 of a job of one.
void refuse_foreign_launcher() {
    for (const char* name : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
        const char* size = std::getenv(name);
        if (size == nullptr || parse_integer(size).value_or(1) <= 1) continue;
        fail(Err::other, "{}={} comes from a launcher that Chorus cannot reach; start the job with Chorus's mpiexec",
             name, size);
    }
}

Job start_alone() {
    refuse_foreign_launcher();
    Job alone;
    alone.memory = create_job_memory(1, false);
    alone.memory.page->report(0).pid = getpid();
    alone.id = alone.memory.page->id;
    return alone;
}

Job join() {
    std::optional<Job> launched = join_own_launcher();
    Job joined = launched ? std::move(*launched) : start_alone();
    const auto& machines = joined.machines;
    const auto local_rank = machines.empty()
                                ? joined.rank
                                : std::count(machines.begin(), machines.begin() + joined.rank, machines[joined.rank]);
    own_report = &joined.memory.page->report(static_cast<int>(local_rank));
    set_speaker(joined.rank);
    return joined;
}

}  // namespace

const Job& job() {
    static Immortal<Job> joined(join());
    return *joined;
}

void report_phase(RankReport::Phase phase) { own_report->phase = phase; }

void abort_job(int status, std::string_view why) {
    static_cast<void>(std::fflush(nullptr));
    print_line(why);
    // Only the low byte of a status survives, and an abort must not look like success unless the program asks for that.
    if (status != 0 && (status & 0xff) == 0) status = 1;
    if (own_report != nullptr) {
        own_report->abort_status = status & 0xff;
        report_phase(RankReport::Phase::aborted);
    }
    _exit(status);
}

}  // namespace chorus
