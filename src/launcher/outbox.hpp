// Bytes on their way to readers that may be slow. A blocked write would leave signals and dead ranks unanswered.
#pragma once

#include <deque>
#include <string>

#include "launcher/loop.hpp"

namespace chorus::launcher {

class Outbox {
public:
    void add(int descriptor, std::string_view bytes);
    void prepare(Loop& loop);

    [[nodiscard]] bool empty() const { return waiting_ == 0; }
    [[nodiscard]] bool full() const { return waiting_ > MiB; }

    /// The errno of the first write that failed, whose bytes were dropped; else 0.
    [[nodiscard]] int error() const { return error_; }

private:
    struct Parcel {
        int descriptor;
        std::string bytes;
        std::size_t sent = 0;
    };

    void send();

    std::deque<Parcel> parcels_;  ///< One queue, because two descriptors may well lead to the same place.
    Count waiting_ = 0;
    int error_ = 0;
};

}  // namespace chorus::launcher
