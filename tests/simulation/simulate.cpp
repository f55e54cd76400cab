// The `simulate` command: what one collective costs on a machine of a chosen shape.
#include <cstdio>
#include <numeric>

#include "construct/topologies.hpp"
#include "machine/heap.hpp"
#include "machine/stage.hpp"
#include "machine/trial.hpp"

namespace chorus::simulation {

namespace {

constexpr const char* usage = R"(usage: simulate [OPTION...] OPERATION[:ALGORITHM] [SIZE]

Runs a collective on simulated ranks, checks its result, and prints what it has cost.
SIZE is a rank's block, or a reduction's array, in multiples of 8 bytes (default 8).

  --nodes N                   how many nodes there are (1)
  --ranks-per-node N[,N...]   a list is repeated for as many nodes as there are (8)
  --cores-per-socket N        (32)
  --cores-per-numa N          (16)
  --cores-per-cache N         (8)
  --round-robin               deal the ranks to the nodes in turn
  --scattered                 deal a node's ranks to its NUMA domains in turn
  --oversubscribed            have the library think that ranks share cores
  --faults                    add delays, refused sends, descheduling and failing CMA
  --set NAME=VALUE            set one of the library's parameters
  --root N                    (0)
  --seed N                    (1)
)";

/// All ranks' buffers are in this one process.
constexpr Count most_buffer_bytes = 4096 * MiB;

struct Question {
    Setup setup;
    const AnyCatalog* operation = nullptr;
    const Algorithm* algorithm = nullptr;  ///< Null for the library's choice.
    Count bytes = 8;
    Rank root = 0;
};

int number_for(std::string_view option, std::string_view value) {
    const std::optional<std::int64_t> number = parse_integer(value);
    if (!number || *number < 1 || *number > most_ranks)
        fail(Err::arg, "{} takes a number from 1 to {}, not '{}'", option, most_ranks, value);
    return static_cast<int>(*number);
}

void read_operation(Question& question, std::string_view word) {
    const std::string_view name = word.substr(0, word.find(':'));
    std::vector<std::string_view> names;
    for (const AnyCatalog* operation : AnyCatalog::all()) {
        names.push_back(operation->name);
        if (operation->name == name) question.operation = operation;
    }
    if (question.operation == nullptr)
        fail(Err::arg, "there is no operation '{}'; there are {}", name, join(names, ", "));
    if (name == word) return;
    const std::string_view algorithm = word.substr(name.size() + 1);
    question.algorithm = question.operation->find(algorithm);
    if (question.algorithm == nullptr)
        fail(Err::arg, "{} has no algorithm '{}'; it has {}", name, algorithm, question.operation->algorithm_names());
}

void read_size(Question& question, std::string_view word) {
    Parameter size{.name = "SIZE", .type = Parameter::Type::bytes, .most = most_buffer_bytes};
    size.set(word, "SIZE");
    if (size.number % 8 != 0) fail(Err::arg, "SIZE is {} bytes, which is not a multiple of 8", size.number);
    question.bytes = size.number;
}

void require_room(const Question& question) {
    const std::vector<int>& nodes = question.setup.shape.nodes;
    const Count ranks = std::reduce(nodes.begin(), nodes.end(), Count{0});
    if (ranks > most_ranks) fail(Err::arg, "that is {} ranks, and the limit is {}", ranks, most_ranks);
    const std::string_view name = question.operation->name;
    const bool block_for_each =
        name.starts_with("allgather") || name.starts_with("alltoall") || name.starts_with("reduce_scatter");
    const Count total = 3 * question.bytes * ranks * (block_for_each ? ranks : 1);
    if (total > most_buffer_bytes)
        fail(Err::arg, "the ranks' buffers would take {} MiB, and the limit is {}", total / MiB,
             most_buffer_bytes / MiB);
}

Question read_question(std::span<char*> arguments) {
    Question question;
    Setup& setup = question.setup;
    int nodes = 0;
    std::vector<int> sizes{8};
    std::vector<std::string_view> words;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const std::string_view option = arguments[i];
        const auto value = [&] {
            if (++i == arguments.size()) fail(Err::arg, "{} needs a value", option);
            return std::string_view(arguments[i]);
        };
        if (option == "--nodes") {
            nodes = number_for(option, value());
        } else if (option == "--ranks-per-node") {
            sizes.clear();
            for (const std::string_view size : chorus::split(value(), ',')) sizes.push_back(number_for(option, size));
            if (sizes.empty()) fail(Err::arg, "{} needs a value", option);
        } else if (option == "--cores-per-socket") {
            setup.shape.cores_per_socket = number_for(option, value());
        } else if (option == "--cores-per-numa") {
            setup.shape.cores_per_numa_domain = number_for(option, value());
        } else if (option == "--cores-per-cache") {
            setup.shape.cores_per_cache = number_for(option, value());
        } else if (option == "--round-robin") {
            setup.shape.round_robin = true;
        } else if (option == "--scattered") {
            setup.shape.scattered = true;
        } else if (option == "--oversubscribed") {
            setup.shape.oversubscribed = true;
        } else if (option == "--faults") {
            setup.faults = Faults::survivable();
        } else if (option == "--set") {
            const std::string_view setting = value();
            const std::size_t equals = setting.find('=');
            if (equals == std::string_view::npos) fail(Err::arg, "--set takes NAME=VALUE, not '{}'", setting);
            setup.parameters.emplace_back(setting.substr(0, equals), setting.substr(equals + 1));
        } else if (option == "--root") {
            const std::string_view root = value();
            question.root = root == "0" ? 0 : number_for(option, root);
        } else if (option == "--seed") {
            const std::optional<std::int64_t> seed = parse_integer(value());
            if (!seed || *seed < 0) fail(Err::arg, "--seed takes a number from 0 on, not '{}'", arguments[i]);
            setup.seed = *seed;
        } else if (option.starts_with("-")) {
            fail(Err::arg, "there is no option {}; see --help", option);
        } else {
            words.push_back(option);
        }
    }
    if (words.empty() || words.size() > 2) fail(Err::arg, "name one operation, and at most one size; see --help");
    read_operation(question, words[0]);
    if (words.size() == 2) read_size(question, words[1]);

