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

struct Options {
    std::vector<Section> sections;
    Words environment;  ///< For all programs.
    std::vector<Setting> settings;
    Words remarks;

    HostList hosts;  ///< For the programs that name none.
    int ranks_per_host = 0;
    bool round_robin = false;
    std::string launcher;
    Binding binding;

    Tags tags = Tags::none;
    Rank input_rank = 0;
    Rank debugged_rank = -1;
    Nanoseconds timeout = 0;
    bool check = false;
    Words suppressions;  ///< Their files.
    bool gen_suppressions = false;
    std::string profile;  ///< The files to write, if any.
    std::string trace;
    pid_t spawned_by = 0;
    std::string answer;  ///< To print instead of running anything.
};

Options parse_options(const Words& arguments);

}  // namespace chorus::launcher
