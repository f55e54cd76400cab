#include "platform/linux/linux_platform.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/raw_bytes.hpp"
#include "os/background_thread.hpp"
#include "platform/linux/socket_network.hpp"
#include "platform/linux/wake.hpp"

namespace chorus {

namespace {

class LinuxThread final : public Thread {
public:
    LinuxThread(const char* name, std::function<void()> work) : thread_(background_thread(std::move(work))) {
        pthread_setname_np(thread_.native_handle(), name);
    }
    ~LinuxThread() override { thread_.join(); }

private:
    std::thread thread_;
};

}  // namespace

void LinuxPlatform::yield() { sched_yield(); }

void LinuxPlatform::sleep(Doorbell& bell, std::uint32_t armed, Nanoseconds limit) {
    const timespec timeout{.tv_sec = limit / second, .tv_nsec = limit % second};
    syscall(SYS_futex, &bell.word, FUTEX_WAIT, armed, limit > 0 ? &timeout : nullptr);
}

void LinuxPlatform::wake(Doorbell& bell) { wake_sleepers(bell); }

std::unique_ptr<Thread> LinuxPlatform::start_thread(const char* name, std::function<void()> work) {
    return std::make_unique<LinuxThread>(name, [this, work = std::move(work)] {
        own_thread_ = gettid();
        work();
        own_thread_ = 0;
    });
}

std::unique_ptr<Network> LinuxPlatform::make_network(NetworkUser& user, ShmTransport& shm) {
    return std::make_unique<SocketNetwork>(job_, user, shm);
}

std::unique_ptr<Link> LinuxPlatform::adapt(std::unique_ptr<Link> link, int /*peer*/) { return link; }

void LinuxPlatform::end_job(std::string_view why, bool cut_off) {
    const bool called_by_program = gettid() != own_thread_;
    abort_job(1, why, cut_off ? RankState::Phase::cut_off : RankState::Phase::aborted, called_by_program);
}

std::uint64_t LinuxPlatform::machine() { return this_machine(); }

Cpus LinuxPlatform::own_cpus() {
    rebinder_.stop();
    return arrange(allowed_cpus());
}

std::uint64_t LinuxPlatform::random() { return draw_random<std::uint64_t>(); }

}  // namespace chorus
