#include "launcher/tree/host_tree.hpp"

#include <algorithm>

#include "base/encoding.hpp"

namespace chorus::launcher {
namespace {

constexpr Nanoseconds time_to_gather_a_branch = 50 * microsecond;

/// Ranks finalize at much the same time. If that ends them, the sum goes up at once.
constexpr Nanoseconds time_to_gather_profiles = 200 * millisecond;

}  // namespace

bool HostTree::all(auto property) const { return std::ranges::all_of(branches_, property); }

void HostTree::merge(Branch& /*branch*/, auto& event) { listener_(std::move(event)); }

void HostTree::merge(Branch& branch, Quiescence& event) {
    branch.quiescent = event.quiescent;
    branch.idle = event.idle;
    const Quiescence of_all{all(&Branch::quiescent), all(&Branch::idle)};
    if (std::exchange(quiescence_, of_all) != of_all) listener_(of_all);
}

void HostTree::merge(Branch& /*branch*/, StatusSamples& event) {
    std::ranges::copy(event.samples, std::back_inserter(samples_[event.question]));
    pass_on_soon();
}

void HostTree::merge(Branch& /*branch*/, Addresses& event) {
    std::ranges::move(event.batches, std::back_inserter(addresses_.batches));
    pass_on_soon();
}

/// What comes within a short time is passed on together. Waiting for all would let a silent host hold up the rest.
void HostTree::pass_on_soon() {
    if (pass_on_.is_set()) return;
    loop_.set(pass_on_, now() + static_cast<Nanoseconds>(branches_.size() - 1) * time_to_gather_a_branch,
              [this] { pass_on(); });
}

void HostTree::pass_on() {
    for (auto& [question, samples] : std::exchange(samples_, {}))
        listener_(StatusSamples{question, std::move(samples)});
    if (!addresses_.batches.empty()) listener_(std::exchange(addresses_, {}));
}

/// Profiles are added up, so that each process reads one for each of its branches, and not one for each rank below it.
void HostTree::merge(Branch& /*branch*/, Report& event) {
    if (event.topic == Topic::last_records_sent && profile_) return after_profile_.push_back(std::move(event));
    if (event.topic != Topic::profile) return listener_(std::move(event));
    if (!profile_) {
        profile_.emplace(job_size_);
        loop_.set(pass_on_profile_, now() + time_to_gather_profiles, [this] { pass_on_profile(); });
    }
    try {
        profile_->add(decoded<Profile>(event.bytes));
    } catch (const std::exception&) {
        listener_(std::move(event));  // The front end says that it is damaged, and fails the job.
    }
}

void HostTree::pass_on_profile() {
    pass_on_profile_.cancel();
    if (const auto sum = std::exchange(profile_, std::nullopt))
        listener_(Report{proc_null, Topic::profile, encoded(sum->packed())});
    for (Report& report : std::exchange(after_profile_, {})) listener_(std::move(report));
}

/// The addresses and profiles of one turn must not arrive in the next.
void HostTree::merge(Branch& /*branch*/, Successor& event) {
    pass_on();
    pass_on_profile();
    listener_(event);
}

/// Only the first cause is told, since the rest mostly follow from it.
void HostTree::merge(Branch& /*branch*/, Failure& event) {
    if (!event.lost_hosts.empty() || !std::exchange(told_of_failure_, true)) listener_(std::move(event));
}

void HostTree::merge(Branch& /*branch*/, UsesMpi& event) {
    if (!std::exchange(told_of_mpi_, true)) listener_(event);
}

void HostTree::merge(Branch& branch, Quiet& event) {
    if (std::exchange(branch.quiet, true)) return;
    Quiescence idle{.quiescent = true, .idle = true};
    merge(branch, idle);
    if (!all(&Branch::quiet)) return;
    pass_on_profile();
    listener_(event);
}

void HostTree::merge(Branch& branch, Done& event) {
    Quiet quiet;
    merge(branch, quiet);
    branch.done = true;
    if (!all(&Branch::done)) return;
    pass_on_.cancel();
    pass_on_profile_.cancel();
    listener_(event);
}

Host::Listener HostTree::listener_for(Branch& branch) {
    return [this, &branch](Event event) { std::visit([&](auto& which) { this->merge(branch, which); }, event); };
}

void HostTree::start(JobSpec spec, const Destination* own, int other_ranks, const Subtree& others) {
    if (ended_unstarted_) return;
    job_size_ = static_cast<int>(spec.placements.size());
    const int input_host = spec.input_rank >= 0 ? spec.placements[spec.input_rank].host : -1;
    if (own != nullptr) {
        Branch& branch = branches_.emplace_back();
        branch.local.emplace(loop_, listener_for(branch), input_from_);
        branch.has_input_rank = own->number == input_host;
    }
    const Count count = std::ssize(others.hosts);
    const Count runs = std::min<Count>(count, others.method.fanout);
    const Nanoseconds link_timeout = spec.link_timeout;
    Order order(std::move(spec));
    const LinkFrame frame = runs > 0 ? frame_of(order) : nullptr;
    for (Count run = 0; run < runs; ++run) {
        const auto first = others.hosts.begin();
        Subtree subtree{others.method, {first + run * count / runs, first + (run + 1) * count / runs}};
        Branch& branch = branches_.emplace_back();
        branch.has_input_rank = std::ranges::count(subtree.hosts, input_host, &Destination::number) > 0;
        branch.remote.emplace(loop_, listener_for(branch), std::move(subtree), link_timeout).send(frame);
    }
    if (own != nullptr) {  // Last, so that the logins go on while the ranks start.
        auto& own_spec = std::get<JobSpec>(order);
        own_spec.host = own->number;
        own_spec.host_name = own->name;
        own_spec.other_ranks = other_ranks;
        branches_.front().local->obey(std::move(order));
    }
    for (Order& early : std::exchange(early_orders_, {})) obey(std::move(early));
}

void HostTree::order_one(Branch& branch, Order order) {
    if (branch.local) return branch.local->obey(std::move(order));
    branch.remote->send(frame_of(order));
}

void HostTree::obey(Order order) {
    const bool is_end = std::holds_alternative<End>(order);
    if (branches_.empty()) {
        if (!is_end) return early_orders_.push_back(std::move(order));
        if (std::exchange(ended_unstarted_, true)) return;
        return loop_.set(end_unstarted_, now(), [this] {
            listener_(Quiet{});
            listener_(Done{});
        });
    }
    if (std::holds_alternative<Input>(order))
        return order_one(*std::ranges::find_if(branches_, &Branch::has_input_rank), std::move(order));
    if (const auto* name = std::get_if<NameHelpers>(&order)) {
        for (int left = name->most_hosts; Branch & branch : branches_) {
            if (!branch.quiet && left-- > 0) order_one(branch, NameHelpers{1});
        }
        return;
    }
    const LinkFrame frame = branches_.back().remote ? frame_of(order) : nullptr;
    for (Branch& branch : branches_) {
        if (!branch.remote) continue;
        if (is_end) branch.remote->give_up_starting();
        if (const auto* step = std::get_if<CheckpointOrder>(&order)) branch.remote->note(*step);
        branch.remote->send(frame);
    }
    if (branches_.front().local) branches_.front().local->obey(std::move(order));
}

void HostTree::signal_own_ranks(Signal signal) {
    if (!branches_.empty() && branches_.front().local) branches_.front().local->obey(signal);
}

void HostTree::advance() {
    for (Branch& branch : branches_) branch.local ? branch.local->advance() : branch.remote->advance();
}

void HostTree::child_ended(const Ending& child) {
    for (Branch& branch : branches_)
        branch.local ? branch.local->child_ended(child) : branch.remote->child_ended(child);
}

}  // namespace chorus::launcher
