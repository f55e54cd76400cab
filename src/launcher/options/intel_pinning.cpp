#include "launcher/options/intel_pinning.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "launcher/common/words.hpp"
#include "launcher/options/cpu_lists.hpp"

namespace chorus::launcher {
namespace {

using Shape = std::pair<std::string_view, Level>;

constexpr Shape domain_shapes[] = {
    {"core", Level::core},      {"cache1", Level::core},   {"cache2", Level::core},
    {"cache3", Level::l3cache}, {"cache", Level::l3cache}, {"numa", Level::numa},
    {"socket", Level::package}, {"sock", Level::package},  {"node", Level::machine},
};

constexpr Shape processor_sets[] = {{"all", Level::hwthread}, {"allcores", Level::core}};

Level level_named(std::string_view name, std::span<const Shape> shapes) {
    const auto found = std::ranges::find(shapes, name, &Shape::first);
    return found != shapes.end() ? found->second : Level::unset;
}

bool is_undecided(const Binding& binding) { return binding.is_default() && binding.map_by == Level::unset; }

void pass_over(Parser& parser, std::string_view value) {
    parser.options.remarks.push_back(
        text("{}={} has no effect in this form; use --bind-to and --map-by", parser.flag, value));
}

/// Intel's default is "bunch": each socket and NUMA domain gets its share of the ranks, and those are consecutive.
void set_order(Binding& binding, std::string_view order) {
    if (order == "compact" || order == "range" || binding.bind_to == Level::machine) return;
    binding.map_by = std::max(binding.bind_to, Level::numa);
    binding.scatters = true;
    if (order != "scatter") binding.rank_by = Level::core;
}

}  // namespace

void pin_to_domains(Parser& parser, std::string_view value) {
    Binding& binding = parser.options.binding;
    if (!is_undecided(binding)) return;
    if (value.starts_with('[') && value.ends_with(']') && value.size() > 2) {
        for (const std::string_view mask : split(value.substr(1, value.size() - 2), ','))
            binding.lists.push_back(parse_cpu_mask(mask));
        return;
    }
    std::string size = lower_case(value);
    if (size.ends_with(":compact")) size.resize(size.find(':'));
    if (size == "omp") {
        const std::string_view threads = parser.inherited.get("OMP_NUM_THREADS").value_or("");
        size = threads.empty() ? "node" : trimmed(threads.substr(0, threads.find(',')));
    }
    if (size == "auto") return;  // Even shares are our default too.
    if (parse_integer(size)) {
        binding.bind_to = binding.unit = Level::hwthread;
        binding.units_per_rank = parse_count(size, "the size of a domain");
    } else if (const Level level = level_named(size, domain_shapes); level != Level::unset) {
        binding.bind_to = level;
    } else {
        return pass_over(parser, value);
    }
    set_order(binding, lower_case(parser.inherited.get("I_MPI_PIN_ORDER").value_or("")));
}

void pin_to_processors(Parser& parser, std::string_view value) {
    Binding& binding = parser.options.binding;
    if (!is_undecided(binding) || parser.inherited.get("I_MPI_PIN_DOMAIN")) return;
    if (value.find_first_not_of("0123456789,- ") == std::string_view::npos) {
        binding.cpu_set = parse_cpu_list(value, false);
        binding.ordered = true;
        return;
    }
    const std::string lower = lower_case(value);
    const auto fields = split(lower, ':');
    const Level level = level_named(fields[0].empty() ? "allcores" : fields[0], processor_sets);
    const std::string_view order = fields.size() > 1 ? fields[1] : "map=bunch";
    if (level == Level::unset || fields.size() > 2 || !order.starts_with("map=")) return pass_over(parser, value);
    binding.bind_to = level;
    set_order(binding, order.substr(order.find('=') + 1));
}

}  // namespace chorus::launcher
