// Joins another launcher's job without MPI, and prints its place. Its argument adds to that:
//   load           prints whether its node is oversubscribed
//   goodbye        checks every address, after all its node's ranks have told the launcher that they are done
//   without-first  checks every address, while its node's first rank does nothing
#include <unistd.h>

#include <cstdio>

#include "base/text.hpp"
#include "runtime/foreign/foreign_launcher.hpp"

using namespace chorus;

namespace {

/// Of many lengths, some more than a launcher takes at once.
std::string made_up_address(Rank rank) {
    std::string address(1 + rank * 333 % 1024, '\0');
    for (std::size_t i = 0; i < address.size(); ++i) address[i] = static_cast<char>(i % 7 == 0 ? rank : i);
    return address;
}

bool knows_every_address(const Job& job) {
    for (Rank rank = 0; rank < job.size; ++rank) {
        if (job.launcher->address_of(rank) != made_up_address(rank)) return false;
    }
    return true;
}

}  // namespace

int main(int argc, char** argv) {
    const std::string task = argc > 1 ? argv[1] : "";
    std::unique_ptr<ProcessManager> manager = connect_to_foreign_launcher();
    if (!manager) return 2;
    meet_other_ranks(*manager);
    const Job job = join_foreign_launcher(std::move(manager));
    JobPage& page = *job.memory.page;
    const Rank first = job.nodes.empty() ? 0 : job.nodes[job.rank];
    const auto meet = [&] {
        job.state->phase = RankState::Phase::finished;
        for (int other = 0; other < page.size; ++other) {
            while (page.state(other).phase != RankState::Phase::finished) usleep(1000);
        }
    };

    job.launcher->publish(made_up_address(job.rank));
    if (task == "without-first") {
        if (job.rank != first && !knows_every_address(job)) return 3;
        meet();
    }
    job.launcher->leave();
    if (task == "goodbye") {
        meet();
        if (!knows_every_address(job)) return 4;
    }
    std::fputs(text("rank {} of program {} with {}{}\n", job.rank, job.app_number, first,
                    task == "load" && job.oversubscribed ? ", oversubscribed" : "")
                   .c_str(),
               stdout);
}
