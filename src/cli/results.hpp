// The times that the tuner measured, and the rules and the table that follow from them.
#pragma once

#include "cli/tune_options.hpp"
#include "coll/select/catalog.hpp"

namespace chorus::cli {

struct Timing {
    const Algorithm* algorithm;
    double seconds;  ///< For one call.
};

struct Result {
    Race race;
    const Algorithm* built_in;    ///< What runs without a rules file.
    std::vector<Timing> timings;  ///< The same algorithms, in the same order, at each size.
};

/// How a result travels from rank 0 to the command: as a line of output, to which the launcher may add a label.
std::string line_of(const Result& result);
bool holds_result(std::string_view line);
Result read_result(std::string_view line, const Race& race);

/// Both take results by ascending rank count, then in the order of TuneOptions::races.
std::string rules_file(std::span<const Result> results);
std::string table(std::span<const Result> results);

}  // namespace chorus::cli
