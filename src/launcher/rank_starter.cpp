#include "launcher/rank_starter.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "base/system.hpp"
#include "launcher/binding.hpp"
#include "launcher/rank_variables.hpp"
#include "launcher/redirection.hpp"

namespace chorus::launcher {
namespace {

std::vector<Rank> ranks_on_host(const Plan& plan) {
    std::vector<Rank> ranks;
    for (Rank rank = 0; rank < std::ssize(plan.seats); ++rank) {
        if (plan.seats[rank].host == plan.host) ranks.push_back(rank);
    }
    return ranks;
}

JobDirectory make_directory(const Plan& plan) {
    std::vector<std::uint64_t> machines(plan.seats.size());
    std::ranges::transform(plan.seats, machines.begin(), [&](Seat seat) { return plan.id + seat.host; });
    return {{plan.id, plan.secret, static_cast<int>(machines.size())}, machines};
}

InheritedFile identify(int descriptor) {
    struct stat file{};
    fstat(descriptor, &file);
    return {descriptor, file.st_ino};
}

CannotStart cannot_run(const Program& program, const Plan& plan, int status, std::string_view why) {
    return {{status, abridged(text("cannot run {} on {}: {}", program.command.front(), plan.host_name, why))}};
}

int threads_asked_for(const Environment& environment) {
    Count most = 1;
    for (const char* name : {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"}) {
        const std::string_view levels = environment.get(name).value_or("");
        most = std::max(most, parse_integer(trimmed(levels.substr(0, levels.find(',')))).value_or(1));
    }
    return static_cast<int>(std::min<Count>(most, INT32_MAX));
}

}  // namespace

RankStarter::RankStarter(Plan plan)
    : plan_(std::move(plan)),
      ranks_(ranks_on_host(plan_)),
      cpus_(arrange(allowed_cpus())),
      memory_(create_job_memory(static_cast<int>(ranks_.size()),
                                std::ssize(ranks_) + plan_.other_ranks > usable_cpus(static_cast<int>(cpus_.size())))),
      directory_(make_directory(plan_)),
      programs_(plan_.programs.size()) {
    memory_.page->id = plan_.id + plan_.host;
    forget_outer_job(common_);
    for (const std::string& assignment : plan_.variables) common_.set(assignment);
    for (const Rank rank : ranks_) {
        const int program = plan_.seats[rank].program;
        if (!programs_.at(program)) programs_[program] = prepare(plan_.programs[program]);
    }
}

RankStarter::Prepared RankStarter::prepare(const Program& program) const {
    const auto refuse = [&](int status, const std::string& why) { throw cannot_run(program, plan_, status, why); };
    Prepared prepared{.environment = Environment(&common_)};
    for (const std::string& assignment : program.environment) prepared.environment.set(assignment);
    set_job_sizes(prepared.environment, std::ssize(plan_.seats), std::ssize(ranks_));
    prepared.threads = threads_asked_for(prepared.environment);

    if (!program.architecture.empty() && program.architecture != host_architecture())
        refuse(1, text("-arch asks for {}, but it is {}", program.architecture, host_architecture()));
    if (const std::string& folder = program.directory; !folder.empty()) {
        prepared.directory = Descriptor(open((folder + "/.").c_str(), O_PATH | O_CLOEXEC));
        if (!prepared.directory) refuse(1, text("cannot enter {}: {}", folder, std::strerror(errno)));
        prepared.environment.set("PWD=" + (folder.starts_with('/') ? folder : current_directory() + "/" + folder));
    }
    const auto file = find_program(program, prepared.environment);
    if (!file) refuse(status_not_found, "there is no such program");
    if (access(file->c_str(), X_OK) != 0) refuse(status_not_executable, text("{} is not executable", *file));
    prepared.file = *file;
    for (const std::string& setting : redirection_for(*file, prepared.environment)) prepared.environment.set(setting);
    return prepared;
}

const std::string& RankStarter::file_for(int place) const {
    return programs_[plan_.seats[ranks_[place]].program]->file;
}

std::vector<int> RankStarter::cpus_for(int place) const {
    const int threads = programs_[plan_.seats[ranks_[place]].program]->threads;
    std::vector<int> numbers;
    for (const Cpu& cpu : cpus_for_rank(cpus_, plan_.binding, place, static_cast<int>(ranks_.size()), threads)) {
        numbers.push_back(cpu.number());
    }
    return numbers;
}

pid_t RankStarter::start(int place, std::array<int, 3> streams) {
    const Rank rank = ranks_[place];
    const int program = plan_.seats[rank].program;
    Prepared& prepared = *programs_[program];
    report(place).app_number = program;
    report(place).debugged = rank == plan_.debugged_rank;

    const Ticket ticket{getpid(), identify(*memory_.file), identify(directory_.file()), rank, place};
    prepared.environment.set(job_variable, ticket.spelling());
    set_ranks(prepared.environment, rank, place);
    const std::vector<int> cpus = cpus_for(place);
    report(place).shares_cpu = ranks_.size() > cpus_.size() && cpus.size() < cpus_.size() && plan_.binding.is_default();
    report(place).cpu = cpus.front();
    const auto in_child = [&] {
        for (const InheritedFile file : {ticket.memory, ticket.directory}) fcntl(file.number, F_SETFD, 0);
        if (prepared.directory && fchdir(*prepared.directory) != 0) _exit(status_not_executable);
        if (cpus.size() < cpus_.size()) run_on(cpus);
        // Ctrl-C is for gdb, but the terminal sends it to all.
        if (plan_.debugged_rank >= 0 && rank != plan_.debugged_rank) static_cast<void>(std::signal(SIGINT, SIG_IGN));
    };
    const Words& command = plan_.programs[program].command;
    if (const auto excess =
            !std::exchange(prepared.size_checked, true) ? excess_in(command, prepared.environment) : std::nullopt)
        throw cannot_run(plan_.programs[program], plan_, status_not_executable, *excess);
    if (rank != plan_.debugged_rank)
        return start_child({prepared.file, command, prepared.environment, streams, in_child});
    Words debugger{"gdb", "-quiet", "-return-child-result", "--args", prepared.file};
    debugger.insert(debugger.end(), command.begin() + 1, command.end());
    return start_child({debugger.front(), debugger, prepared.environment, streams, in_child});
}

}  // namespace chorus::launcher
