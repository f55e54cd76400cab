#include "launcher/placement/mapping.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/error.hpp"
#include "base/raw_bytes.hpp"
#include "base/soft_set.hpp"
#include "launcher/batch/host_choice.hpp"
#include "launcher/common/words.hpp"
#include "launcher/processes/environment.hpp"
#include "os/cpus.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"
#include "process/settings.hpp"

namespace chorus::launcher {
namespace {

HostList default_hosts(const Options& options, HostChoice& choice) {
    if (!options.hosts.empty()) return options.hosts;
    if (HostList allocated = choice.allocated_slots(); !allocated.empty()) return allocated;
    const bool fills_machine = options.sections.size() == 1 && !options.sections[0].ranks;
    return {{"localhost", fills_machine ? usable_cpus(static_cast<int>(allowed_cpus().size())) : 1}};
}

int soft_size(std::string_view set, int most) {
    const int largest = largest_in_set(set, most).value_or(0);
    if (largest == 0) fail(Err::arg, "-soft {} allows no number of ranks from 1 to {}", set, most);
    return largest;
}

/// Hands out the slots of a list of hosts in order, and starts over when they are used up.
class Slots {
public:
    Slots(HostList hosts, const Options& options) : hosts_(std::move(hosts)), round_robin_(options.round_robin) {
        std::erase_if(hosts_, [](const HostEntry& host) { return host.slots == 0; });
        if (hosts_.empty()) fail(Err::arg, "none of the hosts has a slot");
        if (options.ranks_per_host == 0) return;
        std::map<std::string, int> mentions;
        std::erase_if(hosts_, [&](const HostEntry& host) { return mentions[host.name]++ > 0; });
        for (HostEntry& host : hosts_) host.slots = options.ranks_per_host;
    }

    [[nodiscard]] int total() const {
        Count sum = 0;
        for (const HostEntry& host : hosts_) sum += host.slots.value_or(1);
        return static_cast<int>(std::min<Count>(sum, most_ranks));
    }

    /// The host of each of so many ranks.
    [[nodiscard]] std::vector<std::string_view> deal(int ranks) const {
        std::vector<std::string_view> dealt;
        std::vector<int> taken(hosts_.size());
        // Where no slots are given, neighbouring ranks stay together, since they tend to talk most.
        const bool evenly = std::ranges::none_of(hosts_, [](const HostEntry& host) { return host.slots.has_value(); });
        const int size = static_cast<int>(hosts_.size());
        std::vector<int> unfilled(size);  // The hosts that have not reached their max_slots.
        std::iota(unfilled.begin(), unfilled.end(), 0);
        for (Count round = 1; std::ssize(dealt) < ranks; ++round) {
            std::erase_if(unfilled, [&](int i) { return taken[i] == hosts_[i].max_slots; });
            if (unfilled.empty())
                fail(Err::arg, "{} ranks are asked for, but max_slots allows only {}", ranks, dealt.size());
            const auto room_on = [&](int i) {
                const int slots = evenly ? (ranks + size - 1 - i) / size : hosts_[i].slots.value_or(1);
                const Count most = std::min<Count>(slots * round, hosts_[i].max_slots.value_or(most_ranks));
                return std::min(most - taken[i], ranks - std::ssize(dealt));
            };
            // Full hosts drop out, so that many small ones are not visited again for each rank of a large one.
            for (std::vector<int> free = unfilled; !free.empty();) {
                for (const int i : free) {
                    const Count count = round_robin_ ? std::min<Count>(room_on(i), 1) : room_on(i);
                    dealt.insert(dealt.end(), count, hosts_[i].name);
                    taken[i] += static_cast<int>(count);
                }
                std::erase_if(free, [&](int i) { return room_on(i) == 0; });
            }
        }
        return dealt;
    }

private:
    HostList hosts_;
    bool round_robin_;
};

/// Places the ranks of the programs from `first` up to `end`, which share their hosts.
void place_ranks(const Options& options, std::size_t first, std::size_t end, JobMap& map, HostChoice& choice) {
    const HostList& named = options.sections[first].hosts;
    const Slots slots(named.empty() ? default_hosts(options, choice) : named, options);
    std::vector<int> programs;
    for (std::size_t i = first; i < end; ++i) {
        const Section& section = options.sections[i];
        const int most = section.ranks.value_or(end - first == 1 ? slots.total() : 1);
        programs.insert(programs.end(), section.soft.empty() ? most : soft_size(section.soft, most),
                        static_cast<int>(i));
        if (map.spec.placements.size() + programs.size() > most_ranks)
            fail(Err::arg, "the programs have more than {} ranks together, which is the limit", most_ranks);
    }
    for (auto program = programs.begin(); const std::string_view name : slots.deal(static_cast<int>(programs.size())))
        map.spec.placements.push_back({choice.number_of(name), *program++});
}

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
    HostChoice choice(options, map);
    for (std::size_t first = 0, end = 0; first < sections.size(); first = end) {
        for (end = first + 1; end < sections.size() && sections[end].hosts.empty();) ++end;
        place_ranks(options, first, end, map, choice);
    }
    for (const Section& section : sections) spec.programs.push_back(section.program);
    spec.variables = options.environment;
    if (options.input_rank >= std::ssize(spec.placements)) {
        fail(Err::arg, "--stdin names rank {}, but the job has {} ranks", options.input_rank, spec.placements.size());
    }
    if (options.debugged_rank >= std::ssize(spec.placements)) {
        fail(Err::arg, "--gdb names rank {}, but the job has {} ranks", options.debugged_rank, spec.placements.size());
    }
    const auto random = draw_random<std::array<std::uint64_t, 3>>();
    spec.id = random[0];
    spec.secret = {random[1], random[2]};
    spec.binding = options.binding;
    // A spawned job cannot know which CPUs its parent and siblings keep busy.
    if (options.spawned_by != 0 && spec.binding.bind_to == Level::unset) spec.binding.bind_to = Level::machine;
    spec.input_rank = options.spawned_by != 0 ? -1 : options.input_rank;
    spec.debugged_rank = options.debugged_rank;
    if (spec.debugged_rank >= 0) spec.input_rank = spec.debugged_rank;
    spec.kill_delay = parameter("kill_delay").number;
    spec.link_timeout = parameter("link_timeout").number;
    choice.settle();
    return map;
}

}  // namespace chorus::launcher
