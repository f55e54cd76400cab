// Something under way that completes with a status: a send, a receive, a whole collective.
#pragma once

#include "base/error.hpp"
#include "base/pool.hpp"
#include "transport/transport.hpp"

namespace chorus {

/// Keeps the messages of different communicators, and of different uses of one, apart.
using Context = std::uint64_t;

/// The low bits of a context say which use.
inline constexpr int channel_bits = 4;

/// What messages are matched by. In a receive, source and tag may be wildcards.
struct Envelope {
    Context context;
    Rank source;
    int tag;
    bool operator==(const Envelope& other) const { return std::memcmp(this, &other, sizeof other) == 0; }
};

struct Status {
    Rank source = any_source;
    int tag = any_tag;
    ErrorCode error = 0;
    bool cancelled = false;
    Count bytes = 0;
};

class Schedule;

class Operation : Pinned {
public:
    virtual ~Operation() = default;

    [[nodiscard]] bool done() const { return done_; }

    /// Makes the operation ready to run, or to run again.
    void reset() {
        done_ = false;
        status = {};
    }

    /// An operation that its schedule owns is gone when this returns.
    void finish() {
        done_ = true;
        news = true;
        if (schedule != nullptr) report_to_schedule();
    }

    Status status;
    Schedule* schedule = nullptr;  ///< The one that waits for it.

    /// Set by whatever a sleeping thread of this process might be waiting for.
    static inline bool news = false;

private:
    friend class Schedule;

    void report_to_schedule();
    bool done_ = false;
    bool owned_by_schedule_ = false;
};

}  // namespace chorus
