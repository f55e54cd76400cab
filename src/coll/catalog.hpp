// A collective operation's table of algorithms, each with its preconditions and its built-in rule.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "coll/collective.hpp"

namespace chorus {

/// Who offers an algorithm. Each provider serves some communicators, at a priority.
enum class Provider : std::uint8_t { self, shared, hierarchical, general, inter };
inline constexpr std::array provider_names{"self", "shared", "hierarchical", "general", "inter"};

/// What every rank knows alike about a call, and so all that an algorithm may be chosen by.
struct Demand {
    static constexpr Count unknown = -1;

    Count bytes = unknown;  ///< Of one rank's block, or of the whole array in a reduction. The mean, in allgatherv.
    bool in_place = false;  ///< Only in the all-to-all operations.
    bool user_op = false;
    bool ordered = false;  ///< The operation is not commutative.
    bool operator==(const Demand&) const = default;
};

/// What a built-in rule goes by.
struct Situation {
    Count bytes;
    int ranks;
    bool crowded;    ///< The ranks outnumber the CPUs, so each step that waits for another rank costs a task switch.
    bool few_ranks;  ///< No more than the `coll_crossover` parameter.
};

struct Terms {
    /// The built-in rule: a provider uses its first algorithm whose rule holds, and steps aside if there is none.
    bool (*when)(Situation) = nullptr;

    bool needs_separate_buffers = false;
    bool needs_predefined_op = false;
    bool needs_commutative_op = false;
    bool reproducible = false;  ///< In a reduction: the algorithm that the `reproducible` parameter asks for.
};

/// For an algorithm that runs only when it is forced, or a rules file names it.
inline bool on_request(Situation /*situation*/) { return false; }

struct Algorithm {
    std::string_view name;
    Provider provider = Provider::general;
    void (*run)() = nullptr;  ///< Its real type is known to the Catalog.
    Terms terms;
};

class AnyCatalog : Pinned {
public:
    static constexpr std::size_t capacity = 24;

    /// Every operation's, in the order of `index`.
    static std::span<const AnyCatalog* const> all() { return {registry.data(), registered}; }

    [[nodiscard]] std::span<const Algorithm> algorithms() const { return {algorithms_.data(), count_}; }
    [[nodiscard]] const Algorithm* find(std::string_view algorithm) const;
    /// "a, b, c", for messages.
    [[nodiscard]] std::string algorithm_names() const;

    const std::string_view name;
    const std::size_t index;
    const bool sized;  ///< Whether the ranks share a message size.

protected:
    AnyCatalog(std::string_view name, bool sized) : name(name), index(registered++), sized(sized) {
        registry.at(index) = this;
    }
    void add(const Algorithm& algorithm) { algorithms_.at(count_++) = algorithm; }

private:
    static inline std::array<const AnyCatalog*, capacity> registry{};
    static inline std::size_t registered = 0;

    std::array<Algorithm, 10> algorithms_;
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
        Terms terms = {};
    };

    Catalog(std::string_view name, Sizing sizing, std::initializer_list<Row> rows) : AnyCatalog(name, sizing) {
        for (const Row& row : rows) add({row.name, row.provider, reinterpret_cast<void (*)()>(row.run), row.terms});
    }

    static Function function_of(const Algorithm& algorithm) { return reinterpret_cast<Function>(algorithm.run); }
};

}  // namespace chorus
