// A rank's call sites on their way to mpiexec. Stacks share most of their frames, and frames their files, so each is
// sent once.
#pragma once

#include <map>
#include <ranges>
#include <vector>

#include "tools/call_site.hpp"

namespace chorus {

class PackedSites {
public:
    PackedSites() = default;

    explicit PackedSites(const std::vector<CallSite>& sites) {
        std::map<std::string_view, int> name_numbers;
        std::map<Node, int> node_numbers;
        const auto number_of = [](auto& numbers, auto& all, const auto& item) {
            const auto [entry, is_new] = numbers.try_emplace(item, all.size());
            if (is_new) all.push_back(item);
            return entry->second;
        };
        const auto name = [&](const std::string& words) { return number_of(name_numbers, names_, words); };
        for (const CallSite& site : sites) {
            int node = none;
            for (const CodePlace& place : std::views::reverse(site.stack))
                node =
                    number_of(node_numbers, nodes_, Node{node, name(place.module), place.offset, name(place.function)});
            sites_.push_back({name(site.call), node});
        }
    }

    [[nodiscard]] std::size_t size() const { return sites_.size(); }

    [[nodiscard]] CallSite at(std::size_t index) const {
        CallSite site{names_.at(sites_.at(index).call)};
        for (int node = sites_[index].innermost; node != none; node = nodes_[node].caller)
            site.stack.push_back(
                {names_.at(nodes_.at(node).module), nodes_[node].offset, names_.at(nodes_[node].function)});
        return site;
    }

    auto fields() { return std::tie(names_, nodes_, sites_); }

private:
    static constexpr int none = -1;

    struct Node {
        int caller;
        int module;
        std::uint64_t offset;
        int function;
        auto operator<=>(const Node&) const = default;
        auto fields() { return std::tie(caller, module, offset, function); }
    };

    struct Leaf {
        int call;
        int innermost;
        auto fields() { return std::tie(call, innermost); }
    };

    std::vector<std::string> names_;
    std::vector<Node> nodes_;
    std::vector<Leaf> sites_;
};

}  // namespace chorus
