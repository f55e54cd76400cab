// Joins the job without MPI, exchanges cards, and prints what it has learnt as a line of JSON.
#include <unistd.h>

#include <cstdio>

#include "base/text.hpp"
#include "boot/own_launcher.hpp"

using namespace chorus;

namespace {

/// Of many lengths, and with every byte that could upset a link.
std::string card_of(Rank rank) {
    std::string card(rank * 333 % 1024, '\0');
    for (std::size_t i = 0; i < card.size(); ++i) card[i] = static_cast<char>(i + rank);
    return card;
}

}  // namespace

int main() {
    const std::optional<Job> job = join_own_launcher();
    if (!job) return 2;
    const std::vector<std::string> cards = job->launcher->exchange(card_of(job->rank));
    if (std::ssize(cards) != job->size) return 3;
    for (Rank rank = 0; rank < job->size; ++rank) {
        if (cards[rank] != card_of(rank)) return 4;
    }
    std::string machines;
    for (const std::uint64_t machine : job->machines) machines += text("{}{}", machines.empty() ? "" : ",", machine);
    JobPage& page = *job->memory.page;
    std::puts(text(R"({{"rank":{},"id":{},"secret":[{},{}],"machines":[{}],"here":{},"crowded":{}}})", job->rank,
                   job->id, job->secret[0], job->secret[1], machines, page.size, job->crowded)
                  .c_str());
    for (int place = 0; place < page.size; ++place) {
        if (page.report(place).pid == getpid()) page.report(place).phase = RankReport::Phase::finished;
    }
}
