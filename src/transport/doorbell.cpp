#include "transport/doorbell.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

namespace chorus {

void Doorbell::sleep(Armed armed, Nanoseconds limit) {
    const timespec timeout{.tv_sec = limit / second, .tv_nsec = limit % second};
    syscall(SYS_futex, &word_, FUTEX_WAIT, armed, limit > 0 ? &timeout : nullptr);
}

void Doorbell::wake(std::uint32_t seen) {
    // If the word has changed, either another waker is at work or the sleeper is up and will look before it sleeps.
    if (word_.compare_exchange_strong(seen, seen + 1)) syscall(SYS_futex, &word_, FUTEX_WAKE, INT_MAX);
}

}  // namespace chorus
