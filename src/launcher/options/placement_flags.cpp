#include "launcher/options/placement_flags.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launcher/common/words.hpp"
#include "launcher/options/cpu_lists.hpp"

namespace chorus::launcher {
namespace {

struct LevelNames {
    Level level;
    std::string_view names;
};

// Each core is taken to have L1 and L2 caches of its own.
constexpr LevelNames level_names[] = {
    {Level::hwthread, "hwthread thread"},
    {Level::core, "core l1cache l2cache l1dcache l1icache l1ucache l2dcache l2icache l2ucache"},
    {Level::l3cache, "l3cache l3dcache l3icache l3ucache"},
    {Level::numa, "numa"},
    {Level::package, "socket package"},
    {Level::machine, "none slot node board machine"},
};

/// `others` are the flag's values that are not levels.
Level parse_level(const Parser& parser, std::string_view word, std::string_view others) {
    std::vector<std::string_view> known;
    for (const auto& [level, names] : level_names) {
        std::ranges::copy(split(names, ' '), std::back_inserter(known));
        if (std::ranges::count(known, word) > 0) return level;
    }
    fail(Err::arg, "{} takes {}, hwthread, core, l3cache, numa or socket, not '{}'{}", parser.flag, others, word,
         suggestion_for(word, known));
}

/// Splits a value such as "ppr:2:socket:PE=4,SPAN", and puts it in lower case, but for a file's name.
class Fields {
public:
    explicit Fields(std::string_view value) {
        for (const std::string_view field : split(value, ':')) {
            const std::string lower = lower_case(field);
            if (lower.starts_with("file=")) {
                fields_.push_back(text("file={}", field.substr(field.find('=') + 1)));
            } else if (lower.starts_with("pe-list=") || lower.empty()) {
                fields_.push_back(lower);
            } else {
                for (const std::string_view part : split(lower, ',')) fields_.emplace_back(part);
            }
        }
    }

    /// Empty after the last.
    std::string take() { return next_ < fields_.size() ? fields_[next_++] : ""; }

