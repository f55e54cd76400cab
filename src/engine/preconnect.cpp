#include "engine/preconnect.hpp"

#include "engine/receive.hpp"
#include "engine/send.hpp"
#include "engine/wait.hpp"

namespace chorus {

/// With one message outstanding each way, and each received before the next is sent, no rank is flooded with calls.
void preconnect() {
    // No program can send with this tag, and each of these messages is taken before its receiver's program goes on.
    constexpr int tag = std::numeric_limits<int>::min();
    const Rank rank = job().rank;
    const int size = job().size;
    const char sent = 0;
    char received = 0;
    for (int distance = 1; distance <= size / 2; ++distance) {
        Receive receive({job().id, (rank - distance + size) % size, tag}, bytes_of(received));
        Send send(peer((rank + distance) % size), {job().id, rank, tag}, bytes_of(sent), true);
        receive.start();
        send.start();
        wait_until([&] { return receive.done() && send.done(); });
    }
}

}  // namespace chorus
