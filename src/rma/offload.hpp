// Accesses that a network card carries out, so that the target's CPU is not involved.
//
// A card's atomic operations are atomic only with each other. So in a window that has `card_atomics`, every update of
// elements that are words goes to a card, whatever its operation, and even if its origin has the memory mapped.
#pragma once

#include "rma/transfer.hpp"

namespace chorus::rma {

inline bool needs_card(const Window& window, const Access& access) {
    return window.card_atomics && access.action == Action::update && access.update.is_on_words();
}

/// Is done once it has taken effect at the target. Aborting one only sets its error.
class Offload final : public Request, CardAccess, public Links<Offload> {
public:
    static Ref<Request> issue_update(Window& window, const Access& access);

    /// For a put or get with a contiguous place. Null if there is no key to it yet.
    static Ref<Request> try_copy(Window& window, const Access& access);

    /// Waits for those that have been issued so far.
    static void complete(Window& window, Rank rank);

    void describe(Needs& needs) const override;

private:
    class Outcome final : public Operation {
        void stop() override {}
    };

    static Ref<Request> issue(Window& window, const Access& access, RemoteMemory key);
    Offload(Window& window, const Access& access, RemoteMemory key);

    void launch() override;
    void performed() override;
    void update_element();
    void send_atomic(Atomic::Op op);
    void finish();
    [[nodiscard]] RemoteMemory key_at(const Buffer& place) const;

    Window& window_;
    Target& target_;
    Access access_;
    const RemoteMemory key_;  ///< To the start of the target's memory.
    std::array<Ref<const Datatype>, 3> types_;
    Outcome outcome_;
    const std::uint64_t serial_;

    // An update takes one element after another, and then starts the next update to its target. That keeps their order.
    std::array<std::byte, 2 * sizeof(Atomic::Word)> short_operand_;
    Count updated_bytes_ = 0;
    Atomic::Word old_{};
    Offload* next_update_ = nullptr;
};

}  // namespace chorus::rma
