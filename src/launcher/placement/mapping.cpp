#include "launcher/placement/mapping.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/raw_bytes.hpp"
#include "base/soft_set.hpp"
#include "launcher/batch/host_choice.hpp"
#include "launcher/common/words.hpp"
#include "launcher/placement/binding.hpp"
#include "launcher/placement/slots.hpp"
#include "launcher/placement/universe.hpp"
#include "launcher/processes/environment.hpp"
#include "os/cpus.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"
#include "process/settings.hpp"

namespace chorus::launcher {
namespace {

int soft_size(std::string_view set, int most) {
    const int largest = largest_in_set(set, most).value_or(0);
    if (largest == 0) fail(Err::arg, "-soft {} allows no number of ranks from 1 to {}", set, most);
    return largest;
}

/// Decides the host of each rank.
class Mapper {
public:
    Mapper(const Options& options, JobMap& map, HostChoice& choice)
        : options_(options), mapping_(options.mapping), map_(map), choice_(choice) {}

    /// Places the ranks of the programs from `first` up to `end`, which share their hosts.
    void place_ranks(std::size_t first, std::size_t end) {
        const HostList given = hosts_for(options_.sections[first]);
        const Slots slots(one_turn_each(given), ranks_per_host());
        const HostList& counted = mapping_.may_oversubscribe && mapping_.ranks_per_host > 0 ? slots.hosts() : given;
        hosts_.insert(hosts_.end(), counted.begin(), counted.end());

        // Beside programs on other hosts, one that names none and has no allocation is a single rank here.
        const bool fills = end - first == 1 && (options_.sections.size() == 1 || !is_machine_alone_ ||
                                                !options_.sections[first].hosts.empty() || ranks_per_host() > 0);
        const int listed = static_cast<int>(mapping_.host_of_rank.size() - map_.spec.placements.size());
        const int room = mapping_.host_of_rank.empty() ? slots.total() : std::max(listed, 1);
        const std::vector<int> programs = program_of_each_rank(first, end, fills ? room : 1);
        const int ranks = static_cast<int>(programs.size());
        const HostNames names = mapping_.host_of_rank.empty() ? deal(slots, ranks) : from_rank_file(given, ranks);
        for (auto program = programs.begin(); const std::string_view name : names)
            map_.spec.placements.push_back({choice_.number_of(name), *program++});
    }

    /// Each once, with its slots.
    [[nodiscard]] HostList hosts() const {
        // Where Open MPI is not told a host's slots, it allows a rank for each core.
        return merged(hosts_, mapping_.may_oversubscribe ? 1 : own_slots());
    }

private:
    /// Other hosts are taken to be like this one.
    [[nodiscard]] int parts_per_host(Level level) const {
        return count_parts(arrange(allowed_cpus()), options_.binding, level);
    }

    [[nodiscard]] int own_slots() const {
        const Binding& binding = options_.binding;
        if (binding.cpu_set.ranges.empty()) return usable_cpus(static_cast<int>(allowed_cpus().size()));
        const bool in_cores = binding.cpu_set.logical && binding.unit != Level::hwthread;
        return parts_per_host(in_cores ? Level::core : Level::hwthread);
    }

    int ranks_per_host() {
        Binding& binding = map_.spec.binding;
        if (mapping_.ranks_per_host > 0 || binding.ranks_per_part == 0) return mapping_.ranks_per_host;
        if (binding.parts_assumed == 0) binding.parts_assumed = parts_per_host(binding.map_by);
        return static_cast<int>(std::min<Count>(Count{binding.parts_assumed} * binding.ranks_per_part, most_ranks));
    }

