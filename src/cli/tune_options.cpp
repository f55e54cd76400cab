#include "cli/tune_options.hpp"

#include <algorithm>
#include <set>

#include "cli/workloads.hpp"
#include "coll/select/catalog.hpp"
#include "os/cpus.hpp"
#include "process/parameters.hpp"

namespace chorus::cli {
namespace {

using Type = Parameter::Type;

constexpr int size_step = 4;

/// Options take the same spellings as parameters, and draw the same complaints.
Parameter checked(Parameter form, std::string_view value) {
    form.set(value, "the command line");
    return form;
}

std::vector<int> read_rank_counts(std::string_view list) {
    std::set<int> counts;
    for (const std::string_view word : split(list, ','))
        counts.insert(static_cast<int>(checked({"--ranks", Type::integer, "4", {}, {}, 2, 1 << 24}, word).number));
    return {counts.begin(), counts.end()};
}

std::vector<int> default_rank_counts() {
    const int cpus = static_cast<int>(allowed_cpus().size());
    std::vector<int> counts{2};
    while (counts.back() < cpus) counts.push_back(std::min(2 * counts.back(), cpus));
    return counts;
}

std::vector<std::string> read_operations(std::string_view list) {
    std::vector<std::string_view> names;
    for (const Workload& workload : workloads()) names.push_back(workload.operation);
    const std::string options = join(names, ",");
    std::vector<std::string> operations;
    for (const std::string_view word : split(list, ','))
        operations.push_back(checked({"--operations", Type::choice, {}, {}, options}, word).value);
    return operations;
}

}  // namespace

TuneOptions::TuneOptions(Words words)
    : rank_counts(default_rank_counts()),
      own_options(words.begin(), std::ranges::find(words, "--")),
      launcher_options(words.subspan(std::min(own_options.size() + 1, words.size()))) {
    for (auto word = own_options.begin(); word != own_options.end(); ++word) {
        const std::string_view option = word->substr(0, word->find('='));
        const auto value = [&] {
            std::string_view given;
            if (option != *word) {
                given = word->substr(option.size() + 1);
            } else if (word + 1 != own_options.end()) {
                given = *++word;
            }
            if (given.empty()) fail(Err::arg, "{} needs a value", option);
            return given;
        };
        if (option == "-n" || option == "--ranks") {
            rank_counts = read_rank_counts(value());
        } else if (option == "--operations") {
            operations = read_operations(value());
        } else if (option == "--largest") {
            largest = checked({"--largest", Type::bytes, "8MiB", {}, {}, sizeof(double), KiB * MiB}, value()).number;
        } else if (option == "--time") {
            time = checked({"--time", Type::duration, "20s"}, value()).number;
        } else if (option == "-o" || option == "--output") {
            output = value();
        } else if (*word == "--table") {
            table = true;
        } else {
            fail(Err::arg, "tune has no option {}; did you mean {}? Options for mpiexec go after --", *word,
                 nearest(option, split("--ranks,--operations,--largest,--time,--output,--table", ',')));
        }
    }
}

std::vector<Race> TuneOptions::races(int ranks) const {
    std::vector<Race> all;
    for (const Workload& workload : workloads()) {
        if (!operations.empty() && std::ranges::count(operations, workload.operation) == 0) continue;
        const AnyCatalog* operation = *std::ranges::find(AnyCatalog::all(), workload.operation, &AnyCatalog::name);
        if (workload.shape == Workload::Shape::empty) {
            all.push_back({&workload, operation, ranks, 0, 0});
            continue;
        }
        const Count blocks = workload.blocks_for(ranks);
        constexpr Count element = sizeof(double);
        for (int count = 1; count == 1 || count * element * blocks <= largest; count *= size_step) {
            const Count bytes = count * element * (workload.shape == Workload::Shape::dealt ? blocks : 1);
            all.push_back({&workload, operation, ranks, count, bytes});
        }
    }
    return all;
}

std::string size_in_words(Count bytes) {
    if (bytes > 0 && bytes % MiB == 0) return text("{}MiB", bytes / MiB);
    if (bytes > 0 && bytes % KiB == 0) return text("{}KiB", bytes / KiB);
    return text("{}B", bytes);
}

}  // namespace chorus::cli
