// mpiexec. The front end (front_end.hpp) plans the job and gives orders to each host; a LocalHost carries them out,
// inside mpiexec for this machine and inside an agent, at the far end of a Link, for any other.
#include <fcntl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "launcher/agent.hpp"
#include "launcher/front_end.hpp"
#include "launcher/keeper.hpp"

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
    if (arguments == Words{agent_flag}) run_agent();
    const Options options = parse_options(arguments);
    if (!options.answer.empty()) return write_all(STDOUT_FILENO, options.answer) ? 0 : 1;
    apply_parameters(options);
    std::optional<Spawner> spawner;
    if (options.spawned_by != 0) spawner.emplace(options.spawned_by);
    Layout layout = lay_out(options);
    run_kept([&] { return run_job(options, std::move(layout), spawner); });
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
