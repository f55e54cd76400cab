#include "machine/simulation.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <numeric>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#include "datatype/reduction.hpp"
#include "engine/progress/call.hpp"
#include "machine/heap.hpp"
#include "runtime/address_batch.hpp"
#include "runtime/reports.hpp"

namespace chorus::simulation {

namespace {

std::string how_to_repeat;

/// Has a crash say how to repeat it, even one for which a fibre's stack has no room.
void report_crashes() {
#ifdef __SANITIZE_ADDRESS__
    const auto signals = {SIGABRT};
    __sanitizer_set_death_callback(print_how_to_repeat);
#else
    const auto signals = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    static std::array<std::byte, 64 * KiB> room;
    const stack_t stack{.ss_sp = room.data(), .ss_size = room.size()};
    sigaltstack(&stack, nullptr);
#endif
    struct sigaction action{};
    action.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND);
    action.sa_handler = [](int signal) {
        print_how_to_repeat();
        static_cast<void>(std::raise(signal));
    };
    for (const int signal : signals) sigaction(signal, &action, nullptr);
}

void prepare_process() {
    if (std::exchange(process.lifecycle.started, true)) return;
    const Call call("the simulator");
    predefine_datatypes();
    predefine_operations();
    report_crashes();
}

}  // namespace

void print_how_to_repeat() {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, how_to_repeat.data(), how_to_repeat.size());
}

class Simulation::SimulatedLauncher final : public Launcher {
public:
    SimulatedLauncher(Simulation& simulation, Rank rank) : simulation_(simulation), rank_(rank) {}

    bool publish(std::string_view address) override {
        const Uncharged uncharged;
        simulation_.add_address(rank_, address);
        return false;
    }

    void await_all() override {
        const Call::Unlocked unlocked;
        do {
            simulation_.scheduler.running->pause();
        } while (!simulation_.directory_->has_all_addresses());
    }

    std::string address_of(Rank rank) override { return simulation_.directory_->address(rank); }
    std::span<const Rank> dead_ranks() override { return simulation_.rank(rank_).dead_ranks; }

    bool report(Topic topic, std::string_view /*bytes*/) override {
        if (topic == Topic::leaving) simulation_.survivors.rank_leaves(rank_);
        return topic == Topic::leaving;
    }

private:
    Simulation& simulation_;
    Rank rank_;
};

void Simulation::add_address(Rank owner, std::string_view address) {
    const Rank first = directory_->nodes()[owner];
    if (first == 0) {
        directory_->publish(owner, address);
    } else {
        std::vector<std::string>& addresses = unbatched_[first];
        addresses.resize(rank(owner).node.page().size);
        addresses[directory_->local_rank_of(owner)] = address;
        if (std::ranges::any_of(addresses, &std::string::empty)) return;
        directory_->add_batch(first, batch_of(addresses), static_cast<int>(addresses.size()));
        unbatched_.erase(first);
    }
    if (!directory_->has_all_addresses()) return;
    const Nanoseconds answered = rank(owner).now() + setup.costs.launcher_request;
    for (const auto& waiting : ranks_) waiting->main_thread->wake(answered);
}

Simulation::Simulation(Setup wanted) : setup(std::move(wanted)), scheduler(setup.seed) {
    how_to_repeat = text("The seed is {}. To repeat this: {} --seed {}\n", setup.seed, command_to_repeat, setup.seed);
    if (!failure_context.empty()) how_to_repeat.insert(0, failure_context + "\n");
    prepare_process();
    set_parameters();
    place_ranks();
    process.pool.clear();
    reset_heaps(size());
}

Simulation::~Simulation() {
    ranks_.clear();
    for (const Parameter& earlier : earlier_parameters_) parameter(earlier.name) = earlier;
}

void Simulation::set_parameters() {
    const auto set = [&](std::string_view name, std::string_view value) {
        earlier_parameters_.insert(earlier_parameters_.begin(), parameter(name));
        parameter(name).set(value, "the simulator");
    };
    for (const auto& [name, value] : setup.parameters) set(name, value);
    // Spinning would never end, because code takes no virtual time. A wake-up is charged as if the rank had spun.
    set("spin_time", "0");
    set("yield_time", "0");
}