    if (nodes != 0 && nodes < std::ssize(sizes))
        fail(Err::arg, "--ranks-per-node lists {} nodes, but --nodes is {}", sizes.size(), nodes);
    setup.shape.nodes.resize(std::max<std::size_t>(nodes, sizes.size()));
    for (std::size_t node = 0; node < setup.shape.nodes.size(); ++node)
        setup.shape.nodes[node] = sizes[node % sizes.size()];
    require_room(question);
    return question;
}

/// The ranks of a simulation, ready to run the collective again and again.
class Experiment {
public:
    Experiment(const Question& question, const Setup& setup) : stage(setup), question_(question), comms_(stage.size()) {
        const char* obstacle = nullptr;
        for (Rank rank = 0; rank < stage.size(); ++rank) heap_at_start.push_back(heap_of(rank).now);
        stage.on_all([&](Comm& world) {
            Ref<Comm>& comm = comms_[world.rank()] = world;
            if (question.operation->name.starts_with("neighbor"))
                comm = create_grid(world, {balanced_factors(world.size(), 2), {true, true}}, world.size());
            Trial trial(*comm, *question.operation, {question.bytes / 8});
            if (question.algorithm != nullptr) obstacle = trial.obstacle(*question.algorithm);
            if (question.algorithm != nullptr && obstacle == nullptr) trial.force(*question.algorithm);
            algorithm = &trial.chosen();
        });
        if (obstacle != nullptr)
            fail(Err::arg, "{}:{} {}", question.operation->name, question.algorithm->name, obstacle);
        // The first calls open endpoints, take shared areas and touch both sets of their cells.
        run();
        run();
        stage.reset_counts();
        time = run();
    }

