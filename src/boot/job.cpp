#include "boot/job.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/log.hpp"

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

Descriptor find_job_file(std::int64_t launcher, int number) {
    if (fcntl(number, F_GET_SEALS) == F_SEAL_SHRINK) return Descriptor(fcntl(number, F_DUPFD_CLOEXEC, 0));
    // A wrapper between the launcher and this process has closed the descriptor.
    Descriptor file(open(text("/proc/{}/fd/{}", launcher, number).c_str(), O_RDWR | O_CLOEXEC));
    if (!file) fail_system(text("reach mpiexec (process {})", launcher));
    return file;
}

Job join() {
    Job joined;
    if (const char* variable = std::getenv(job_variable)) {
        const auto fields = split(variable, ':');
        const auto field = [&](std::size_t i) { return static_cast<int>(parse_integer(fields.at(i)).value_or(-1)); };
        joined.memory = open_job_memory(find_job_file(field(0), field(1)));
        joined.rank = field(2);
    } else {
        refuse_foreign_launcher();
        joined.memory = create_job_memory(1, false);
    }
    JobPage& page = *joined.memory.page;
    own_report = &page.report(joined.rank);
    own_report->pid = getpid();
    joined.id = page.id;
    joined.size = page.size;
    joined.app_number = own_report->app_number;
    joined.crowded = page.crowded;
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
