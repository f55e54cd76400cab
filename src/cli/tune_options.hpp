// What the options of `chorus tune` ask for. The command and its ranks read the same words, so they agree.
#pragma once

#include <string>
#include <vector>

#include "base/basics.hpp"
#include "base/clock.hpp"
#include "cli/commands.hpp"

namespace chorus {
class AnyCatalog;
}

namespace chorus::cli {

struct Workload;

/// One operation at one size, at which its algorithms compete.
struct Race {
    const Workload* workload;
    const AnyCatalog* operation;
    int ranks;
    int count;    ///< Doubles in a block.
    Count bytes;  ///< As a rule counts them.
};

struct TuneOptions {
    explicit TuneOptions(Words words);

    /// By operation, then by growing size.
    [[nodiscard]] std::vector<Race> races(int ranks) const;

    std::vector<int> rank_counts;         ///< Ascending.
    std::vector<std::string> operations;  ///< Empty for all.
    Count largest = 8 * MiB;
    Nanoseconds time = 20 * second;  ///< For each rank count.
    std::string output = "chorus-rules.json";
    bool table = false;
    Words own_options;
    Words launcher_options;
};

/// Such as "32KiB": in the largest unit that divides it.
std::string size_in_words(Count bytes);

}  // namespace chorus::cli
