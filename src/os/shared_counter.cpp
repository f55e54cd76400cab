#include "os/shared_counter.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

namespace chorus {

int SharedCounter::add(int step) {
    const int sum = value += step;
    syscall(SYS_futex, &value, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
    return sum;
}

void SharedCounter::await(int least) const {
    for (int seen = value; seen < least; seen = value)
        syscall(SYS_futex, &value, FUTEX_WAIT, seen, nullptr, nullptr, 0);
}

}  // namespace chorus
