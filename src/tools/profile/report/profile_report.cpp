#include "tools/profile/report/profile_report.hpp"

#include <algorithm>

#include "base/printable.hpp"
#include "base/text.hpp"
#include "profile_page.hpp"
#include "tools/profile/report/call_paths.hpp"
#include "tools/profile/report/json.hpp"

namespace chorus::launcher {
namespace {

constexpr std::size_t sites_on_terminal = 3;
constexpr std::size_t steps_on_terminal = 6;

/// In a profile with groups, only so many of the costliest lines have a row for each, which bounds the file.
constexpr std::size_t most_lines_in_detail = 500;

/// A call on one line of the source, which the compiler may have put in several places.
struct Line {
    std::string call;
    std::string place;
    auto operator<=>(const Line&) const = default;
};

struct LineTotals {
    SiteTotals all;
    JobProfile::ByGroup<SiteTotals> by_group;
};

using TotalsByLine = std::map<Line, LineTotals>;

TotalsByLine totals_by_line(const JobProfile& profile, JobFacts& job) {
    TotalsByLine lines;
    for (const auto& [site, by_group] : profile.sites) {
        const auto& [call, place] = site;
        LineTotals& line = lines[{call, job.words_for(place)}];
        for (const auto& [group, totals] : by_group) {
            line.all.add(totals);
            line.by_group[group].add(totals);
        }
    }
    return lines;
}

std::vector<TotalsByLine::value_type*> costliest_first(TotalsByLine& lines) {
    std::vector<TotalsByLine::value_type*> sorted;
    for (auto& line : lines) sorted.push_back(&line);
    std::ranges::sort(sorted, std::greater(), [](const auto* line) { return line->second.all.time; });
    return sorted;
}

Json json_of_algorithms(const JobProfile& profile) {
    Json list = Json::array();
    for (const auto& [key, use] : profile.algorithms) {
        list.push_back({{"operation", printable(use.operation)},
                        {"algorithm", printable(use.algorithm)},
                        {"provider", printable(use.provider)},
                        {"comm", printable(use.comm)},
                        {"ranks", use.ranks},
                        {"calls", use.calls},
                        {"least", use.least},
                        {"most", use.most}});
    }
    return list;
}

Json json_of_ranks(const JobProfile& profile, const JobFacts& job) {
    Json list = Json::array();
    for (Rank last_group = -1; const auto& [rank, times] : profile.ranks) {
        Json traffic = Json::array();
        const Rank group = profile.group_of(rank);
        if (std::exchange(last_group, group) != group && profile.traffic.contains(group)) {
            for (const auto& [to, one] : profile.traffic.at(group))
                traffic.push_back({to, one.messages, one.bytes, one.collective_bytes, one.written, one.read});
        }
        list.push_back({{"rank", rank},
                        {"host", printable(job.host_of(rank))},
                        {"elapsed", times.elapsed},
                        {"time", times.in_mpi},
                        {"waiting", times.waiting},
                        {"finalized", !times.cut_short},
                        {"traffic", std::move(traffic)}});
    }
    return list;
}

Json json_of(const SiteTotals& all) { return {all.calls, all.time, all.waiting, all.longest, all.bytes}; }

Json json_of(const JobProfile::ByGroup<SiteTotals>& by_group) {
    Json rows = Json::array();
    for (const auto& [group, own] : by_group)
        rows.push_back({group, own.calls, own.time, own.waiting, own.longest, own.bytes});
    return rows;
}

Json json_of_paths(const std::vector<CallPath>& paths) {
    Json list = Json::array();
    for (const CallPath& path : paths) {
        list.push_back({{"caller", path.caller},
                        {"function", printable(path.function)},
                        {"called_at", printable(path.called_at)},
                        {"mpi", path.is_mpi},
                        {"total", json_of(path.all)},
                        {"ranks", json_of(path.by_group)}});
    }
    return list;
}

Json json_of_sites(const TotalsByLine& lines) {
    Json list = Json::array();
    for (const auto& [line, totals] : lines) {
        list.push_back({{"call", printable(line.call)},
                        {"place", printable(line.place)},
                        {"total", json_of(totals.all)},
                        {"ranks", json_of(totals.by_group)}});
    }
    return list;
}

/// docs/profiling.md describes this.
Json json_of(const JobProfile& profile, const TotalsByLine& lines, const std::vector<CallPath>& paths,
             const JobFacts& job) {
    return {{"format", "chorus-profile"},
            {"version", profile.group_size == 1 ? 1 : 2},
            {"command", printable(job.command())},
            {"size", job.size()},
            {"group_size", profile.group_size},
            {"ranks", json_of_ranks(profile, job)},
            {"sites", json_of_sites(lines)},
            {"paths", json_of_paths(paths)},
            {"message_sizes", profile.message_sizes},
            {"collective_sizes", profile.collective_sizes},
            {"algorithms", json_of_algorithms(profile)}};
}

/// A "<" could end the page's script element. In JSON it occurs only inside strings, where it can be escaped.
std::string for_script_element(const Json& json) {
    const std::string plain = json_text(json);
    return join(split(plain, '<'), "\\u003c");
}

std::string percent(Nanoseconds part, Nanoseconds whole) {
    return text("{:.1f}%", 100 * static_cast<double>(part) / static_cast<double>(std::max<Nanoseconds>(whole, 1)));
}

std::string summary_of(const JobProfile& profile, std::span<TotalsByLine::value_type* const> costliest,
                       const std::vector<CallPath>& paths) {
    const auto& ranks = profile.ranks;
    SiteTotals all;
    Nanoseconds elapsed = 0;
    Nanoseconds longest = 0;
    for (const auto& [rank, times] : ranks) {
        elapsed += times.elapsed;
        longest = std::max(longest, times.elapsed);
    }
    for (const auto* line : costliest) all.add(line->second.all);

    std::string summary = text("profile: {} rank{} ran for {}: {} in MPI, {} waiting and {} transferring", ranks.size(),
                               ranks.size() == 1 ? "" : "s", time_in_words(longest), percent(all.time, elapsed),
                               percent(all.waiting, elapsed), percent(all.time - all.waiting, elapsed));
    for (const auto* line : costliest.first(std::min(costliest.size(), sites_on_terminal))) {
        summary += text("\n  {:>6} {} at {}", percent(line->second.all.time, elapsed), printable(line->first.call),
                        printable(line->first.place));
    }
    const std::vector<const CallPath*> steps = path_that_waits(paths);
    if (steps.size() < 2) return summary;
    const std::size_t first = steps.size() - std::min(steps.size(), steps_on_terminal);
    summary += text("\n  {} of the waiting is under {}", percent(steps.back()->all.waiting, all.waiting),
                    first > 0 ? "... > " : "");
    for (std::size_t i = first; i < steps.size(); ++i)
        summary += (i > first ? " > " : "") + printable(steps[i]->function);
    return summary;
}

}  // namespace

void ProfileReport::finish(Console& console) {
    const std::string name = printable(file.path());
    if (profile_.ranks.empty()) return console.say(text("profile: no rank finalized, so {} is not written", name));
    TotalsByLine lines = totals_by_line(profile_, job_);
    const auto costliest = costliest_first(lines);
    const std::vector<CallPath> paths = call_paths_of(profile_);
    console.say(summary_of(profile_, costliest, paths));
    for (std::size_t i = most_lines_in_detail; profile_.group_size > 1 && i < costliest.size(); ++i)
        costliest[i]->second.by_group.clear();
    file.append(page_before_data);
    file.append(for_script_element(json_of(profile_, lines, paths, job_)));
    file.append(page_after_data);
    const Count missing = job_.size() - std::ssize(profile_.ranks);
    console.say(
        text("profile: wrote {}{}", name, missing > 0 ? text(", without the {} that did not finalize", missing) : ""));
}

}  // namespace chorus::launcher
