#include "dynamic/descriptor_wait.hpp"

#include <fcntl.h>

#include <list>

#include "engine/progress/wait.hpp"

namespace chorus {

bool wait_for_descriptors(std::span<pollfd> descriptors, Nanoseconds deadline, const Health* group) {
    const ExternalWait outside("waits for something outside the job");
    Worker& worker = *process.worker;
    EventLoop& loop = worker.network().event_loop();
    while (poll(descriptors.data(), descriptors.size(), 0) <= 0) {
        if (deadline != 0 && now() >= deadline) return false;
        if (group != nullptr) group->require_intact();
        bool woken = false;
        std::list<Watch> watches;
        for (const pollfd& wanted : descriptors) {
            if (wanted.fd < 0) continue;
            // A copy, because another thread may be waiting for the same one. The events have epoll's numbers.
            Descriptor copy(fcntl(wanted.fd, F_DUPFD_CLOEXEC, 0));
            if (!copy) fail_system("wait for a socket");
            watches.emplace_back(loop, std::move(copy), wanted.events | EPOLLONESHOT,
                                 [&](std::uint32_t) { return woken = true; });
        }
        Alarm alarm;
        if (deadline != 0) loop.set(alarm, deadline, [&] { woken = true; });
        wait_until(worker, [&] { return woken || (group != nullptr && group->failure != 0); });
    }
    return true;
}

bool wait_for_answer(std::span<pollfd> sockets, Nanoseconds deadline, const Health* group) {
    constexpr Nanoseconds polling_time = 100 * microsecond;
    for (const Nanoseconds until = now() + polling_time; now() < until;) {
        if (test(*process.worker, [&] { return poll(sockets.data(), sockets.size(), 0) > 0; })) return true;
    }
    return wait_for_descriptors(sockets, deadline, group);
}

}  // namespace chorus
