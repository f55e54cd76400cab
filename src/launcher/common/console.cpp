#include "launcher/common/console.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "base/text.hpp"

namespace chorus::launcher {
namespace {

constexpr Rank mpiexec_itself = -1;
constexpr std::size_t own_streams = 2;

bool output_and_errors_meet() {
    struct stat output{};
    struct stat errors{};
    fstat(STDOUT_FILENO, &output);
    fstat(STDERR_FILENO, &errors);
    return output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

std::string date_and_time() {
    const std::time_t moment = std::time(nullptr);
    std::array<char, 32> spelling{};
    return std::string(trimmed(ctime_r(&moment, spelling.data())));
}

}  // namespace

Console::Console(EventLoop& loop, OutputStyle style, const JobMap& map)
    : style_(std::move(style)), map_(map), streams_meet_(output_and_errors_meet()), outbox_(loop) {
    if (style_.timestamps) style_.prefix = "[%T]" + (style_.prefix.empty() ? "<%s>: " : style_.prefix);
    // All are made now, so that a bad path stops the job before it starts, and no file of an earlier run is left.
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
        const std::string& pattern = style_.files[stream - STDOUT_FILENO];
        for (Rank rank = 0; !pattern.empty() && rank < std::ssize(map.spec.placements); ++rank)
            file_of_rank_[stream - STDOUT_FILENO].push_back(
                files_.create(expand_pattern(pattern, {rank, stream}), style_.appends));
    }
    in_mid_line_.resize(own_streams + files_.size());
}

/// The first five letters are Hydra's.
std::string Console::expand_pattern(std::string_view pattern, Writer writer) const {
    const std::vector<Placement>& placements = map_.spec.placements;
    const auto meaning_of = [&](char letter) -> std::string {
        switch (letter) {
            case 'r': return std::to_string(writer.rank);
            case 'g': return "0";
            case 'p': return std::to_string(placements[writer.rank].host);
            case 'h': return map_.hosts[placements[writer.rank].host].name;
            case 't': return std::to_string((now() - started_) / second);
            case 'R': return text("{:0{}}", writer.rank, std::to_string(placements.size()).size());
            case 's': return writer.stream == STDOUT_FILENO ? "stdout" : "stderr";
            case 'T': return date_and_time();
            case '%': return "%";
            default: return {'%', letter};
        }
    };
    std::string expanded;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
        if (pattern[i] == '%' && i + 1 < pattern.size()) {
            expanded += meaning_of(pattern[++i]);
        } else {
            expanded += pattern[i];
        }
    }
    return expanded;
}

/// Calls `write` with a stream and bytes.
void Console::write_lines(const Output& output, std::string_view prefix, std::optional<Writer>& in_mid_line,
                          auto write) {
    if (in_mid_line && in_mid_line->rank != output.rank) {
        write(in_mid_line->stream, "\n");
        in_mid_line.reset();
    }
    for (std::string_view rest = output.bytes; !rest.empty();) {
        const std::size_t newline = prefix.empty() ? std::string_view::npos : rest.find('\n');
        const std::string_view piece = newline == std::string_view::npos ? rest : rest.substr(0, newline + 1);
        if (!in_mid_line) write(output.stream, prefix);
        write(output.stream, piece);
        in_mid_line = piece.ends_with('\n') ? std::nullopt : std::optional(Writer{output.rank, output.stream});
        rest.remove_prefix(piece.size());
    }
}

void Console::show(const Output& output) {
    const bool is_own = output.rank == mpiexec_itself;
    const std::string prefix = is_own ? "" : expand_pattern(style_.prefix, {output.rank, output.stream});
    const std::size_t stream = output.stream == STDOUT_FILENO ? 0 : 1;
    if (!is_own && !file_of_rank_[stream].empty()) {
        const int file = file_of_rank_[stream][output.rank];
        std::string lines;
        write_lines(output, prefix, in_mid_line_[own_streams + file],
                    [&](int /*stream*/, std::string_view bytes) { lines += bytes; });
        files_.append(file, lines);
        if (!style_.copy) return;
    }
    write_lines(output, prefix, in_mid_line_[streams_meet_ ? 0 : stream],
                [this](int descriptor, std::string_view bytes) { outbox_.add(descriptor, bytes); });
}

void Console::say(std::string_view line) { show({mpiexec_itself, STDERR_FILENO, text("mpiexec: {}\n", line)}); }

}  // namespace chorus::launcher
