// mpiexec's standard output and error, on which the lines of different ranks never mix.
#pragma once

#include <optional>

#include "launcher/common/messages.hpp"
#include "launcher/common/outbox.hpp"

namespace chorus::launcher {

/// The style of the rank's number before each line.
enum class Tags : std::uint8_t { none, hydra, open_mpi };

class Console {
public:
    Console(EventLoop& loop, Tags tags);

    void show(const Output& output);

    /// A line of mpiexec's own.
    void say(std::string_view line);

    Outbox& outbox() { return outbox_; }

private:
    struct Writer {
        Rank rank;
        int stream;
    };

    Tags tags_;
    bool streams_meet_;                                 ///< Both lead to the same terminal, pipe or file.
    std::array<std::optional<Writer>, 2> in_mid_line_;  ///< For each destination.
    Outbox outbox_;
};

}  // namespace chorus::launcher
