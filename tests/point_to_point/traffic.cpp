// Seeded random traffic between all ranks, with wildcards, checked for MPI's ordering rule and byte for byte.
#include <algorithm>
#include <list>
#include <random>

#include "payload.hpp"

using namespace test;

namespace {

constexpr int messages_per_rank = 150;
constexpr int largest = 100'000;

struct Letter {
    int source;
    int destination;
    int tag;
    int bytes;
    int seed;
};

/// Every rank works out what all of them send, in order.
std::list<Letter> letters_of(int round) {
    std::minstd_rand random(round + 1);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    std::list<Letter> letters;
    for (int i = 0; i < messages_per_rank * size; ++i) {
        constexpr int scales[] = {2, 64, 64, 2000, 20'000, largest};
        letters.push_back({i % size, below(size), below(4), below(scales[below(6)]), below(1 << 30)});
    }
    return letters;
}

class Round {
public:
    explicit Round(int number) : random_(number * size + rank + 1) {
        for (const Letter& letter : letters_of(number)) {
            if (letter.source == rank) unsent_.push_back(letter);
            if (letter.destination == rank) awaited_.push_back(letter);
        }
    }

    void run() {
        while (!unsent_.empty() || !awaited_.empty()) {
            if (!unsent_.empty() && chance(2)) send();
            // A rank blocks only once it has sent everything, so none waits for another that waits.
            if (!awaited_.empty() && chance(3)) receive(unsent_.empty());
        }
        MPI_Waitall(static_cast<int>(sends_.size()), sends_.data(), MPI_STATUSES_IGNORE);
    }

private:
    bool chance(int one_in) { return random_() % one_in == 0; }
    Layout layout() { return chance(3) ? Layout::gapped : Layout::contiguous; }

    void send() {
        const Letter letter = unsent_.front();
        unsent_.pop_front();
        Payload& out = payloads_.emplace_back(letter.bytes, layout()).fill(letter.seed);
        (chance(4) ? MPI_Issend : MPI_Isend)(BUFFER(out), letter.destination, letter.tag, MPI_COMM_WORLD,
                                             &sends_.emplace_back());
    }

    void receive(bool may_block) {
        const Letter& model = *std::next(awaited_.begin(), static_cast<int>(random_() % awaited_.size()));
        const int source = chance(3) ? MPI_ANY_SOURCE : model.source;
        const int tag = chance(3) ? MPI_ANY_TAG : model.tag;
        Payload in(largest, layout());
        MPI_Request request;
        MPI_Status status;
        MPI_Irecv(BUFFER(in), source, tag, MPI_COMM_WORLD, &request);
        int done = 0;
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
        if (!may_block) MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        CHECK(done == 0 || !cancelled(status));
        if (cancelled(status)) return;

        CHECK(source == MPI_ANY_SOURCE || source == status.MPI_SOURCE);
        const auto oldest = std::ranges::find_if(awaited_, [&](const Letter& letter) {
            return letter.source == status.MPI_SOURCE && (tag == MPI_ANY_TAG || tag == letter.tag);
        });
        CHECK(oldest != awaited_.end() && describes(status, oldest->source, oldest->tag, oldest->bytes));
        CHECK(in.holds(oldest->seed, oldest->bytes));
        awaited_.erase(oldest);
    }

    std::minstd_rand random_;
    std::list<Letter> unsent_;
    std::list<Letter> awaited_;
    std::list<Payload> payloads_;
    std::vector<MPI_Request> sends_;
};

}  // namespace

CASE(random_traffic) {
    for (int round = 0; round < 6; ++round) {
        context = "round " + show(round);
        Round(round).run();
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

CASE(receives_match_in_the_order_posted) {
    constexpr int count = 400;
    std::vector<int> numbers(count, -1);
    std::vector<MPI_Request> requests(count);
    for (int i = 0; i < count; ++i) {
        MPI_Irecv(&numbers[i], 1, MPI_INT, i % 3 == 0 ? MPI_ANY_SOURCE : left(), i % 5 < 2 ? MPI_ANY_TAG : 1,
                  MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = 0; i < count; ++i) MPI_Send(&i, 1, MPI_INT, right(), 1, MPI_COMM_WORLD);
    MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; ++i) CHECK_EQ(numbers[i], i);
}