void Simulation::place_ranks() {
    const Shape& shape = setup.shape;
    const std::uint64_t id = scheduler.random();
    const int total = std::reduce(shape.nodes.begin(), shape.nodes.end());
    if (total > most_ranks) fail(text("{} ranks are more than the simulator's limit of {}", total, most_ranks));
    for (const int ranks : shape.nodes) nodes_.emplace_back(id, ranks, shape.oversubscribed);

    std::vector<std::size_t> node_of;
    std::vector<std::vector<Rank>> members(nodes_.size());
    for (std::size_t node = 0; std::ssize(node_of) < total;) {
        if (std::ssize(members[node]) < shape.nodes[node]) {
            members[node].push_back(static_cast<Rank>(node_of.size()));
            node_of.push_back(node);
        }
        if (shape.round_robin || std::ssize(members[node]) == shape.nodes[node]) node = (node + 1) % nodes_.size();
    }
    directory_.emplace(JobDirectory::Head{.size = total}, members.front());
    for (const std::vector<Rank>& ranks : std::span(members).subspan(1)) directory_->add_node(ranks);

    const std::array secret{scheduler.random(), scheduler.random()};
    for (Rank rank = 0; rank < total; ++rank) {
        SimulatedNode& node = nodes_[node_of[rank]];
        const int local_rank = directory_->local_rank_of(rank);
        const auto domains = static_cast<int>(divide_up(node.page().size, shape.cores_per_numa_domain));
        const int core =
            shape.scattered ? local_rank % domains * shape.cores_per_numa_domain + local_rank / domains : local_rank;
        Job job{.id = id, .rank = rank, .size = total, .secret = secret, .oversubscribed = shape.oversubscribed};
        job.fault_tolerant = !setup.faults.deaths.empty();
        job.memory.page = &node.page();
        if (nodes_.size() > 1) directory_->lend_places_to(job);
        job.state = &node.page().state(local_rank);
        job.launcher = std::make_unique<SimulatedLauncher>(*this, rank);
        ranks_.push_back(std::make_unique<SimulatedRank>(*this, node, core, std::move(job)));
    }
}

void Simulation::start(Program program) {
    program_ = std::move(program);
    for (const auto& rank : ranks_) rank->start(program_);
}

void Simulation::settle() {
    if (!scheduler.run(Scheduler::beginning + setup.time_limit))
        fail_with_waiting_ranks(
            text("the limit of {} ms of simulated time has passed", setup.time_limit / millisecond));
}

void Simulation::finish() {
    settle();
    if (!std::ranges::all_of(ranks_, [](const auto& rank) { return rank->main_thread->ended() || rank->died; }))
        fail_with_waiting_ranks("the job hangs");
    for (const auto& rank : ranks_) {
        if (const std::string left = rank->died ? "" : rank->unfinished_work(); !left.empty())
            fail(text("rank {} has finished, but has {}", rank->job.rank, left));
    }
}

void Simulation::fail(std::string_view why) const {
    static_cast<void>(std::fflush(stdout));
    const std::string line =
        text("The simulation fails after {} simulated ns: {}\n", scheduler.now() - Scheduler::beginning, why);
    static_cast<void>(std::fputs(line.c_str(), stderr));
    print_how_to_repeat();
    _exit(1);
}

void Simulation::fail_with_waiting_ranks(std::string_view why) {
    constexpr int most_listed = 32;
    constexpr std::array places{"at start-up", "in the program", "to finalize", "to end"};
    std::string report(why);
    int waiting = 0;
    for (const auto& rank : ranks_) {
        if (rank->main_thread->ended() || ++waiting > most_listed) continue;
        if (is_dead(rank->job.rank)) {
            report += text("\n  rank {} is dead", rank->job.rank);
            continue;
        }
        report += text("\n  rank {} waits {}", rank->job.rank, places[static_cast<int>(rank->phase)]);
        if (const std::string work = rank->unfinished_work(); !work.empty()) report += text(" ({})", work);
    }
    if (waiting > most_listed) report += text("\n  and {} more", waiting - most_listed);
    fail(report);
}

Count Simulation::touched_shared_bytes() const {
    Count touched = 0;
    for (const SimulatedNode& node : nodes_) touched += node.touched_bytes();
    return touched;
}

Count Simulation::directory_bytes() const {
    struct stat file{};
    fstat(directory_->file(), &file);
    return file.st_blocks * 512;
}

void Simulation::reset_counts() {
    for (const auto& rank : ranks_) {
        rank->sent_in_node = rank->sent_on_network = rank->copied_by_cma = {};
        rank->cache.transfers = rank->cache.path = 0;
    }
    for (SimulatedNode& node : nodes_) {
        for (auto& [number, line] : node.cache_lines) line.path = 0;
    }
}

Count Simulation::longest_path_of_cache_lines() const {
    Count longest = 0;
    for (const auto& rank : ranks_) longest = std::max(longest, rank->cache.path);
    return longest;
}

Wire* Simulation::wire(Rank from, Rank to) {
    if (!rank(from).worker) return nullptr;
    const auto& endpoints = rank(from).worker->endpoints.all();
    return endpoints.contains(to) ? dynamic_cast<Wire*>(endpoints.at(to).link.get()) : nullptr;
}

void Simulation::hold_frames(bool hold) {
    holds_frames_ = hold;
    for (Rank from = 0; from < size() && !hold; ++from) {
        for (Rank to = 0; to < size(); ++to) {
            if (Wire* held = wire(from, to)) held->restart();
        }
    }
}

void Simulation::note_arrival(const Packet& packet, Rank to) {
    history_ = mix(history_ + scheduler.now(), (Count{packet.from} * most_ranks + to) << 8 | packet.frame.kind);
}

}  // namespace chorus::simulation
