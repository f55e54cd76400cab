#include "process/stack_words.hpp"

#include <algorithm>
#include <span>

#include "base/printable.hpp"
#include "base/text.hpp"

namespace chorus {
namespace {

using FrameLines = std::vector<std::string>;

constexpr std::size_t longest_recursion_folded = 4;  ///< In frames.
constexpr std::size_t frames_at_each_end = 10;

bool is_in_library_header(const SourceFrame& frame) {
    return frame.function.starts_with("std::") || frame.file.find("/include/c++/") != std::string::npos ||
           frame.file.starts_with("/usr/include/bits/") || frame.file.find("-linux-gnu/bits/") != std::string::npos;
}

bool ends_with_fortran_main(const SourceFrames& frames) {
    if (frames.size() < 2 || frames.back().function != "main") return false;
    const std::string& file = frames.back().file;
    return frames[frames.size() - 2].function == "MAIN__" ||
           lower_case(file.substr(file.rfind('.') + 1)).starts_with('f');
}

FrameLines words_of(const CallStack& stack) {
    FrameLines words;
    for (const SourceFrame& frame : frames_of(stack)) words.push_back(printable(in_words(frame)));
    return words;
}

/// How often the first `period` frames come in a row.
std::size_t repeats_of(std::span<const std::string> frames, std::size_t period) {
    std::size_t end = period;
    while (end < frames.size() && frames[end] == frames[end - period]) ++end;
    return end / period;
}

std::string run_in_lines(std::span<const std::string> frames, std::string_view indent, std::string_view first_word,
                         std::string_view later_word) {
    FrameLines lines;
    while (!frames.empty()) {
        std::size_t period = 1;
        while (period <= longest_recursion_folded && repeats_of(frames, period) < 3) ++period;
        if (period > longest_recursion_folded) period = 1;
        const std::size_t repeats = repeats_of(frames, period) < 3 ? 1 : repeats_of(frames, period);
        for (const std::string& frame : frames.first(period))
            lines.push_back(text("{} {}", lines.empty() ? first_word : later_word, frame));
        if (repeats > 1)
            lines.back() += text(", {}{} times", period > 1 ? text("the last {} frames ", period) : "", repeats);
        frames = frames.subspan(period * repeats);
    }
    if (lines.size() > 2 * frames_at_each_end + 1) {
        lines[frames_at_each_end] = text("... {} more", lines.size() - 2 * frames_at_each_end);
        lines.erase(lines.begin() + frames_at_each_end + 1, lines.end() - frames_at_each_end);
    }
    std::string page;
    for (const std::string& line : lines) page += text("\n{}{}", indent, line);
    return page;
}

struct Twig {
    FrameLines callers;  ///< The outermost first.
    const std::string* text;
};

/// All the twigs have the same callers before `depth`.
std::string branches_of(std::span<Twig> twigs, std::size_t depth, const std::string& indent) {
    std::string page;
    while (!twigs.empty()) {
        if (twigs[0].callers.size() == depth) {
            for (const std::string_view line : split(*twigs[0].text, '\n')) page += text("\n{}{}", indent, line);
            twigs = twigs.subspan(1);
            continue;
        }
        const FrameLines path = twigs[0].callers;
        const auto follows_at = [&](std::size_t level) {
            return [&, level](const Twig& twig) {
                return level < twig.callers.size() && twig.callers[level] == path[level];
            };
        };
        const std::span<Twig> branch(twigs.begin(),
                                     std::stable_partition(twigs.begin(), twigs.end(), follows_at(depth)));
        std::size_t fork = depth + 1;
        while (fork < path.size() && std::ranges::all_of(branch, follows_at(fork))) ++fork;
        page += run_in_lines(std::span(path).subspan(depth, fork - depth), indent, "in", "in");
        page += branches_of(branch, fork, indent + "  ");
        twigs = twigs.subspan(branch.size());
    }
    return page;
}

}  // namespace

SourceFrames frames_of(const CallStack& stack) {
    SourceFrames frames;
    for (const CodePlace& place : stack) {
        const SourceFrames& inlined = frames_at(place);
        frames.insert(frames.end(), inlined.begin(), inlined.end());
    }
    if (!std::ranges::all_of(frames, is_in_library_header)) std::erase_if(frames, is_in_library_header);
    if (ends_with_fortran_main(frames)) frames.pop_back();
    return frames;
}

std::string in_words(const SourceFrame& frame) {
    if (frame.module.empty()) return frame.function.empty() ? "an unknown place" : frame.function;
    const std::string line = frame.file.empty() ? "" : text("{}:{}", file_name_in(frame.file), frame.line);
    const std::string_view module = file_name_in(frame.module);
    if (frame.function.empty()) return line.empty() ? text("{}+{:#x}", module, frame.offset) : line;
    return text("{} ({})", frame.function, line.empty() ? module : line);
}

std::string in_words(const CallStack& stack) {
    const SourceFrames frames = frames_of(stack);
    return in_words(frames.empty() ? SourceFrame() : frames[0]);
}

std::string stack_in_lines(const CallStack& stack, std::string_view indent) {
    return run_in_lines(words_of(stack), indent, "at", "from");
}

std::string callers_in_lines(const CallStack& stack, std::string_view indent) {
    const FrameLines words = words_of(stack);
    return words.empty() ? "" : run_in_lines(std::span(words).subspan(1), indent, "from", "from");
}

std::string tree_of(const std::vector<StackLeaf>& leaves, std::string_view indent) {
    std::vector<Twig> twigs;
    for (const StackLeaf& leaf : leaves) {
        const FrameLines words = words_of(leaf.stack);
        twigs.push_back({{words.rbegin(), words.rend() - (words.empty() ? 0 : 1)}, &leaf.text});
    }
    return branches_of(twigs, 0, std::string(indent));
}

}  // namespace chorus
