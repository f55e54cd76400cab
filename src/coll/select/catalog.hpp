// A collective operation's table of algorithms, each with its preconditions and its built-in rule.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "coll/collective.hpp"
#include "process/parameters.hpp"

namespace chorus {

/// Who offers an algorithm. Each provider serves some communicators, at a priority.
enum class Provider : std::uint8_t { self, shared, hierarchical, general, inter };
inline constexpr auto provider_names = std::to_array({"self", "shared", "hierarchical", "general", "inter"});

/// What every rank knows alike about a call, and so all that an algorithm may be chosen by.
struct SelectionKey {
    static constexpr Count unknown = -1;

    Count bytes = unknown;  ///< Of one rank's block, or of the whole array in a reduction. The mean, in allgatherv.
    bool in_place = false;  ///< Only in the all-to-all operations.
    bool ordered = false;   ///< The operation is not commutative.
    bool for_step = false;  ///< Of another collective.
    bool operator==(const SelectionKey&) const = default;
};

/// What a built-in rule goes by.
struct RuleInput {
    Count bytes;
    int ranks;
    int nodes;
    bool oversubscribed;  ///< The ranks outnumber the CPUs, so each step that waits for another rank costs a task
                          ///< switch.
    bool few_ranks;       ///< No more than the `coll_crossover` parameter.
    bool level_by_level;  ///< The ranks are on one node, and have a locality tree.

    /// The leaders of such nodes, as of containers on one machine, do best with the fewest messages.
    [[nodiscard]] bool few_nodes_share_cores() const { return oversubscribed && nodes > 3 && few_ranks; }
};

struct Constraints {
    /// The built-in rule: a provider uses its first algorithm whose rule holds, and steps aside if there is none.
    bool (*when)(RuleInput) = nullptr;

    bool needs_separate_buffers = false;
    bool needs_commutative_op = false;
    bool needs_consecutive_ranks = false;  ///< On each node.
    bool needs_relay_plan = false;
    bool reproducible = false;  ///< In a reduction: the algorithm that the `reproducible` parameter asks for.
};

/// For an algorithm that runs only when it is forced, or a rules file names it.
inline bool on_request(RuleInput /*input*/) { return false; }

struct Algorithm {
    std::string_view name;
    Provider provider = Provider::general;
    std::size_t row = 0;  ///< In its catalog, which has its function.
    Constraints constraints;
};

class AnyCatalog : Pinned {
public:
    static constexpr std::size_t capacity = std::size(collective_names);

    /// Every operation's, in the order of `index`.
    static std::span<const AnyCatalog* const> all();

    [[nodiscard]] std::span<const Algorithm> algorithms() const { return {algorithms_.data(), count_}; }
    [[nodiscard]] const Algorithm* find(std::string_view algorithm) const;
    /// "a, b, c", for messages.
    [[nodiscard]] std::string algorithm_names() const;

    const std::string_view name;
    const std::size_t index;
    const bool sized;  ///< Whether the ranks share a message size.

protected:
    static constexpr std::size_t most_algorithms = 12;

    constexpr AnyCatalog(std::string_view name, bool sized)
        : name(name), index(std::ranges::find(collective_names, name) - std::begin(collective_names)), sized(sized) {}

    /// Returns its row.
    constexpr std::size_t add(std::string_view algorithm, Provider provider, const Constraints& constraints) {
        algorithms_.at(count_) = {algorithm, provider, count_, constraints};
        return count_++;
    }

private:
    std::array<Algorithm, most_algorithms> algorithms_;
    std::size_t count_ = 0;
};

enum Sizing : bool { no_common_size, common_size };

template <class... Arguments>
class Catalog : public AnyCatalog {
public:
    using Function = Task (*)(Collective, Arguments...);

    struct Row {
        std::string_view name;
        Provider provider;
        Function run;
        Constraints constraints = {};
    };

    constexpr Catalog(std::string_view name, Sizing sizing, std::initializer_list<Row> rows)
        : AnyCatalog(name, sizing) {
        for (const Row& row : rows) functions_[add(row.name, row.provider, row.constraints)] = row.run;
    }

    [[nodiscard]] Function function_of(const Algorithm& algorithm) const { return functions_[algorithm.row]; }

private:
    std::array<Function, most_algorithms> functions_{};
};

}  // namespace chorus
