// A network card that reaches into other processes' memory without their help.
#pragma once

#include "base/list.hpp"
#include "transport/link.hpp"

namespace chorus {

/// An atomic operation on an unsigned word of 4 or 8 bytes. Each fetches the old value.
struct Atomic {
    enum class Op : std::uint8_t { load, swap, add, compare_and_swap };
    using Word = std::array<std::byte, 8>;

    Op op = Op::load;
    alignas(8) Word operand{};
    alignas(8) Word expected{};
};

class CardAccess : public Links<CardAccess> {
public:
    enum class Kind : std::uint8_t { write, read, atomic };

    /// It has taken effect at the peer. This comes from a poll, and may start the access again or destroy it.
    virtual void performed() = 0;

    // The card uses these up as it goes.
    Kind kind = Kind::write;
    PeerId peer = 0;  ///< A rank of this job. It may be on this node, or be this process.
    RemoteMemory remote;
    Buffer local;  ///< Of any layout. An atomic operation puts the old value there.
    Atomic atomic;

protected:
    ~CardAccess() = default;
};

class Card : Pinned {
public:
    /// Lets peers access all of `memory`. Null if it cannot be registered.
    virtual std::unique_ptr<Registration> expose(const Buffer& memory) = 0;

    /// They are atomic only with each other, and not with what any CPU does.
    [[nodiscard]] virtual bool has_atomics() const = 0;

    /// Accesses finish in any order, and cannot be stopped. One that fails ends the job.
    virtual void start(CardAccess& access) = 0;

protected:
    ~Card() = default;
};

}  // namespace chorus
