// Cross-memory attach (CMA): copying between two processes of one machine in a single step, by the kernel.
#pragma once

#include <atomic>
#include <optional>

#include "platform/platform.hpp"
#include "transport/link.hpp"

namespace chorus {

class Cma final : public DirectAccess {
public:
    /// What a process shows its peers, in shared memory.
    struct Notice {
        pid_t pid;
        Aint cookie_address;
        std::atomic<std::uint64_t> cookie;  ///< Zero if the process takes no part.
        std::atomic<bool> in_progress;
        std::atomic<bool> idle;
        std::atomic<std::uint32_t> revocations;
        std::atomic<std::uint32_t> streams_ended;
    };

    /// Fills in this process's notice. `cookie` is not zero, and stays where it is in private memory.
    static void publish(Platform& platform, Notice& own, const std::uint64_t& cookie);

    Cma(Platform& platform, Notice& own, Notice& peer) : platform_(platform), own_(own), peer_(peer) {}

    /// Tries it, the first time. The peer has sent us a frame, so it has published whatever it will.
    bool works();

    bool read(Buffer local, Aint remote) override;
    bool write(Buffer local, Aint remote) override;
    [[nodiscard]] bool peer_in_progress() const override { return peer_.in_progress.load(std::memory_order_relaxed); }
    bool claim_idle_peer() override { return peer_.idle.load(std::memory_order_relaxed) && peer_.idle.exchange(false); }
    [[nodiscard]] std::uint32_t peer_revocations() const override { return peer_.revocations.load(); }
    [[nodiscard]] std::uint32_t peer_streams_ended() const override { return peer_.streams_ended.load(); }

private:
    Platform& platform_;
    Notice& own_;
    Notice& peer_;
    std::optional<bool> works_;
};

}  // namespace chorus
