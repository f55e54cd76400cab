#include "tools/profile/report/profile_report.hpp"

#include <algorithm>

#include "base/printable.hpp"
#include "base/text.hpp"
#include "profile_page.hpp"
#include "tools/profile/report/json.hpp"

namespace chorus::launcher {
namespace {

constexpr int profile_format_version = 1;
constexpr std::size_t sites_on_terminal = 3;

/// A call on one line of the source, which the compiler may have put in several places.
struct Line {
    std::string call;
    std::string place;
    auto operator<=>(const Line&) const = default;
};

struct LineTotals {
    SiteTotals all;
    std::map<Rank, SiteTotals> by_rank;
};

using RankProfiles = std::map<Rank, RankProfile>;
using TotalsByLine = std::map<Line, LineTotals>;

TotalsByLine totals_by_line(const RankProfiles& ranks, JobFacts& job) {
    TotalsByLine lines;
    for (const auto& [rank, profile] : ranks) {
        for (std::size_t site = 0; site < profile.sites.size(); ++site) {
            const SiteTotals& totals = profile.totals.at(site);
            if (totals.calls == 0) continue;
            LineTotals& line = lines[{profile.sites[site].call, job.words_for(profile.sites[site].place)}];
            line.all.add(totals);
            line.by_rank[rank].add(totals);
        }
    }
    return lines;
}

std::vector<Count> summed_sizes(const RankProfiles& ranks, std::vector<Count> RankProfile::* sizes) {
    std::vector<Count> sums;
    for (const auto& [rank, profile] : ranks) {
        sums.resize(std::max(sums.size(), (profile.*sizes).size()));
        std::ranges::transform(profile.*sizes, sums, sums.begin(), std::plus());
    }
    return sums;
}

Json json_of_algorithms(const RankProfiles& ranks) {
    std::map<std::tuple<std::string, std::string, std::string, std::string, int>, AlgorithmUse> uses;
    for (const auto& [rank, profile] : ranks) {
        for (const AlgorithmUse& use : profile.algorithms) {
            const auto [entry, is_new] =
                uses.try_emplace({use.operation, use.algorithm, use.provider, use.comm, use.ranks}, use);
            if (!is_new) entry->second.add(use.calls, use.least, use.most);
        }
    }
    Json list = Json::array();
    for (const auto& [key, use] : uses) {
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

Json json_of_ranks(const RankProfiles& ranks, const JobFacts& job) {
    Json list = Json::array();
    for (const auto& [rank, profile] : ranks) {
        Json traffic = Json::array();
        for (const Traffic& one : profile.traffic)
            traffic.push_back({one.to, one.messages, one.bytes, one.collective_bytes, one.written, one.read});
        list.push_back({{"rank", rank},
                        {"host", printable(job.host_of(rank))},
                        {"elapsed", profile.elapsed},
                        {"traffic", std::move(traffic)}});
    }
    return list;
}

Json json_of_sites(const TotalsByLine& lines) {
    Json list = Json::array();
    for (const auto& [line, totals] : lines) {
        Json ranks = Json::array();
        for (const auto& [rank, own] : totals.by_rank)
            ranks.push_back({rank, own.calls, own.time, own.waiting, own.longest, own.bytes});
        list.push_back({{"call", printable(line.call)}, {"place", printable(line.place)}, {"ranks", std::move(ranks)}});
    }
    return list;
}

/// docs/profiling.md describes this.
Json json_of(const RankProfiles& ranks, const TotalsByLine& lines, const JobFacts& job) {
    return {{"format", "chorus-profile"},
            {"version", profile_format_version},
            {"command", printable(job.command())},
            {"size", job.size()},
            {"ranks", json_of_ranks(ranks, job)},
            {"sites", json_of_sites(lines)},
            {"message_sizes", summed_sizes(ranks, &RankProfile::message_sizes)},
            {"collective_sizes", summed_sizes(ranks, &RankProfile::collective_sizes)},
            {"algorithms", json_of_algorithms(ranks)}};
}

/// A "<" could end the page's script element. In JSON it occurs only inside strings, where it can be escaped.
std::string for_script_element(const Json& json) {
    const std::string plain = json_text(json);
    return join(split(plain, '<'), "\\u003c");
}

std::string percent(Nanoseconds part, Nanoseconds whole) {
    return text("{:.1f}%", 100 * static_cast<double>(part) / static_cast<double>(std::max<Nanoseconds>(whole, 1)));
}

std::string summary_of(const RankProfiles& ranks, const TotalsByLine& lines) {
    SiteTotals all;
    Nanoseconds elapsed = 0;
    Nanoseconds longest = 0;
    std::vector<const TotalsByLine::value_type*> costliest;
    for (const auto& [rank, profile] : ranks) {
        elapsed += profile.elapsed;
        longest = std::max(longest, profile.elapsed);
    }
    for (const auto& line : lines) all.add(costliest.emplace_back(&line)->second.all);
    std::ranges::sort(costliest, std::greater(), [](const auto* line) { return line->second.all.time; });
    costliest.resize(std::min(costliest.size(), sites_on_terminal));

    std::string summary = text("profile: {} rank{} ran for {}: {} in MPI, {} waiting and {} transferring", ranks.size(),
                               ranks.size() == 1 ? "" : "s", time_in_words(longest), percent(all.time, elapsed),
                               percent(all.waiting, elapsed), percent(all.time - all.waiting, elapsed));
    for (const auto* line : costliest) {
        summary += text("\n  {:>6} {} at {}", percent(line->second.all.time, elapsed), printable(line->first.call),
                        printable(line->first.place));
    }
    return summary;
}

}  // namespace

void ProfileReport::finish(Console& console) {
    const std::string name = printable(file.path());
    if (ranks_.empty()) return console.say(text("profile: no rank finalized, so {} is not written", name));
    const TotalsByLine lines = totals_by_line(ranks_, job_);
    console.say(summary_of(ranks_, lines));
    file.append(page_before_data);
    file.append(for_script_element(json_of(ranks_, lines, job_)));
    file.append(page_after_data);
    const Count missing = job_.size() - std::ssize(ranks_);
    console.say(
        text("profile: wrote {}{}", name, missing > 0 ? text(", without the {} that did not finalize", missing) : ""));
}

}  // namespace chorus::launcher