    [[nodiscard]] std::span<const std::string> rest() const { return std::span(fields_).subspan(next_); }

private:
    Words fields_;
    std::size_t next_ = 0;
};

std::string_view value_in(std::string_view field) { return field.substr(field.find('=') + 1); }

struct Modifier {
    std::string_view name;  ///< With a "=" if it has a value.
    void (*apply)(Options&, std::string_view value);
};

void nothing(Options& /*options*/, std::string_view /*value*/) {}

// clang-format off
constexpr Modifier modifiers[] = {
    {"pe=", [](Options& o, std::string_view count) { o.binding.units_per_rank = parse_count(count, "PE"); }},
    {"pe-list=", [](Options& o, std::string_view list) { o.binding.cpu_set = parse_cpu_list(list, true); }},
    {"ordered", [](Options& o, std::string_view) { o.binding.ordered = true; }},
    {"hwtcpus", [](Options& o, std::string_view) { o.binding.unit = Level::hwthread; }},
    {"corecpus", [](Options& o, std::string_view) { o.binding.unit = Level::unset; }},
    {"span", [](Options& o, std::string_view) { o.mapping.spread = Spread::span; }},
    {"oversubscribe", [](Options& o, std::string_view) { o.mapping.may_oversubscribe = true; }},
    {"nooversubscribe", [](Options& o, std::string_view) { o.mapping.may_oversubscribe = false; }},
    {"nolocal", [](Options& o, std::string_view) { o.mapping.avoids_own_host = true; }},
    {"report", [](Options& o, std::string_view) { o.binding.report = true; }},
    {"overload-allowed", nothing}, {"overload", nothing}, {"if-supported", nothing}, {"noinherit", nothing}, {"", nothing},
};
// clang-format on

void apply_modifier(Parser& parser, std::string_view field) {
    const std::size_t equals = field.find('=');
    const std::string_view name = equals == std::string_view::npos ? field : field.substr(0, equals + 1);
    const auto* found = std::ranges::find(modifiers, name, &Modifier::name);
    if (found != std::end(modifiers)) return found->apply(parser.options, value_in(field));
    std::vector<std::string_view> known;
    for (const Modifier& modifier : modifiers) known.push_back(modifier.name);
    parser.ignore(field, known);
}

/// The list of each local rank, from `lists` with `between` them.
void bind_to_lists(Binding& binding, std::string_view lists, char between, auto parse) {
    binding.lists.clear();
    binding.lists_are_by_rank = false;
    for (const std::string_view list : split(lists, between)) binding.lists.push_back(parse(list));
    if (binding.lists.empty()) fail(Err::arg, "a list of CPUs is empty");
}

/// Ranks take the CPUs in the order of the kernel's numbers.
void bind_in_kernels_order(Binding& binding) {
    if (binding.cpu_set.ranges.empty()) binding.cpu_set = {{CpuRange{}}};
    binding.ordered = true;
}

void map_per_part(Parser& parser, Fields& fields) {
    const int count = parse_count(fields.take(), "the number after ppr");
    const Level level = parse_level(parser, fields.take(), "ppr:N: and then node");
    if (level == Level::machine) {
        parser.options.mapping.ranks_per_host = count;
    } else {
        parser.options.binding.map_by = level;
        parser.options.binding.ranks_per_part = count;
    }
}

void map_by_level(Parser& parser, std::string_view name) {
    Binding& binding = parser.options.binding;
    const Level level = parse_level(parser, name, "slot, node, seq, ppr, rankfile, pe-list");
    parser.options.mapping.spread = name == "node" ? Spread::node : Spread::fill;
    if (level == binding.map_by || (level == Level::machine && binding.ranks_per_part > 0)) return;
    binding.map_by = level == Level::machine ? Level::unset : level;
    binding.ranks_per_part = 0;
}

}  // namespace

void map_by(Parser& parser) {
    Binding& binding = parser.options.binding;
    Fields fields(parser.take());
    const std::string kind = fields.take();
    if (kind == "ppr") {
        map_per_part(parser, fields);
    } else if (kind == "seq" || kind == "sequential") {
        parser.options.mapping.sequential = true;
    } else if (kind.empty() || kind.find('=') != std::string::npos) {
        apply_modifier(parser, kind);
    } else if (kind != "rankfile") {
        map_by_level(parser, kind);
    }
    bool lacks_file = kind == "rankfile";
    for (const std::string& field : fields.rest()) {
        if (field.starts_with("file=")) {
            parser.put_back(kind == "rankfile" ? "--rankfile {}" : "--hostfile {}", value_in(field));
            lacks_file = false;
        } else if (parse_integer(field) && binding.map_by != Level::unset) {
            binding.map_width = parse_count(field, "the number of parts");
        } else {
            apply_modifier(parser, parse_integer(field) ? "pe=" + field : field);
        }
    }
    if (lacks_file) fail(Err::arg, "{} rankfile needs :file=FILE", parser.flag);
}

void bind_to(Parser& parser) {
    Binding& binding = parser.options.binding;
    const std::string value = lower_case(parser.take());
    if (value == "rr") return bind_in_kernels_order(binding);
    if (value.starts_with("user:")) {
        binding.bind_to = Level::machine;
        return bind_to_lists(binding, std::string_view(value).substr(value.find(':') + 1), ',',
                             [](std::string_view list) { return parse_cpu_list(list, false, '+'); });
    }
    Fields fields(value);
    const std::string kind = fields.take();
    if (kind == "cpu-list" || kind == "cpulist") {
        binding.bind_to = Level::machine;
    } else if (!kind.empty() || fields.rest().empty()) {
        binding.bind_to = parse_level(parser, kind, "none, rr, user:LIST, cpu-list");
    }
    for (const std::string& field : fields.rest()) {
        if (!parse_integer(field)) {
            apply_modifier(parser, field);
        } else if (const int count = parse_count(field, "the number of parts"); count > 1) {
            binding.units_per_rank = count;
            binding.unit = binding.bind_to;
        }
    }
}

void rank_by(Parser& parser) {
    Options& options = parser.options;
    Fields fields(parser.take());
    const std::string kind = fields.take();
    options.mapping.numbering = kind == "node" ? Spread::node : kind == "span" ? Spread::span : Spread::fill;
    const Level level = kind == "fill"   ? Level::core
                        : kind == "span" ? Level::machine
                                         : parse_level(parser, kind, "slot, node, fill, span");
    options.binding.rank_by = level == Level::machine ? Level::unset : level;
    for (const std::string& field : fields.rest()) {
        if (field == "span") {
            options.mapping.numbering = Spread::span;
        } else if (field == "fill") {
            options.binding.rank_by = Level::core;
        } else {
            parser.ignore(field, std::array<std::string_view, 2>{"span", "fill"});
        }
    }
}

void cpu_set(Parser& parser) { parser.options.binding.cpu_set = parse_cpu_list(parser.take(), true); }

void cpu_bind(Parser& parser) {
    Binding& binding = parser.options.binding;
    std::string value = lower_case(parser.take());
    if (value == "verbose" || value.starts_with("verbose,")) {
        binding.report = true;
        value.erase(0, std::string_view("verbose,").size());
        if (value.empty()) return;
    }
    const std::string_view lists = std::string_view(value).substr(value.find(':') + 1);
    if (value.starts_with("list:")) {
        bind_to_lists(binding, lists, ':', [](std::string_view list) { return parse_cpu_list(list, false); });
    } else if (value.starts_with("mask:")) {
        std::ranges::replace(value, ',', ':');
        bind_to_lists(binding, lists, ':', parse_cpu_mask);
    } else if (value == "depth") {
        bind_in_kernels_order(binding);
    } else {
        binding.bind_to = parse_level(parser, value, "none, depth, list:LIST, mask:LIST");
    }
}

void rank_file(Parser& parser) {
    const std::string path = parser.take();
    RankFile file = parse_rank_file(parser.read(path, "rank file"), path);
    parser.options.mapping.host_of_rank = std::move(file.hosts);
    parser.options.binding.lists = std::move(file.cpus);
    parser.options.binding.lists_are_by_rank = true;
}

void host_file(Parser& parser) {
    const std::string path = parser.take();
    HostList listed = parse_host_file(parser.read(path, "host file"), path);
    const bool of_later_program =
        !parser.options.sections.empty() && !parser.has_all_programs && !parser.is_past_file();
    if (of_later_program && listed == parser.options.hosts) return;  // It goes on in the slots that are left.
    std::ranges::move(listed, std::back_inserter(of_later_program ? parser.section.hosts : parser.options.hosts));
}

void display(Parser& parser) {
    Options& options = parser.options;
    const Fields fields(parser.take());
    for (const std::string& field : fields.rest()) {
        if (field == "allocation" || field == "alloc") {
            options.mapping.show_slots = true;
        } else if (field == "map" || field == "map-devel") {
            options.mapping.show_ranks = options.binding.report = true;
        } else if (field == "bindings" || field == "bind") {
            options.binding.report = true;
        } else {
            parser.ignore(field, std::array<std::string_view, 3>{"allocation", "map", "bindings"});
        }
    }
}

}  // namespace chorus::launcher
