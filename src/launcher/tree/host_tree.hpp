// This host and those below it, acting as one host. The others are cut into at most `fanout` runs. This process reaches
// the first host of each run, whose agent does the same with the rest of it. Orders fan out on the way down, and events
// are merged on the way up, so no process has more than that many links, however large the job.
#pragma once

#include <deque>
#include <map>

#include "launcher/host/local_host.hpp"
#include "launcher/tree/remote_host.hpp"
#include "tools/profile/report/job_profile.hpp"

namespace chorus::launcher {

class HostTree final : public Host {
public:
    HostTree(EventLoop& loop, Listener listener, LocalHost::InputFrom input_from)
        : loop_(loop), listener_(std::move(listener)), input_from_(input_from) {}

    /// `own` is null if this host has no ranks; `other_ranks` is for it alone. Earlier orders wait for this, except an
    /// End, after which it does nothing.
    void start(JobSpec spec, const Destination* own, int other_ranks, const Subtree& others);

    void obey(Order order) override;
    void advance() override;
    void child_ended(const Ending& child) override;

    /// For a signal that a batch system sends to every agent, so that no rank gets it twice.
    void signal_own_ranks(Signal signal);

private:
    /// This host, or a run of others.
    struct Branch {
        std::optional<LocalHost> local;
        std::optional<RemoteHost> remote;
        bool has_input_rank = false;
        bool quiescent = false;
        bool idle = false;
        bool quiet = false;
        bool done = false;
    };

    Listener listener_for(Branch& branch);
    static void order_one(Branch& branch, Order order);
    [[nodiscard]] bool all(auto property) const;

    void merge(Branch& branch, auto& event);
    void merge(Branch& branch, Quiescence& event);
    void merge(Branch& branch, StatusSamples& event);
    void merge(Branch& branch, Report& event);
    void merge(Branch& branch, Failure& event);
    void merge(Branch& branch, Addresses& event);
    void merge(Branch& branch, Successor& event);
    void merge(Branch& branch, UsesMpi& event);
    void merge(Branch& branch, Quiet& event);
    void merge(Branch& branch, Done& event);
    void pass_on_soon();
    void pass_on();
    void pass_on_profile();

    EventLoop& loop_;
    Listener listener_;
    LocalHost::InputFrom input_from_;
    std::deque<Branch> branches_;
    std::vector<Order> early_orders_;
    std::map<std::uint32_t, std::vector<StatusSample>> samples_;  ///< By question, until they are passed on.
    Addresses addresses_;                                         ///< Likewise.
    Alarm pass_on_;
    int job_size_ = 0;
    std::optional<JobProfile> profile_;  ///< The sum of those that are yet to be passed on,
    std::vector<Report> after_profile_;  ///< and the reports that must not overtake it.
    Alarm pass_on_profile_;
    Alarm end_unstarted_;
    bool ended_unstarted_ = false;
    Quiescence quiescence_;
    bool told_of_failure_ = false;
    bool told_of_mpi_ = false;
};

}  // namespace chorus::launcher
