#include "tools/profile/report/call_paths.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/text.hpp"

namespace chorus::launcher {
namespace {

constexpr std::size_t most_paths = 5000;
constexpr std::size_t most_paths_in_detail = 200;

/// A caller comes before what it calls.
struct PathTree {
    std::vector<CallPath> paths;
    std::map<std::tuple<int, std::string, std::string>, int> numbers;

    int step(int caller, const std::string& function, const std::string& called_at) {
        const auto [entry, is_new] = numbers.try_emplace({caller, function, called_at}, paths.size());
        if (is_new) paths.push_back({caller, function, called_at});
        return entry->second;
    }

    int leaf_for(const std::string& call, const CallStack& stack) {
        const SourceFrames frames = frames_of(stack);
        int path = CallPath::root;
        std::string line;
        for (const SourceFrame& frame : std::views::reverse(frames)) {
            path = step(path, frame.function.empty() ? in_words(frame) : frame.function, line);
            line = frame.file.empty() ? "" : text("{}:{}", file_name_in(frame.file), frame.line);
        }
        path = step(path, call, line);
        paths[path].is_mpi = true;
        return path;
    }
};

}  // namespace

std::vector<CallPath> call_paths_of(const JobProfile& profile) {
    PathTree tree;
    std::vector<int> leaves;
    for (const auto& [site, by_group] : profile.sites) {
        leaves.push_back(tree.leaf_for(std::get<std::string>(site), std::get<CallStack>(site)));
        SiteTotals all;
        for (const auto& [group, totals] : by_group) all.add(totals);
        for (int path = leaves.back(); path != CallPath::root; path = tree.paths[path].caller)
            tree.paths[path].all.add(all);
    }

    // No path costs more than its caller, so callers stay in front.
    std::vector<int> order(tree.paths.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int path) { return tree.paths[path].all.time; });
    std::vector<std::size_t> place_of(order.size());
    for (std::size_t place = 0; place < order.size(); ++place) place_of[order[place]] = place;

    for (auto leaf = leaves.begin(); const auto& [site, by_group] : profile.sites) {
        for (int path = *leaf++; path != CallPath::root; path = tree.paths[path].caller) {
            if (place_of[path] >= most_paths_in_detail) continue;
            for (const auto& [group, totals] : by_group) tree.paths[path].by_group[group].add(totals);
        }
    }

    std::vector<CallPath> sorted;
    order.resize(std::min(order.size(), most_paths));
    for (const int path : order) {
        int& caller = sorted.emplace_back(std::move(tree.paths[path])).caller;
        if (caller != CallPath::root) caller = static_cast<int>(place_of[caller]);
    }
    return sorted;
}

std::vector<const CallPath*> path_that_waits(const std::vector<CallPath>& paths) {
    Nanoseconds waiting = 0;
    for (const CallPath& path : paths) waiting += path.caller == CallPath::root ? path.all.waiting : 0;
    // Of two paths with more than half, one leads to the other.
    std::vector<const CallPath*> steps;
    for (const CallPath& path : paths) {
        if (!path.is_mpi && 2 * path.all.waiting > waiting) steps.push_back(&path);
    }
    return steps;
}

}  // namespace chorus::launcher
