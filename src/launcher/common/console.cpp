#include "launcher/common/console.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"

namespace chorus::launcher {
namespace {

constexpr Rank mpiexec_itself = -1;

bool output_and_errors_meet() {
    struct stat output{};
    struct stat errors{};
    fstat(STDOUT_FILENO, &output);
    fstat(STDERR_FILENO, &errors);
    return output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

std::string tag_for(const Output& output, Tags tags) {
    if (tags == Tags::none || output.rank == mpiexec_itself) return "";
    if (tags == Tags::hydra) return text("[{}] ", output.rank);
    return text("[1,{}]<{}>: ", output.rank, output.stream == STDOUT_FILENO ? "stdout" : "stderr");
}

}  // namespace

Console::Console(EventLoop& loop, Tags tags) : tags_(tags), streams_meet_(output_and_errors_meet()), outbox_(loop) {}

void Console::show(const Output& output) {
    const Writer writer{output.rank, output.stream};
    std::optional<Writer>& in_mid_line = in_mid_line_[output.stream == STDOUT_FILENO || streams_meet_ ? 0 : 1];
    if (in_mid_line && in_mid_line->rank != writer.rank) {
        outbox_.add(in_mid_line->stream, "\n");
        in_mid_line.reset();
    }
    const std::string tag = tag_for(output, tags_);
    for (std::string_view rest = output.bytes; !rest.empty();) {
        const std::size_t newline = tag.empty() ? std::string_view::npos : rest.find('\n');
        const std::string_view piece = newline == std::string_view::npos ? rest : rest.substr(0, newline + 1);
        if (!in_mid_line) outbox_.add(output.stream, tag);
        outbox_.add(output.stream, piece);
        in_mid_line = piece.ends_with('\n') ? std::nullopt : std::optional(writer);
        rest.remove_prefix(piece.size());
    }
}

void Console::say(std::string_view line) { show({mpiexec_itself, STDERR_FILENO, text("mpiexec: {}\n", line)}); }

}  // namespace chorus::launcher
