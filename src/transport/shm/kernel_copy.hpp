// Copying between two processes of one machine in a single step, with process_vm_readv and process_vm_writev.
#pragma once

#include <atomic>

#include "transport/transport.hpp"

namespace chorus {

class KernelCopy final : public DirectAccess {
public:
    /// What a process shows its peers, in shared memory.
    struct Card {
        pid_t pid;
        Aint cookie_address;
        std::atomic<std::uint64_t> cookie;  ///< Zero if the process takes no part.
        std::atomic<std::uint32_t> ticket_on_offer;
    };

    /// Fills in this process's card, and lets the other processes of `launcher` reach its memory.
    static void publish(Card& own, std::uint64_t cookie, pid_t launcher);

    KernelCopy(Card& own, Card& peer) : own_(own), peer_(peer) {}

    /// Tries it, the first time. The peer has sent us a frame, so it has published whatever it will.
    bool works();

    bool read(Buffer local, Aint remote) override;
    bool write(Buffer local, Aint remote) override;
    std::uint32_t offer() override;
    bool take_back(std::uint32_t ticket) override { return own_.ticket_on_offer.compare_exchange_strong(ticket, 0); }
    bool take(std::uint32_t ticket) override { return peer_.ticket_on_offer.compare_exchange_strong(ticket, 0); }

private:
    Card& own_;
    Card& peer_;
    std::optional<bool> works_;
};

}  // namespace chorus
