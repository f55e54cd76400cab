#include "launcher/options/cpu_lists.hpp"

#include <map>

#include "base/error.hpp"
#include "launcher/common/words.hpp"
#include "launcher/options/host_list.hpp"

namespace chorus::launcher {
namespace {

/// "3", "0-7" or "*".
CpuRange parse_range(std::string_view range) {
    if (range == "*") return {};
    const int first = parse_count(trimmed(range.substr(0, range.find('-'))), "a CPU's number", 0);
    return {first, parse_count(trimmed(range.substr(range.find('-') + 1)), "the end of a range", first)};
}

/// "1-2", "0:0,2", "1:*" or "0:1;1:2". A socket holds up to the next socket or semicolon.
CpuList parse_slots(std::string_view slots) {
    CpuList list{.logical = true};
    for (const std::string_view group : split(slots, ';')) {
        for (int package = -1; std::string_view range : split(group, ',')) {
            if (const auto colon = range.find(':'); colon != std::string_view::npos) {
                package = parse_count(range.substr(0, colon), "a socket's number", 0);
                range.remove_prefix(colon + 1);
            }
            list.ranges.push_back(parse_range(range));
            list.ranges.back().package = package;
        }
    }
    if (list.ranges.empty()) fail(Err::arg, "slot= names no core");
    return list;
}

struct RankLine {
    std::string host;
    CpuList cpus;
};

std::string parse_host_of_rank(std::string_view word) {
    if (word.starts_with("+n")) return text("+n{}", parse_count(word.substr(2), "the number after +n", 0));
    const HostList hosts = parse_host_list(word);
    if (hosts.size() > 1 || hosts[0].slots) fail(Err::arg, "'{}' is not the name of one host", word);
    return hosts[0].name;
}

void add_line(std::map<int, RankLine>& lines, const Words& words) {
    const auto equals = words.size() > 1 ? words[1].find('=') : std::string_view::npos;
    const std::string setting = words.size() > 2 ? lower_case(words[2]) : "slot=*";
    if (lower_case(words[0]) != "rank" || equals == std::string_view::npos ||
        !(setting.starts_with("slot=") || setting.starts_with("slots=")))
        fail(Err::arg, "a line must be like `rank 0=host slot=1:0-2`");
    std::string slots = setting.substr(setting.find('=') + 1);
    for (std::size_t i = 3; i < words.size(); ++i) {
        const bool at_separator =
            std::string_view(",;:-").find(slots.empty() ? ' ' : slots.back()) != std::string_view::npos;
        if (!at_separator && words[i].find_first_of(",;:-") != 0)
            fail(Err::arg, "'{}' follows the cores; separate those with commas", words[i]);
        slots += words[i];
    }
    const int rank = parse_count(words[1].substr(0, equals), "the rank", 0);
    if (!lines.try_emplace(rank, RankLine{parse_host_of_rank(words[1].substr(equals + 1)), parse_slots(slots)}).second)
        fail(Err::arg, "rank {} has a line already", rank);
}

}  // namespace

CpuList parse_cpu_list(std::string_view list, bool logical, char separator) {
    CpuList parsed{.logical = logical};
    for (const std::string_view range : split(list, separator)) parsed.ranges.push_back(parse_range(range));
    if (parsed.ranges.empty()) fail(Err::arg, "a list of CPUs is empty");
    return parsed;
}

CpuList parse_cpu_mask(std::string_view mask) {
    constexpr std::string_view hex_digits = "0123456789abcdef";
    constexpr int bits_in_digit = 4;
    std::string digits = lower_case(trimmed(mask));
    if (digits.starts_with("0x")) digits.erase(0, 2);
    if (digits.find_first_not_of(hex_digits) != std::string_view::npos ||
        digits.find_first_not_of('0') == std::string_view::npos)
        fail(Err::arg, "'{}' is not a hexadecimal mask with a CPU in it", mask);
    CpuList list;
    for (int cpu = 0; cpu < bits_in_digit * std::ssize(digits); ++cpu) {
        const std::size_t digit = hex_digits.find(digits.rbegin()[cpu / bits_in_digit]);
        if ((digit >> (cpu % bits_in_digit) & 1U) != 0) list.ranges.push_back({cpu, cpu});
    }
    return list;
}

RankFile parse_rank_file(std::string_view content, std::string_view file_name) {
    std::map<int, RankLine> lines;
    read_settings_lines(content, file_name, [&](const Words& words) { add_line(lines, words); });
    if (lines.empty()) fail(Err::arg, "{} places no rank", file_name);
    RankFile file;
    for (auto& [rank, line] : lines) {
        if (rank != std::ssize(file.hosts)) fail(Err::arg, "{} has no line for rank {}", file_name, file.hosts.size());
        file.hosts.push_back(std::move(line.host));
        file.cpus.push_back(std::move(line.cpus));
    }
    return file;
}

}  // namespace chorus::launcher
