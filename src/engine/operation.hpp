// Something under way that completes with a status: a send, a receive, a whole collective.
#pragma once

#include "base/list.hpp"
#include "process/errors.hpp"
#include "process/pooled.hpp"
#include "process/short_lock.hpp"
#include "transport/link.hpp"

namespace chorus {

/// Keeps the messages of different communicators, and of different uses of one, apart.
using Context = std::uint64_t;

/// The low bits of a context say which use.
inline constexpr int channel_bits = 4;

/// One of those bits. Revoking a communicator ends its collectives as wholes, and not message by message, so that
/// MPI_Finalize's can be spared.
inline constexpr Context collective_bit = 8;

/// What messages are matched by. In a receive, source and tag may be wildcards.
struct Envelope {
    Context context;
    Rank source;
    int tag;

    bool operator==(const Envelope&) const = default;
};

struct Status {
    Rank source = any_source;
    int tag = any_tag;
    ErrorCode error = 0;
    bool cancelled = false;
    Count bytes = 0;
};

class Operation;

/// What happens when an operation is done. It runs in the middle of the engine's work, so it may only take note: it
/// must not wait, fail, or call the program.
class Continuation {
public:
    virtual void after(Operation& operation) = 0;

    /// Whether it leaves the result to somebody else.
    [[nodiscard]] virtual bool only_watches() const { return false; }

protected:
    ~Continuation() = default;
};

class Operation : Pinned, public Links<Operation> {
public:
    virtual ~Operation() = default;

    [[nodiscard]] bool done() const { return done_; }
    [[nodiscard]] bool aborted() const { return aborted_; }

    /// Whether it only counts as done, for the program to hear of a failure, and in fact goes on. See Receive.
    [[nodiscard]] bool interrupted() const { return status.error == code_of(Err::proc_failed_pending); }

    /// Makes the operation ready to run, or to run again.
    void reset() {
        done_ = aborted_ = false;
        status = {};
    }

    /// An operation that its schedule owns is gone when this returns.
    void finish() {
        done_ = true;
        if (continuation == nullptr) return;
        if (Side::held != nullptr) [[unlikely]]
            return continue_from_side();
        std::exchange(continuation, nullptr)->after(*this);
    }

    /// Ends an operation that has started, in any state, with `error`; one that is done is left as it is. It leaves
    /// every table, and frames that come for it later are dropped. It is done when this returns, with two exceptions
    /// in which it is done later: a network card may still use its memory, or its task is in one of the program's
    /// callbacks. A peer's matching operation fails, or finds no match; it never succeeds with wrong data.
    void abort(ErrorCode error) {
        if (done_ || std::exchange(aborted_, true)) return;
        status.error = error;
        stop();
    }

    Status status;
    Continuation* continuation = nullptr;  ///< Used once.
    int position;                          ///< Set and read only by a CompletionWatch.

protected:
    /// Does the rest of abort().
    virtual void stop() { finish(); }

private:
    friend class Schedule;

    /// A continuation takes its note in the main worker, where those of other sides may do so too.
    [[gnu::noinline, gnu::cold]] void continue_from_side() {
        const ShortLock among_sides;
        Side::held->ask_for_library();
        std::exchange(continuation, nullptr)->after(*this);
    }

    bool done_ = false;
    bool aborted_ = false;
    bool owned_by_schedule_ = false;
};

}  // namespace chorus
