// Creating and connecting processes. Most arguments count only at the root, so they are checked where it makes its
// bridge.
#include "api/entry.hpp"
#include "base/raw_bytes.hpp"
#include "construct/communicators.hpp"
#include "dynamic/connection.hpp"
#include "dynamic/names.hpp"
#include "dynamic/port.hpp"
#include "dynamic/spawn.hpp"
#include "startup/lifecycle.hpp"

namespace chorus::api {
namespace {

static_assert(PortName::longest < MPI_MAX_PORT_NAME);

std::string_view string_in(Named<const char*> argument) { return String::in(argument.value, argument.name); }
const Hints& hints_in(Named<MPI_Info> argument) { return OptionalInfo::in(argument.value, argument.name); }

void open_port(const Hints& /*hints*/, String::Out port_name) {
    port_name.write("", 1);  // A null pointer must not leave a port open.
    port_name.write(chorus::open_port(), MPI_MAX_PORT_NAME);
}

void close_port(std::string_view port_name) { chorus::close_port(port_name); }

void publish_name(std::string_view service, const Hints& /*hints*/, std::string_view port_name) {
    chorus::publish_name(service, port_name);
}

void unpublish_name(std::string_view service, const Hints& /*hints*/, std::string_view port_name) {
    chorus::unpublish_name(service, port_name);
}

void lookup_name(std::string_view service, const Hints& /*hints*/, String::Out port_name) {
    port_name.write(look_up_name(service), MPI_MAX_PORT_NAME);
}

Rank checked_root(Named<Rank> root, const Comm& comm) {
    require_intra(comm, "comm");
    return partner(root, comm, Err::root);
}

void comm_accept(Named<const char*> port_name, Named<MPI_Info> info, Named<Rank> root, Comm& comm,
                 HandleOut<Comm> result) {
    result.set(meet_group(comm, checked_root(root, comm), [&] {
        hints_in(info);
        return accept_at(string_in(port_name), comm);
    }));
}

void comm_connect(Named<const char*> port_name, Named<MPI_Info> info, Named<Rank> root, Comm& comm,
                  HandleOut<Comm> result) {
    result.set(meet_group(comm, checked_root(root, comm),
                          [&] { return connect_to(string_in(port_name), hints_in(info), comm); }));
}

void comm_join(int socket, HandleOut<Comm> result) {
    const Ref<Comm> alone = make<Comm>(draw_random<std::uint64_t>(), job_ranks(worker(), worker().job.rank, 1));
    if (const Comm* self = predefined_comm(comm_self)) alone->error_handler = self->error_handler;
    result.set(meet_group(*alone, 0, [&] { return join_over(socket); }));
}

void comm_disconnect(HandleInOut<Comm> comm) {
    prepare_to_free(*comm);
    const Ref<Comm> kept = *comm;
    const ErrorCode error = attempt([&] { quiesce(*kept); });
    if (error != 0 && kept->failure == 0) throw error_with(error);
    drop_unused_connections(kept.get());
    comm.close();
    if (error != 0) throw error_with(error);
}

void comm_get_parent(HandleOut<Comm> parent) {
    // Every call gives the same handle, so freeing it once frees it for all.
    const Comm* comm = parent_comm();
    if (comm != nullptr) {
        parent.set_predefined(comm->number());
    } else {
        parent.set({});
    }
}

Command command_from(const char* program, char** arguments, int most_ranks, MPI_Info info,
                     const std::array<const char*, 3>& names) {
    Command command{.program = std::string(String::in(program, names[0])),
                    .most_ranks = not_negative(most_ranks, names[1], Err::arg),
                    .hints = OptionalInfo::in(info, names[2])};
    while (arguments != MPI_ARGV_NULL && *arguments != nullptr) command.arguments.emplace_back(*arguments++);
    return command;
}

/// Every rank gets a code for each process that was asked for, although only the root knows how many those are.
void spawn_commands(Comm& comm, Rank root, HandleOut<Comm> result, int* codes,
                    const std::function<std::vector<Command>()>& read_commands) {
    struct Tally {
        int asked;
        int started;
    };
    std::string tallies;  // One for each command.
    const auto report = [&](bool succeeded) {
        broadcast(comm, tallies, root);
        for (std::size_t at = 0; at < tallies.size() && codes != MPI_ERRCODES_IGNORE; at += sizeof(Tally)) {
            const auto [asked, started] = load<Tally>(&tallies[at]);
            for (int i = 0; i < asked; ++i) *codes++ = succeeded && i < started ? MPI_SUCCESS : MPI_ERR_SPAWN;
        }
    };
    try {
        result.set(meet_group(comm, root, [&] {
            const std::vector<Command> commands = read_commands();
            for (const Command& command : commands) tallies += raw_bytes(Tally{command.most_ranks, ranks_for(command)});
            return spawn(commands);
        }));
    } catch (const Error&) {
        report(false);
        throw;
    }
    report(true);
}

void comm_spawn(Named<const char*> command, char** argv, int maxprocs, Named<MPI_Info> info, Named<Rank> root,
                Comm& comm, HandleOut<Comm> result, ArrayArgument<int> codes) {
    spawn_commands(comm, checked_root(root, comm), result, codes.pointer, [&] {
        return std::vector{
            command_from(command.value, argv, maxprocs, info.value, {command.name, "maxprocs", info.name})};
    });
}

void comm_spawn_multiple(int count, Named<char**> programs, char*** argvs, ArrayArgument<const int> maxprocs,
                         ArrayArgument<const MPI_Info> infos, Named<Rank> root, Comm& comm, HandleOut<Comm> result,
                         ArrayArgument<int> codes) {
    spawn_commands(comm, checked_root(root, comm), result, codes.pointer, [&] {
        if (count < 1) fail(Err::arg, "count is {}, but must be at least 1", count);
        required(programs.value, programs.name);
        std::vector<Command> commands;
        commands.reserve(count);
        for (int i = 0; i < count; ++i) {
            commands.push_back(
                command_from(programs.value[i], argvs != MPI_ARGVS_NULL ? argvs[i] : MPI_ARGV_NULL,
                             maxprocs.first(count)[i], infos.first(count)[i],
                             {"one of array_of_commands", "one of array_of_maxprocs", "one of array_of_info"}));
        }
        return commands;
    });
}

}  // namespace
}  // namespace chorus::api

#include "generated/dynamic.inc"
