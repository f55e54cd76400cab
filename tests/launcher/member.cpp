// Joins the job without MPI, exchanges addresses, and prints what it has learnt as a line of JSON.
#include <cstdio>

#include "base/text.hpp"
#include "runtime/own_launcher.hpp"

using namespace chorus;

namespace {

/// Of many lengths, and with every byte that could upset a link.
std::string address_of(Rank rank) {
    std::string address(1 + rank * 333 % 1024, '\0');
    for (std::size_t i = 0; i < address.size(); ++i) address[i] = static_cast<char>(i + rank);
    return address;
}

}  // namespace

int main() {
    const std::optional<Job> job = join_own_launcher();
    if (!job) return 2;
    job->launcher->publish(address_of(job->rank));
    job->launcher->await_all();
    for (Rank rank = 0; rank < job->size; ++rank) {
        if (job->launcher->address_of(rank) != address_of(rank)) return 4;
    }
    std::string nodes;
    for (const Rank node : job->nodes) nodes += text("{}{}", nodes.empty() ? "" : ",", node);
    JobPage& page = *job->memory.page;
    std::puts(text(R"({{"rank":{},"id":{},"secret":[{},{}],"nodes":[{}],"here":{},"oversubscribed":{}}})", job->rank,
                   job->id, job->secret[0], job->secret[1], nodes, page.size, job->oversubscribed)
                  .c_str());
    job->state->phase = RankState::Phase::finished;
}
