// Waits, tests and timed waits, which differ only in how they pass the time until a condition holds.
#pragma once

#include <algorithm>
#include <cmath>

#include "api/request_arrays.hpp"
#include "engine/progress/wait.hpp"
#include "engine/request/continuation.hpp"

namespace chorus::api {

// A way says whether `done` holds when it returns. Once it has expired(), it is not to be tried again.

struct ByWaiting {
    bool operator()(auto done, const auto& subject) const {
        if constexpr (std::is_same_v<decltype(subject), const Request&>) {
            wait_until(worker_of(subject), done, subject, subject.collective ? 16 : 0);
        } else {
            wait_until(worker(), done, subject);
        }
        return true;
    }
    static bool expired() { return false; }
};

struct ByTesting {
    bool operator()(auto done, const auto& subject) const { return chorus::test(worker(), done, subject); }
    static bool expired() { return true; }
};

class WithLimit {
public:
    explicit WithLimit(Named<double> seconds) : seconds_(seconds.value) {
        if (std::isnan(seconds_) || seconds_ < 0)
            fail(Err::arg, "{} is {}, but must be 0 or more", seconds.name, seconds_);
        if (!endless())
            deadline_ = worker().platform.now() + static_cast<Nanoseconds>(seconds_ * 1e9) + (seconds_ > 0 ? 1 : 0);
    }

    bool operator()(auto done, const auto& subject) const {
        if (seconds_ == 0) return ByTesting{}(done, subject);
        if (endless()) return ByWaiting{}(done, subject);
        if (wait_until_deadline(worker(), deadline_, done, subject)) return true;
        worker().catch_up();  // However short the limit, it finds what a test would.
        return done();
    }

    [[nodiscard]] bool expired() const { return !endless() && worker().platform.now() >= deadline_; }

private:
    /// Over thirty years. Much more would overflow the clock.
    [[nodiscard]] bool endless() const { return seconds_ >= 1e9; }

    double seconds_;
    Nanoseconds deadline_ = 0;
};

/// Passes the time, and runs the callbacks of the poll-only continuation requests among `handles` as they fall due.
[[gnu::noinline]] bool pass_time_polling(auto way, auto done, const auto& subject,
                                         std::span<const MPI_Request> handles) {
    PoolVector<Ref<ContinuationRequest>> polled;
    for (const MPI_Request handle : handles) {
        Request* request = find_active_request(handle);
        if (request == nullptr || !request->runs_callbacks || worker().callbacks.held_back()) continue;
        if (auto& owner = static_cast<ContinuationRequest&>(*request); owner.poll_only()) polled.emplace_back(owner);
    }
    const auto any_due = [&] {
        return std::ranges::any_of(polled, [](const auto& owner) { return owner->has_due(); });
    };
    do {
        if (any_due()) worker().catch_up();  // Else a steady supply of callbacks would stop all progress.
        if (!way([&] { return done() || any_due(); }, subject)) return false;
        for (const Ref<ContinuationRequest>& owner : polled) owner->poll();
        if (done()) return true;
    } while (!way.expired());
    return false;
}

/// `with_callbacks` is empty, unless there is a continuation request among those that `done` is about.
bool pass_time(auto way, auto done, const auto& subject, std::span<const MPI_Request> with_callbacks) {
    if (!with_callbacks.empty()) [[unlikely]]
        return pass_time_polling(way, done, subject, with_callbacks);
    return way(done, subject);
}

}  // namespace chorus::api
