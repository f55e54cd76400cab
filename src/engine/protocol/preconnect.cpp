#include "engine/protocol/preconnect.hpp"

#include <limits>

#include "engine/progress/wait.hpp"

namespace chorus {

/// With one message outstanding each way, and each received before the next is sent, no rank is flooded with calls.
void preconnect(Worker& worker) {
    // No program can send with this tag, and each of these messages is taken before its receiver's program goes on.
    constexpr int tag = std::numeric_limits<int>::min();
    const Job& job = worker.job;
    const char sent = 0;
    char received = 0;
    for (int distance = 1; distance <= job.size / 2; ++distance) {
        Receive receive(worker, {job.id, (job.rank - distance + job.size) % job.size, tag}, bytes_of(received));
        Send send(worker.endpoints[(job.rank + distance) % job.size], {job.id, job.rank, tag}, bytes_of(sent), true);
        receive.start();
        send.start();
        wait_until(worker, [&] { return receive.done() && send.done(); });
    }
}

}  // namespace chorus