    Stage stage;
    const Algorithm* algorithm = nullptr;
    std::vector<Count> heap_at_start;
    Nanoseconds time = 0;

private:
    Nanoseconds run() {
        return stage.on_all([&](Comm& world) {
            Trial trial(*comms_[world.rank()], *question_.operation, {question_.bytes / 8, question_.root});
            trial.run();
            if (const std::string mistake = trial.mistake(); !mistake.empty()) stage.fail(mistake);
        });
    }

    const Question& question_;
    std::vector<Ref<Comm>> comms_;
};

Count count_steps(const Question& question) {
    Setup setup = question.setup;
    setup.costs = Costs::unit();
    setup.faults = {};
    setup.window = std::numeric_limits<int>::max();
    setup.time_limit = 10'000'000 * Costs::step;
    return Experiment(question, setup).time / Costs::step;
}

std::string answer(const Question& question) {
    const Count steps = count_steps(question);
    Setup setup = question.setup;
    setup.exact_heap = setup.cache_lines = true;
    Experiment experiment(question, setup);
    Stage& stage = experiment.stage;
    const int ranks = stage.size();

    std::string report = text("{}:{} of {} bytes; ranks: {}, nodes: {}, seed: {}\n\n{:<28}{:>14}{:>14}{:>14}\n",
                              question.operation->name, experiment.algorithm->name, question.bytes, ranks,
                              setup.shape.nodes.size(), setup.seed, "", "total", "mean a rank", "most a rank");
    const auto add_row = [&](const char* label, auto of_rank) {
        Count total = 0;
        Count most = 0;
        for (Rank rank = 0; rank < ranks; ++rank) {
            total += of_rank(rank);
            most = std::max(most, of_rank(rank));
        }
        report += text("{:<28}{:>14}{:>14.1f}{:>14}\n", label, total, static_cast<double>(total) / ranks, most);
    };
    add_row("messages within nodes", [&](Rank rank) { return stage.rank(rank).sent_in_node.messages; });
    add_row("messages between nodes", [&](Rank rank) { return stage.rank(rank).sent_on_network.messages; });
    add_row("frames between nodes", [&](Rank rank) { return stage.rank(rank).sent_on_network.frames; });
    add_row("bytes within nodes", [&](Rank rank) { return stage.rank(rank).sent_in_node.bytes; });
    add_row("bytes between nodes", [&](Rank rank) { return stage.rank(rank).sent_on_network.bytes; });
    add_row("bytes by CMA", [&](Rank rank) { return stage.rank(rank).copied_by_cma.bytes; });
    add_row("cache-line transfers", [&](Rank rank) { return stage.rank(rank).cache.transfers; });
    add_row("heap bytes after start-up", [&](Rank rank) { return experiment.heap_at_start[rank]; });
    add_row("heap bytes at the peak", [&](Rank rank) { return heap_of(rank).peak; });
    const Count shared = stage.touched_shared_bytes();
    report += text("{:<28}{:>14}{:>14.1f}\n\n", "shared bytes touched", shared, static_cast<double>(shared) / ranks);
    return report + text(
                        "steps: {}\ncache-line transfers on the longest path: {}\n"
                        "simulated time: {:.2f} us (from assumed costs; not a measurement)\n",
                        steps, stage.longest_path_of_cache_lines(), static_cast<double>(experiment.time) / microsecond);
}

}  // namespace

}  // namespace chorus::simulation

int main(int count, char** arguments) {
    using namespace chorus::simulation;
    const std::vector<std::string_view> words(arguments, arguments + count);
    if (std::ranges::count(words, "--help") > 0) return std::fputs(usage, stdout) < 0 ? 1 : 0;
    command_to_repeat = chorus::join(words, " ");
    try {
        return std::fputs(answer(read_question({arguments + 1, arguments + count})).c_str(), stdout) < 0 ? 1 : 0;
    } catch (const std::exception& exception) {
        static_cast<void>(std::fprintf(stderr, "simulate: %s\n", exception.what()));
        return 2;
    }
}
