// mpiexec. It reads the command line (options/) and any allocation (batch/), and maps ranks to hosts (placement/). The
// front end (front_end/) then gives orders to a tree of hosts (tree/), and on each a LocalHost (host/) carries them
// out: inside mpiexec for this machine, and inside an agent (agent/) for any other. processes/ starts and ends
// children, drop_in/ deals with programs built for another MPI, debugger/ lets parallel debuggers attach,
// checkpoint/ saves and restores a job, and common/ has what all of these share with the tools' reports in
// tools/*/report/.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "launcher/agent/agent.hpp"
#include "launcher/checkpoint/saved_job.hpp"
#include "launcher/front_end/front_end.hpp"
#include "launcher/processes/keeper.hpp"
#include "launcher/tree/logins.hpp"

namespace chorus::launcher {
namespace {

/// Otherwise a file that we open could take the number of a closed stream.
void open_standard_streams() {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) fail_system("open /dev/null");
    }
}

int launch(const Words& arguments) {
    open_standard_streams();
    if (!arguments.empty() && arguments.front() == agent_flag) run_agent(std::span(arguments).subspan(1));
    Options options = parse_options(arguments);
    if (!options.answer.empty()) return write_all(STDOUT_FILENO, options.answer) ? 0 : 1;
    const bool restarts = !options.restart.folder.empty();
    if (!restarts) apply_parameters(options);
    std::optional<Spawner> spawner;
    if (options.spawned_by != 0) {
        // Whatever the parent has open, such as a pipe, would else stay open as long as this job runs.
        for (const OpenFile& file : open_files_of(getpid())) {
            if (file.number > STDERR_FILENO) close(file.number);
        }
        spawner.emplace(options.spawned_by);
    }
    JobMap map = restarts ? map_restarted_job(options, arguments) : map_job(options);
    if (options.mapping.show_only) {
        const auto show = [](const std::string& line) { return write_all(STDOUT_FILENO, line + "\n"); };
        return std::ranges::all_of(options.remarks, show) && std::ranges::all_of(map.remarks, show) ? 0 : 1;
    }
    ProcessTable processes(map);
    run_kept([&] { return run_job(options, map, spawner, processes); }, [&] { processes.show(); });
}

}  // namespace
}  // namespace chorus::launcher

int main(int argc, char** argv) {
    try {
        return chorus::launcher::launch({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        chorus::write_all(STDERR_FILENO, chorus::text("mpiexec: {}\n", chorus::abridged(error.what())));
        return 1;
    }
}
