// Where the job's output goes: mpiexec's standard output and error, or files. The lines of different ranks never mix.
#pragma once

#include <optional>

#include "launcher/common/job_map.hpp"
#include "launcher/common/outbox.hpp"
#include "launcher/common/output_files.hpp"

namespace chorus::launcher {

/// The patterns are those of `expand_pattern`.
struct OutputStyle {
    std::string prefix;                ///< For each line.
    bool timestamps = false;           ///< Before the prefix.
    std::array<std::string, 2> files;  ///< For a rank's output and its errors; empty for none.
    bool copy = false;                 ///< What goes to files is shown too.
    bool appends = false;              ///< The files are not emptied first.
    bool operator==(const OutputStyle&) const = default;
};

class Console {
public:
    /// Fails if it cannot make the files.
    Console(EventLoop& loop, OutputStyle style, const JobMap& map);

    void show(const Output& output);

    /// A line of mpiexec's own.
    void say(std::string_view line);

    Outbox& outbox() { return outbox_; }

    /// Why some output could not be written to its file; empty if all could.
    [[nodiscard]] const std::string& file_error() const { return files_.error(); }

private:
    struct Writer {
        Rank rank;
        int stream;
    };

    [[nodiscard]] std::string expand_pattern(std::string_view pattern, Writer writer) const;
    static void write_lines(const Output& output, std::string_view prefix, std::optional<Writer>& in_mid_line,
                            auto write);

    OutputStyle style_;
    const JobMap& map_;
    Nanoseconds started_ = now();
    bool streams_meet_;  ///< Both lead to the same terminal, pipe or file.

    /// For each destination: mpiexec's two streams, and then the files.
    std::vector<std::optional<Writer>> in_mid_line_;

    Outbox outbox_;
    OutputFiles files_;
    std::array<std::vector<int>, 2> file_of_rank_;  ///< For each stream that goes to files.
};

}  // namespace chorus::launcher