    HostList hosts_for(const Section& section) {
        HostList hosts = section.hosts.empty() ? options_.hosts : section.hosts;
        if (hosts.empty()) hosts = choice_.allocated_slots();
        if (hosts.empty()) {
            is_machine_alone_ = true;
            hosts = {{"localhost", own_slots()}};
        }
        const auto is_own = [&](const HostEntry& host) { return choice_.is_this_machine(host.name); };
        if (mapping_.avoids_own_host && std::erase_if(hosts, is_own) > 0 && hosts.empty())
            fail(Err::arg, "no rank is to run on this host, but there is no other; name some with --host");
        if (mapping_.prefers_own_host) std::ranges::stable_partition(hosts, is_own);
        const bool mixed = std::ranges::any_of(hosts, [](const HostEntry& host) { return host.slots.has_value(); });
        for (HostEntry& host : hosts) {
            if (mixed && !mapping_.may_oversubscribe && !host.slots) host.slots = own_slots();
            if (mapping_.sequential) host.slots = 1;
        }
        return hosts;
    }

    /// Where hosts take turns, each gets one, even if it is listed once for each slot, as PBS does.
    [[nodiscard]] HostList one_turn_each(const HostList& hosts) const {
        if (mapping_.spread == Spread::fill || mapping_.sequential) return hosts;
        HostList once = merged(hosts, 1);
        return once.size() < hosts.size() ? once : hosts;
    }

    [[nodiscard]] std::vector<int> program_of_each_rank(std::size_t first, std::size_t end, int by_default) const {
        std::vector<int> programs;
        for (std::size_t i = first; i < end; ++i) {
            const Section& section = options_.sections[i];
            const int most = section.ranks.value_or(by_default);
            programs.insert(programs.end(), section.soft.empty() ? most : soft_size(section.soft, most),
                            static_cast<int>(i));
            if (map_.spec.placements.size() + programs.size() > most_ranks)
                fail(Err::arg, "the programs have more than {} ranks together, which is the limit", most_ranks);
        }
        return programs;
    }

    [[nodiscard]] int per_turn(Spread spread) const {
        if (spread != Spread::span) return spread == Spread::node ? 1 : most_ranks;
        const Binding& binding = options_.binding;
        return parts_per_host(binding.rank_by > Level::core ? binding.rank_by : std::max(binding.map_by, Level::core));
    }

    [[nodiscard]] HostNames deal(const Slots& slots, int ranks) const {
        const HostNames dealt = slots.deal(ranks, per_turn(mapping_.spread));
        return mapping_.numbering ? in_turns(dealt, per_turn(*mapping_.numbering)) : dealt;
    }

    /// The names stay valid until the next call.
    HostNames from_rank_file(const HostList& given, int ranks) {
        const std::size_t first = map_.spec.placements.size();
        if (first + ranks > mapping_.host_of_rank.size()) {
            fail(Err::arg, "the job has {} ranks, but the rank file places only {}", first + ranks,
                 mapping_.host_of_rank.size());
        }
        numbered_hosts_ = merged(given, 1);
        HostNames names;
        for (const std::string_view name : std::span(mapping_.host_of_rank).subspan(first, ranks)) {
            const auto number = name.starts_with("+n") ? parse_integer(name.substr(2)) : std::nullopt;
            if (number >= std::ssize(numbered_hosts_))
                fail(Err::arg, "the rank file names {}, but the hosts end at +n{}", name, numbered_hosts_.size() - 1);
            names.push_back(number ? numbered_hosts_[*number].name : name);
        }
        return names;
    }

