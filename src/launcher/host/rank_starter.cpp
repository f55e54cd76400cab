#include "launcher/host/rank_starter.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "launcher/drop_in/redirection.hpp"
#include "launcher/processes/keeper.hpp"
#include "launcher/processes/rank_variables.hpp"
#include "os/system.hpp"

namespace chorus::launcher {
namespace {

std::vector<Rank> ranks_on_host(const JobSpec& spec) {
    std::vector<Rank> ranks;
    for (Rank rank = 0; rank < std::ssize(spec.placements); ++rank) {
        if (spec.placements[rank].host == spec.host) ranks.push_back(rank);
    }
    return ranks;
}

JobDirectory::Head head_for(const JobSpec& spec) {
    return {spec.id, spec.secret, static_cast<int>(spec.placements.size())};
}

void add_other_hosts(const JobDirectory& directory, const JobSpec& spec) {
    std::map<int, std::vector<Rank>> other_hosts;
    for (Rank rank = 0; rank < std::ssize(spec.placements); ++rank) {
        if (spec.placements[rank].host != spec.host) other_hosts[spec.placements[rank].host].push_back(rank);
    }
    for (const auto& [host, ranks] : other_hosts) directory.add_node(ranks);
}

InheritedFile identify(int descriptor) {
    struct stat file{};
    fstat(descriptor, &file);
    return {descriptor, file.st_ino};
}

CannotStart cannot_run(const Program& program, const JobSpec& spec, int status, std::string_view why) {
    return {{status, abridged(text("cannot run {} on {}: {}", program.command.front(), spec.host_name, why))}};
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

RankStarter::RankStarter(JobSpec spec)
    : spec_(std::move(spec)),
      ranks_(ranks_on_host(spec_)),
      cpus_(arrange(allowed_cpus())),
      binding_(cpus_, spec_.binding, ranks_),
      memory_(create_job_memory(
          static_cast<int>(ranks_.size()), static_cast<int>(binding_.cpus().size()),
          std::ssize(ranks_) + spec_.other_ranks > usable_cpus(static_cast<int>(binding_.cpus().size())))),
      directory_(head_for(spec_), ranks_),
      programs_(spec_.programs.size()) {
    add_other_hosts(directory_, spec_);
    memory_.page->id = spec_.id + spec_.host;
    memory_.page->fault_tolerant = spec_.fault_tolerant;
    memory_.page->turn.value = spec_.awaits_debugger ? 0 : 1;
    forget_outer_job(common_);
    for (const std::string& assignment : spec_.variables) common_.set(assignment);
    for (const Rank rank : ranks_) {
        const int program = spec_.placements[rank].program;
        if (!programs_.at(program)) programs_[program] = prepare(spec_.programs[program]);
    }
    for (int local_rank = 0; local_rank < std::ssize(ranks_); ++local_rank)
        state(local_rank).place = place_of(binding_of(local_rank));
}

RankStarter::Prepared RankStarter::prepare(const Program& program) const {
    const auto refuse = [&](int status, const std::string& why) { throw cannot_run(program, spec_, status, why); };
    Prepared prepared{.environment = Environment(&common_)};
    for (const std::string& assignment : program.environment) prepared.environment.set(assignment);
    set_job_sizes(prepared.environment, std::ssize(spec_.placements), std::ssize(ranks_));
    prepared.threads = threads_asked_for(prepared.environment);
    if (spec_.restarts) return prepared;

    if (!program.architecture.empty() && program.architecture != host_architecture())
        refuse(1, text("-arch asks for {}, but it is {}", program.architecture, host_architecture()));
    if (const std::string& folder = program.directory; !folder.empty()) {
        prepared.directory = Descriptor(open((folder + "/.").c_str(), O_PATH | O_CLOEXEC));
        if (!prepared.directory) refuse(1, text("cannot enter {}: {}", folder, std::strerror(errno)));
        prepared.environment.set("PWD=" + absolute(folder));
    }
    const auto file = find_program(program, prepared.environment);
    if (!file) refuse(status_not_found, "there is no such program");
    if (access(file->c_str(), X_OK) != 0) refuse(status_not_executable, text("{} is not executable", *file));
    prepared.file = *file;
    for (const std::string& setting : redirection_for(*file, prepared.environment)) prepared.environment.set(setting);
    return prepared;
}

void RankStarter::begin_again() {
    JobPage& page = *memory_.page;
    spec_.id = mix(spec_.id, page.turn.value);  // Other jobs may remember the last one.
    directory_.begin_again(head_for(spec_), ranks_);
    add_other_hosts(directory_, spec_);
    clear_shared_file(*memory_.file, JobPage::bytes_for(page.size));
    page.id = spec_.id + spec_.host;
    page.inbox_slots = 0;
    page.allocated_bytes = 0;
    page.neighbours_apart_until = 0;
    page.side_count = JobPage::unsettled;
    for (int local_rank = 0; local_rank < page.size; ++local_rank) {
        const RankState& old = state(local_rank);
        const pid_t successor = old.successor;
        const bool seen = old.launcher_sees_pid;
        const auto [app_number, debugged, shares_cpu, cpu, better_cpu, place] =
            std::tuple(old.app_number, old.debugged, old.shares_cpu, old.cpu, old.better_cpu.load(), old.place);
        new (&state(local_rank)) RankState{.app_number = app_number,
                                           .pid = successor,
                                           .launcher_sees_pid = seen,
                                           .debugged = debugged,
                                           .shares_cpu = shares_cpu,
                                           .cpu = cpu,
                                           .better_cpu = better_cpu,
                                           .place = place};
    }
}

const std::string& RankStarter::file_for(int local_rank) const {
    return programs_[spec_.placements[ranks_[local_rank]].program]->file;
}

const Cpus& RankStarter::binding_of(int local_rank) const {
    const int threads = programs_[spec_.placements[ranks_[local_rank]].program]->threads;
    return binding_.cpus_for(local_rank, threads);
}

std::vector<int> RankStarter::cpus_for(int local_rank) const {
    std::vector<int> numbers;
    for (const Cpu& cpu : binding_of(local_rank)) numbers.push_back(cpu.number());
    return numbers;
}

std::vector<int> RankStarter::assign_cpus(int local_rank) const {
    std::vector<int> cpus = cpus_for(local_rank);
    state(local_rank).shares_cpu =
        ranks_.size() > cpus_.size() && cpus.size() < cpus_.size() && spec_.binding.is_default();
    state(local_rank).better_cpu = state(local_rank).cpu = cpus.front();
    return cpus;
}

void RankStarter::adopt(Descriptor memory, Descriptor directory, std::function<pid_t(pid_t)> translate) {
    memory_ = open_job_memory(std::move(memory));
    directory_ = JobDirectory(std::move(directory));
    translate_ = std::move(translate);
}

void RankStarter::bind(int local_rank, pid_t pid) const {
    const std::vector<int> cpus = assign_cpus(local_rank);
    std::vector<ProcessStatus> family = descendants_of(std::array{pid});
    family.push_back({pid});
    for (const ProcessStatus& member : family) {
        for (const ProcessStatus& thread : processes_in(text("/proc/{}/task", member.pid))) run_on(cpus, thread.pid);
    }
}

pid_t RankStarter::start(int local_rank, std::array<int, 3> streams) {
    const Rank rank = ranks_[local_rank];
    const int program = spec_.placements[rank].program;
    Prepared& prepared = *programs_[program];
    state(local_rank).app_number = program;
    state(local_rank).debugged = rank == spec_.debugged_rank;

    const RankAssignment assignment{getpid(), identify(*memory_.file), identify(directory_.file()), rank, local_rank};
    prepared.environment.set(job_variable, assignment.spelling());
    set_ranks(prepared.environment, rank, local_rank);
    const std::vector<int> cpus = assign_cpus(local_rank);
    const auto in_child = [&] {
        for (const InheritedFile file : {assignment.memory, assignment.directory}) fcntl(file.number, F_SETFD, 0);
        if (prepared.directory && fchdir(*prepared.directory) != 0) _exit(status_not_executable);
        if (cpus.size() < cpus_.size()) run_on(cpus);
        // Ctrl-C is for gdb, but the terminal sends it to all.
        if (spec_.debugged_rank >= 0 && rank != spec_.debugged_rank) static_cast<void>(std::signal(SIGINT, SIG_IGN));
    };
    const Words& command = spec_.programs[program].command;
    if (const auto excess =
            !std::exchange(prepared.size_checked, true) ? excess_in(command, prepared.environment) : std::nullopt)
        throw cannot_run(spec_.programs[program], spec_, status_not_executable, *excess);
    if (rank != spec_.debugged_rank)
        return start_child({prepared.file, command, prepared.environment, streams, in_child});
    Words debugger{"gdb", "-quiet", "-return-child-result", "--args", prepared.file};
    debugger.insert(debugger.end(), command.begin() + 1, command.end());
    return start_child({debugger.front(), debugger, prepared.environment, streams, in_child});
}

}  // namespace chorus::launcher
