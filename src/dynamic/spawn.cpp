#include "dynamic/spawn.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "base/soft_set.hpp"
#include "coll/operations.hpp"
#include "coll/select/selection.hpp"
#include "dynamic/port.hpp"
#include "dynamic/spawned_job.hpp"
#include "dynamic/state.hpp"
#include "os/system.hpp"
#include "process/log.hpp"
#include "process/parameters.hpp"
#include "runtime/slot_variables.hpp"

namespace chorus {
namespace {

/// Holds the name of the parents' port, which would be there for all to see on a command line.
constexpr const char* parent_variable = "CHORUS_JOB_PARENT";

/// Gets the value of the key "mpi_initial_errhandler". It is not passed down otherwise.
constexpr const char* handler_variable = "CHORUS_INITIAL_ERRHANDLER";

void check_error_handler(std::string_view name) {
    if (std::ranges::count(split(parameter("initial_errhandler").options, ','), lower_case(name)) > 0) return;
    fail(Err::info_value, "info has mpi_initial_errhandler '{}', which is not a predefined error handler", name);
}

bool names_hosts(const Command& command) { return command.hints.get("host") || command.hints.get("hostfile"); }

bool is_program(const std::string& file) {
    struct stat status{};
    return stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(file.c_str(), X_OK) == 0;
}

/// Looks in the folders of the key "path", in the new job's working folder, in ours, and along PATH.
std::string find_program(const Command& command) {
    std::vector<std::string_view> folders = split(command.hints.get("path").value_or(""), ':');
    folders.insert(folders.end(), {command.hints.get("wdir").value_or(""), "."});
    if (command.program.find('/') == std::string::npos)
        std::ranges::copy(split(value_of_variable("PATH"), ':'), std::back_inserter(folders));
    for (const std::string_view folder : folders) {
        const std::string file =
            command.program.starts_with('/') ? command.program : text("{}/{}", folder, command.program);
        if (folder.empty() || !is_program(file)) continue;
        const std::string here = current_directory();
        return file.starts_with('/') || here.empty() ? file : text("{}/{}", here, file);
    }
    if (names_hosts(command)) return command.program;  // It may be only there.
    fail(Err::spawn, "command is '{}', but no such program can be found and run", command.program);
}

/// Adds the part of mpiexec's command line that is for `command`.
void describe(const Command& command, int ranks, std::vector<std::string>& words) {
    const Hints& hints = command.hints;
    if (!words.empty()) words.emplace_back(":");
    words.insert(words.end(), {"-n", std::to_string(ranks)});
    for (const char* key : {"wdir", "path", "arch", "host", "hostfile", "launcher", "mpi_memory_alloc_kinds"}) {
        if (const auto value = hints.get(key)) words.insert(words.end(), {text("-{}", key), std::string(*value)});
    }
    for (const std::string_view setting : split(hints.get("env").value_or(""), '\n')) {
        if (setting.find('=') != std::string_view::npos) words.insert(words.end(), {"-env", std::string(setting)});
    }
    if (const auto handler = hints.get("mpi_initial_errhandler")) {
        check_error_handler(*handler);
        words.insert(words.end(), {"-env", handler_variable, std::string(*handler)});
    }
    words.insert(words.end(), {"--", find_program(command)});
    for (const std::string& argument : command.arguments) {
        words.push_back(argument == ":" || argument.starts_with('\\') ? '\\' + argument : argument);
    }
}

std::vector<std::string> environment_with(const Port& port) {
    std::vector<std::string> settings{text("{}={}", parent_variable, port.name())};
    for (const std::string_view whole : own_environment()) {
        if (!whole.starts_with(parent_variable) && !whole.starts_with(handler_variable)) settings.emplace_back(whole);
    }
    return settings;
}

}  // namespace

int ranks_for(const Command& command) {
    const std::optional<std::string_view> soft = command.hints.get("soft");
    if (!soft) return command.most_ranks;
    return largest_in_set(*soft, command.most_ranks).value_or(-1);
}

Bridge spawn(std::span<const Command> commands) {
    std::vector<std::string> words;
    for (const Command& command : commands) {
        const int ranks = ranks_for(command);
        if (ranks < 0)
            fail(Err::spawn, "info has soft '{}', which allows no number of processes up to {}",
                 *command.hints.get("soft"), command.most_ranks);
        if (ranks > 0) describe(command, ranks, words);
    }
    if (words.empty()) fail(Err::spawn, "the job would have no processes");

    // Without hosts of its own, the new job gets the free slots of this one.
    const bool may_leave =
        std::ranges::any_of(commands, names_hosts) || !value_of_variable(free_slots_variable).empty();
    Port port(may_leave ? Reach::any_machine : Reach::this_machine);
    const std::shared_ptr<SpawnedJob> spawned = SpawnedJob::start(std::move(words), environment_with(port));
    const std::optional<Bridge> bridge = port.answer(spawned->end_signal());
    if (!bridge) fail(Err::spawn, "the job of '{}' {} before it called MPI_Init", commands[0].program, spawned->fate());
    spawned->mark_connected(process.worker->peers.identity_of(bridge->other_leader).job);
    return *bridge;
}

void meet_parents(Comm& world) try {
    const std::string port_name = take_variable(parent_variable);
    // A program that a spawned rank runs may still see the variable, in a copy of the environment, but has no launcher.
    if (port_name.empty() || !process.job->launcher) return;
    // The spawner is to hear from us only once every rank has got this far.
    run_blocking(world, coll::barrier, {});
    const Ref<Comm> parent =
        create_intercomm(world, 0, Meeting::sought, [&] { return call_port(PortName::parse(port_name), 0, world); });
    parent->name = "MPI_COMM_PARENT";
    process.dynamic->parent_number = parent->open_handle();
    process.dynamic->parent_context = parent->context(Channel::point_to_point);
} catch (const Error& error) {
    if (!process.job->fault_tolerant) throw;
    // The ranks only die, because a job that fails would end the parents that have survived.
    abort_job(1, text("{}cannot meet the job that has spawned it: {}", speaker(), error.what()),
              RankState::Phase::cut_off);
}

Comm* parent_comm() {
    Comm* comm = Object::find<Comm>(process.dynamic->parent_number);
    return comm != nullptr && comm->context(Channel::point_to_point) == process.dynamic->parent_context ? comm
                                                                                                        : nullptr;
}

}  // namespace chorus