    const Options& options_;
    const Mapping& mapping_;
    JobMap& map_;
    HostChoice& choice_;
    HostList hosts_;  ///< Of all programs so far.
    HostList numbered_hosts_;
    bool is_machine_alone_ = false;  ///< The first programs have neither hosts nor an allocation.
};

void append(Words& to, const Words& more) { to.insert(to.end(), more.begin(), more.end()); }

}  // namespace

void apply_parameters(const Options& options) {
    Environment environment;
    for (const std::string& assignment : options.environment) {
        if (assignment.starts_with("CHORUS_") || assignment.starts_with(open_mpi_variable_prefix))
            environment.set(assignment);
    }
    std::vector<std::string_view> names = split(value_of_variable(set_by_launcher_variable), ',');
    for (const Setting& setting : options.settings) {
        Parameter& known = parameter(setting.name);
        known.set(setting.value, "mpiexec --set");
        environment.set(known.variable(), setting.value);
        if (std::ranges::count(names, known.name) == 0) names.emplace_back(known.name);
    }
    if (!names.empty()) environment.set(set_by_launcher_variable, join(names, ","));
    environment.install();
    pass_on_settings();
    read_parameters_from_environment();  // Rank 0 prints the warnings, as it does under any launcher.
    for (const Section& section : options.sections) {
        for (const std::string_view assignment : section.program.environment) {
            if (!assignment.starts_with("CHORUS_")) continue;
            const std::string_view name = assignment.substr(0, assignment.find('='));
            const std::string_view value = assignment.substr(name.size() + 1);
            const auto known = std::ranges::find(parameters(), name, &Parameter::variable);
            if (known != parameters().end() && !value.empty()) Parameter(*known).set(value, "mpiexec -env");
        }
    }
}

JobMap map_job(const Options& options) {
    // Otherwise the host's name would be the first word of the command, and be run.
    if (!options.launcher.empty() && split_words(options.launcher).empty())
        fail(Err::arg, "the launcher is '{}', which names no command", options.launcher);
    JobMap map;
    JobSpec& spec = map.spec;
    const std::vector<Section>& sections = options.sections;
    spec.binding = options.binding;
    HostChoice choice(options, map);
    Mapper mapper(options, map, choice);
    for (std::size_t first = 0, end = 0; first < sections.size(); first = end) {
        for (end = first + 1; end < sections.size() && sections[end].hosts.empty();) ++end;
        mapper.place_ranks(first, end);
    }
    for (const Section& section : sections) spec.programs.push_back(section.program);
    spec.variables = options.environment;
    // For parameters, apply_parameters() has put what wins in this process's environment.
    const Environment settled;
    for (std::string& assignment : spec.variables) {
        const std::string name = assignment.substr(0, assignment.find('='));
        if (const auto value = settled.get(name); value && name.starts_with("CHORUS_"))
            assignment = text("{}={}", name, *value);
    }
    spec.merge_errors = options.merge_errors;
    if (options.input_rank >= std::ssize(spec.placements)) {
        fail(Err::arg, "--stdin names rank {}, but the job has {} ranks", options.input_rank, spec.placements.size());
    }
    if (options.debugged_rank >= std::ssize(spec.placements)) {
        fail(Err::arg, "--gdb names rank {}, but the job has {} ranks", options.debugged_rank, spec.placements.size());
    }
    const auto random = draw_random<std::array<std::uint64_t, 3>>();
    spec.id = random[0];
    spec.secret = {random[1], random[2]};
    // A spawned job cannot know which CPUs its parent and siblings keep busy.
    if (options.spawned_by != 0 && spec.binding.bind_to == Level::unset) spec.binding.bind_to = Level::machine;
    spec.input_rank = options.spawned_by != 0 ? -1 : options.input_rank;
    spec.debugged_rank = options.debugged_rank;
    if (spec.debugged_rank >= 0) spec.input_rank = spec.debugged_rank;
    spec.fault_tolerant = parameter("fault_tolerance").number != 0;
    spec.kill_delay = parameter("kill_delay").number;
    spec.link_timeout = parameter("link_timeout").number;
    spec.checkpoint_signal = options.checkpoints.signal;
    choice.settle();

    const Universe universe(mapper.hosts(), map, choice);
    if (!options.mapping.may_oversubscribe) universe.refuse_oversubscription();
    append(spec.variables, universe.variables(options.spawned_by != 0));
    if (options.mapping.show_slots) append(map.remarks, universe.describe_slots());
    if (options.mapping.show_ranks) append(map.remarks, describe_ranks(map));
    return map;
}

}  // namespace chorus::launcher
