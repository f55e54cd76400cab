#include "cli/results.hpp"

#include <algorithm>
#include <cmath>

#include "coll/select/rules.hpp"

namespace chorus::cli {
namespace {

using Results = std::span<const Result>;

constexpr std::string_view result_mark = "chorus-result ";
constexpr double picosecond = 1e-12;

/// Another algorithm must beat the built-in choice by this factor, so that noise makes no rules.
constexpr double margin = 1.03;

/// The runs of results that have one operation and rank count.
std::vector<Results> series_of(Results results) {
    std::vector<Results> all;
    for (auto first = results.begin(); first != results.end(); first += std::ssize(all.back())) {
        all.emplace_back(first, std::find_if(first, results.end(), [&](const Result& other) {
                             return other.race.operation != first->race.operation ||
                                    other.race.ranks != first->race.ranks;
                         }));
    }
    return all;
}

/// The fastest by the geometric mean, in which each size counts alike.
const Algorithm* winner_of(Results results) {
    std::vector<double> scores(results.front().timings.size());
    for (const Result& result : results) {
        for (std::size_t i = 0; i < scores.size(); ++i) {
            const Timing& timing = result.timings.at(i);
            scores[i] += std::log(timing.seconds * (timing.algorithm == result.built_in ? 1 : margin));
        }
    }
    return results.front().timings[std::ranges::min_element(scores) - scores.begin()].algorithm;
}

/// The last value that is nearer to `lower`, by ratio.
Count halfway(Count lower, Count upper) { return static_cast<Count>(std::sqrt(static_cast<double>(lower * upper))); }

/// The communicator sizes that `ranks` stands for. Nothing is claimed beyond the sizes that were measured.
std::string rank_limits(int ranks, Results all) {
    const auto first = std::ranges::find_if(all, [&](const Result& other) { return other.race.ranks == ranks; });
    const auto above = std::ranges::find_if(all, [&](const Result& other) { return other.race.ranks > ranks; });
    return text(R"("min_ranks": {}, "max_ranks": {})",
                first == all.begin() ? ranks : halfway(first[-1].race.ranks, ranks) + 1,
                above == all.end() ? ranks : halfway(ranks, above->race.ranks));
}

void add_rules(Results series, Results all, std::string& rules) {
    const Race& first = series.front().race;
    const auto add = [&](const Algorithm* algorithm, const std::string& byte_limits) {
        rules += text(R"({}    {{"operation": "{}", {}{}, "algorithm": "{}"}})", rules.empty() ? "" : ",\n",
                      first.operation->name, rank_limits(first.ranks, all), byte_limits, algorithm->name);
    };
    if (!first.operation->sized) return add(winner_of(series), "");

    Count from = 0;
    for (std::size_t i = 0; i < series.size(); ++i) {
        const Algorithm* winner = winner_of(series.subspan(i, 1));
        const bool last = i + 1 == series.size();
        if (!last && winner_of(series.subspan(i + 1, 1)) == winner) continue;
        const Count to = last ? 2 * series[i].race.bytes : halfway(series[i].race.bytes, series[i + 1].race.bytes);
        add(winner, text(R"(, "min_bytes": {}, "max_bytes": {})", from, to));
        from = to + 1;
    }
}

std::size_t column_width(const Timing& timing) { return std::max<std::size_t>(timing.algorithm->name.size(), 9) + 2; }

}  // namespace

std::string line_of(const Result& result) {
    std::string line = text("{}{}", result_mark, result.built_in->name);
    for (const Timing& timing : result.timings)
        line += text(" {} {}", timing.algorithm->name, std::llround(timing.seconds / picosecond));
    return line + '\n';
}

bool holds_result(std::string_view line) { return line.find(result_mark) != std::string_view::npos; }

Result read_result(std::string_view line, const Race& race) {
    const auto words = split(trimmed(line.substr(line.find(result_mark))), ' ');
    const auto require = [&](auto value) {
        if (!value) fail(Err::other, "cannot read this result for {}: {}", race.operation->name, line);
        return value;
    };
    require(words.size() >= 4 && words.size() % 2 == 0);
    Result result{race, require(race.operation->find(words[1]))};
    for (std::size_t i = 2; i < words.size(); i += 2) {
        const auto picoseconds = static_cast<double>(*require(parse_integer(words[i + 1])));
        result.timings.push_back({require(race.operation->find(words[i])), picoseconds * picosecond});
    }
    return result;
}

std::string rules_file(Results results) {
    std::string rules;
    for (const Results series : series_of(results)) add_rules(series, results, rules);
    return text(
        "{{\n  \"version\": {},\n  \"comment\": \"Measured by chorus tune {}.\",\n  \"rules\": [\n{}\n  ]\n}}\n",
        rules_format_version, CHORUS_VERSION, rules);
}

std::string table(Results results) {
    std::string page = "Microseconds a call. * marks the fastest.\n";
    for (const Results series : series_of(results)) {
        page += text("\n{}, {} ranks\n{:>9}", series[0].race.operation->name, series[0].race.ranks, "size");
        for (const Timing& timing : series[0].timings)
            page += text("{:>{}} ", timing.algorithm->name, column_width(timing));
        page += "  built-in choice\n";
        for (const Result& result : series) {
            const Timing& best = *std::ranges::min_element(result.timings, {}, &Timing::seconds);
            page += text("{:>9}", size_in_words(result.race.bytes));
            std::string loss;
            for (const Timing& timing : result.timings) {
                page += text("{:>{}.2f}{}", timing.seconds * 1e6, column_width(timing), &timing == &best ? '*' : ' ');
                if (timing.algorithm == result.built_in && &timing != &best)
                    loss = text(", {:.2f} times as long", timing.seconds / best.seconds);
            }
            page += text("  {}{}\n", result.built_in->name, loss);
        }
    }
    return page;
}

}  // namespace chorus::cli
