// mpiexec's command line.
#pragma once

#include "launcher/common/console.hpp"
#include "launcher/common/messages.hpp"
#include "launcher/options/host_list.hpp"
#include "process/open_mpi_parameters.hpp"

namespace chorus::launcher {

/// What stands between two colons.
struct Section {
    Program program;
    std::optional<int> ranks;
    std::string soft;
    HostList hosts;
};

/// How ranks go to hosts.
enum class Spread : std::uint8_t {
    fill,  ///< One host after the other.
    node,  ///< A rank to each in turn.
    span,  ///< To each in turn, a rank for each of its sockets, or whatever else they are mapped by.
};

struct Mapping {
    int ranks_per_host = 0;
    Spread spread = Spread::fill;     ///< This decides how many each host gets,
    std::optional<Spread> numbering;  ///< and, unless this is given, which.
    bool sequential = false;          ///< Each mention of a host is one slot.
    bool may_oversubscribe = true;
    bool avoids_own_host = false;
    bool prefers_own_host = false;
    Words host_of_rank;  ///< From a rank file, in place of all that. "+n2" is the third of the hosts.

    bool show_slots = false;
    bool show_ranks = false;
    bool show_only = false;
};

/// When mpiexec takes checkpoints by itself.
struct CheckpointOptions {
    std::string folder;  ///< Absolute.
    Nanoseconds interval = 0;
    int signal = 0;
};

struct Restart {
    std::string folder;  ///< Absolute. The rest comes from there.
    std::string checkpoint;
    std::uint32_t questions = 0;
};

struct Options {
    std::vector<Section> sections;
    Words environment;  ///< For all programs.
    std::vector<Setting> settings;
    Words remarks;

    HostList hosts;  ///< For the programs that name none.
    Mapping mapping;
    std::string launcher;
    std::string ssh;            ///< What to run where the launcher is ssh or rsh, if not that.
    std::string ssh_arguments;  ///< For any launcher that is used like ssh.
    Binding binding;

    OutputStyle output;
    bool merge_errors = false;
    bool list_exit_codes = false;
    Rank input_rank = 0;
    Rank debugged_rank = -1;
    Nanoseconds timeout = 0;
    bool deaths_fail_job = false;  ///< As in Verdict.
    bool check = false;
    Words suppressions;  ///< Their files.
    bool gen_suppressions = false;
    std::string profile;  ///< The files to write, if any.
    std::string trace;
    CheckpointOptions checkpoints;
    Restart restart;
    pid_t spawned_by = 0;
    std::string answer;  ///< To print instead of running anything.
};

/// Also reads the variables that stand for flags.
Options parse_options(const Words& arguments);

}  // namespace chorus::launcher
