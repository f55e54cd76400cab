// mpiexec's standard output and error, on which the lines of different ranks never mix.
#pragma once

#include <optional>

#include "launcher/options.hpp"
#include "launcher/outbox.hpp"

namespace chorus::launcher {

class Console {
public:
    explicit Console(Tags tags);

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
