// The platform of a real rank: a Linux process.
#pragma once

#include "platform/linux/rebinder.hpp"
#include "platform/platform.hpp"
#include "runtime/job.hpp"

namespace chorus {

class LinuxPlatform final : public Platform {
public:
    explicit LinuxPlatform(Job& job) : job_(job), rebinder_(job) {}

    Nanoseconds now() override { return chorus::now(); }
    void yield() override;
    void sleep(Doorbell& bell, std::uint32_t armed, Nanoseconds limit) override;
    void wake(Doorbell& bell) override;
    std::unique_ptr<Thread> start_thread(const char* name, std::function<void()> work) override;

    std::byte* map_node_memory(Count offset, Count size) override;
    std::unique_ptr<SharedMemory> create_memory(Count size, bool shared) override;
    std::unique_ptr<Mailbox> open_mailbox(std::string_view name) override;
    pid_t allow_cma() override;
    bool read_from(pid_t owner, Aint remote, std::byte* local, Count size) override;
    bool write_to(pid_t owner, Aint remote, const std::byte* local, Count size) override;

    std::unique_ptr<Network> make_network(NetworkUser& user, ShmTransport& shm) override;
    std::unique_ptr<Link> adapt(std::unique_ptr<Link> link, int peer) override;
    [[noreturn]] void end_job(std::string_view why, bool cut_off) override;

    std::uint64_t machine() override;
    Cpus own_cpus() override;
    void review_placement(Nanoseconds time, Count waits, Count yields) override {
        rebinder_.review(time, waits, yields);
    }
    std::uint64_t random() override;

private:
    Job& job_;
    Rebinder rebinder_;
    std::atomic<int> own_thread_ = 0;  ///< The id of the thread that start_thread() has started last, while it runs.
};

}  // namespace chorus
