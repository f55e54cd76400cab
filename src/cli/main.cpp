// The `chorus` command.
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "os/descriptor.hpp"
#include "process/log.hpp"

namespace chorus::cli {
namespace {

constexpr std::string_view usage = R"(Usage: chorus info [PARAMETER... | --markdown]
       chorus status [PID...]
       chorus checkpoint [--stop] PID DIR
       chorus restart DIR [MPIEXEC_OPTION...]
       chorus tune [OPTION...] [-- MPIEXEC_OPTION...]
       chorus env [PROGRAM]
       chorus --version

info lists the build, each parameter with its value and origin, and each collective's algorithms.
  PARAMETER...           explain only these
  --markdown             print the manual's page of parameters

env prints, for a shell to eval, the settings with which mpiexec makes programs built for MPICH or Open MPI run on
Chorus. Use it under srun, or with no launcher.
  PROGRAM                only what this program needs

status shows what each rank is doing, in all your jobs whose mpiexec runs on this machine.
  PID...                 only the jobs of these mpiexecs

checkpoint saves the running job of an mpiexec in DIR, in the place of any earlier checkpoint. It needs CRIU and root.
  --stop                 and ends the job

restart continues the job that is saved in DIR, in the foreground.
  MPIEXEC_OPTION...      such as: --hostfile hosts

tune times the collectives' algorithms, and writes a rules file for CHORUS_COLL_RULES.
  -n, --ranks N,...      communicator sizes (default: 2, 4, 8, ... up to this machine's CPUs)
  --operations NAME,...  such as bcast,allreduce (default: all that have several algorithms)
  --largest SIZE         the most that a rank sends or receives in one call (default: 8MiB)
  --time DURATION        about how long to spend on each communicator size (default: 20s)
  -o, --output FILE      default: chorus-rules.json; an earlier one is kept as FILE.bak
  --table                print the times too
  -- MPIEXEC_OPTION...   passed on, such as: -- --hostfile hosts
)";

bool asks_for_help(std::string_view word) { return word == "--help" || word == "-h" || word == "help"; }

void run(Words words) {
    if (words.empty() || std::any_of(words.begin(), std::ranges::find(words, "--"), asks_for_help)) return print(usage);
    const std::string_view command = words.front();
    if (command == "--version") return print("Chorus " CHORUS_VERSION "\n");
    if (command == "checkpoint") return checkpoint(words.subspan(1));
    if (command == "restart") return restart(words.subspan(1));
    if (command == "env") return env(words.subspan(1));
    if (command == "info") return info(words.subspan(1));
    if (command == "status") return status(words.subspan(1));
    if (command == "tune") return tune(words.subspan(1));
    if (command == "measure") return measure(words.subspan(1));
    fail(Err::arg, "{} is not a command; did you mean {}?", command,
         nearest(command, split("checkpoint,env,info,restart,status,tune,--help,--version", ',')));
}

}  // namespace

void print(std::string_view output) {
    if (!write_all(STDOUT_FILENO, output)) fail_system("write to standard output");
}

}  // namespace chorus::cli

int main(int argc, char** argv) {
    try {
        chorus::cli::run(std::vector<std::string_view>(argv + 1, argv + argc));
        return 0;
    } catch (const std::exception& problem) {
        chorus::print_line(problem.what());
        return 1;
    }
}
