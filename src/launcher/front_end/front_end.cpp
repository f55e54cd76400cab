#include "launcher/front_end/front_end.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "launcher/batch/slurm_step.hpp"
#include "launcher/checkpoint/coordinator.hpp"
#include "launcher/common/verdict.hpp"
#include "launcher/front_end/exit_codes.hpp"
#include "launcher/front_end/input_relay.hpp"
#include "launcher/front_end/status_desk.hpp"
#include "launcher/front_end/survivors.hpp"
#include "launcher/front_end/tool_reports.hpp"
#include "launcher/front_end/turns.hpp"
#include "launcher/processes/keeper.hpp"
#include "launcher/tree/host_tree.hpp"
#include "launcher/tree/logins.hpp"
#include "os/system.hpp"
#include "tools/deadlock/report/deadlock_watch.hpp"
#include "tools/deadlock/report/picture.hpp"

namespace chorus::launcher {
namespace {

constexpr int status_timed_out = 124;  // As from timeout(1).
constexpr Nanoseconds between_looks_at_spawner = 100 * millisecond;

/// After a signal and the kill delay, how long a stalled reader or a silent host may keep mpiexec from exiting.
constexpr Nanoseconds last_chance = second;

/// How long the ranks' helpers may go on after the last rank before the user is told, and for how many hosts.
constexpr Nanoseconds patience_for_helpers = 5 * second;
constexpr int most_hosts_named = 4;

class FrontEnd : Pinned {
public:
    FrontEnd(const Options& options, const JobMap& map, const std::optional<Spawner>& spawner, ProcessTable& processes)
        : map_(map),
          spawner_(spawner),
          timeout_(options.timeout),
          console_(loop_, options.output, map_),
          tool_reports_(options, map_, console_, verdict_),
          processes_(processes, loop_, [this] { hosts_.obey(Resume{}); }),
          checkpoints_(loop_, options, map_, console_, verdict_, inquiry_) {
        deadlock_watch_.after_report = [this](bool proven) {
            tool_reports_.deadlock_reported(proven);
            ask_for_last_records();
        };
        verdict_.deaths_fail_job = options.deaths_fail_job;
        verdict_.is_spawned = spawner_.has_value();
        if (options.list_exit_codes) exit_codes_.emplace();
        for (const std::string& remark : options.remarks) console_.say(remark);
        for (const std::string& remark : map_.remarks) console_.say(remark);
    }

    Outcome run() {
        start_hosts();
        set_time_limit();
        if (spawner_ && !map_.spec.fault_tolerant) look_at_spawner();
        while (!finished() && !gave_up_) {
            give_orders();
            hosts_.advance();
            loop_.run_once(!orders_due() && !finished());
            check_console();
        }
        return {verdict_.status(), released_ && succeeds()};
    }

private:
    void start_hosts() {
        Subtree others{map_.method, map_.hosts};
        std::erase_if(others.hosts, [&](const Destination& host) { return host.number == map_.own_host; });
        if (others.hosts.empty() || map_.method.launcher != "slurm") return start_tree(others);
        step_.emplace(
            loop_, std::move(others), [this](const Subtree& listening) { start_tree(listening); },
            [this](const std::string& why) { verdict_.end_job(1, why); });
    }

    void start_tree(const Subtree& others) {
        JobSpec spec = map_.spec;
        if (!others.hosts.empty()) {
            spec.directory = current_directory();
            spec.environment = step_ ? SlurmStep::withheld_variables() : variables_for_logins();
        }
        if (!spec.restarts && spec.input_rank >= 0 && spec.placements[spec.input_rank].host != map_.own_host)
            relay_input();
        const int other_ranks = spawner_ ? spawner_->ranks_on_host() : 0;
        hosts_.start(std::move(spec), map_.own_host >= 0 ? &map_.hosts[map_.own_host] : nullptr, other_ranks, others);
    }

    void relay_input() {
        input_.emplace(loop_, [this](Input input) { hosts_.obey(std::move(input)); });
    }

    void hear(const CheckpointAnswer& answer) {
        checkpoints_.hear(answer);
        if (map_.spec.restarts && checkpoints_.ranks_run() && map_.spec.input_rank >= 0 && !input_) relay_input();
    }

    void hear(const Output& output) { console_.show(output); }
    void hear(Quiescence quiescence) { deadlock_watch_.hear(quiescence); }
    void hear(const StatusSamples& samples) { inquiry_.hear(samples); }
    void hear(const Remark& remark) { console_.say(remark.line); }
    void hear(UsesMpi /*event*/) { verdict_.mpi_is_in_use(); }
    void hear(Successor successor) { turns_.hear(successor); }
    void hear(Processes& processes) { processes_.hear(std::move(processes)); }
    void hear(InputTaken /*event*/) {
        if (input_) input_->read_next();
    }

    void hear(const Failure& failure) {
        if (!map_.spec.fault_tolerant || failure.lost_hosts.empty() || !runs_on())
            return verdict_.end_job(failure.status, failure.why);
        const std::vector<Rank> lost = survivors_.lose_hosts(failure.lost_hosts);
        if (!lost.empty()) verdict_.ranks_died(lost, failure.status, failure.why);
        for (const Rank rank : lost)
            note_exit(
                {.rank = rank, .phase = RankState::Phase::using_mpi, .status = failure.status, .survivable = true});
    }

    void hear(const Exit& exit) {
        verdict_.rank_exited(exit, map_.hosts[map_.spec.placements[exit.rank].host].name);
        note_exit(exit);
    }

    void note_exit(const Exit& exit) {
        survivors_.hear(exit);
        inquiry_.hear(exit);
        if (exit_codes_) exit_codes_->hear(exit);
        turns_.rank_ended();
        checkpoints_.rank_ended(exit);
        if (++exits_ != map_.spec.placements.size()) return;
        deadlock_watch_.stop();
        loop_.set(name_helpers_, now() + patience_for_helpers, [this] { name_helpers(); });
    }

    void hear(Quiet /*event*/) {
        quiet_ = true;
        deadlock_watch_.stop();
        inquiry_.drop_questions();
        status_desk_.reset();
        verdict_.conclude();
        tool_reports_.finish();
    }

    void hear(Done /*event*/) {
        done_ = true;
        checkpoints_.job_ended();
        if (exit_codes_) console_.say(exit_codes_->list(map_));
        if (step_) step_->close();
    }

    void hear(const Report& report) {
        tool_reports_.hear(report);
        if (report.topic == Topic::answer) inquiry_.hear(report.rank, decoded<RankAnswer>(report.bytes));
        if (report.topic == Topic::last_words) verdict_.rank_aborts(report.rank, decoded<LastWords>(report.bytes));
        if (report.topic == Topic::leaving) survivors_.rank_leaves(report.rank);
        if (report.topic == Topic::crash) verdict_.rank_crashes(report.rank, report.bytes);
        if (report.topic == Topic::last_records_sent) inquiry_.hear_of_records(report.rank);
    }

    void hear(Addresses& news) { std::ranges::move(news.batches, std::back_inserter(addresses_.batches)); }

    [[nodiscard]] bool finished() { return done_ && (!step_ || step_->is_over()) && console_.outbox().empty(); }
    [[nodiscard]] bool ranks_ended() const { return exits_ >= map_.spec.placements.size(); }
    [[nodiscard]] bool succeeds() const { return verdict_.status() == 0 && !verdict_.must_end(); }

    /// A failure that let the other ranks finish does not wait for their helpers too.
    [[nodiscard]] bool end_due() const {
        return !ending_ && !inquiry_.awaits_records() && (verdict_.must_end() || (ranks_ended() && !succeeds()));
    }

    /// Output that is still to be written may yet fail the job.
    [[nodiscard]] bool release_due() { return !released_ && quiet_ && succeeds() && console_.outbox().empty(); }

    [[nodiscard]] bool orders_due() {
        return end_due() || release_due() || !addresses_.batches.empty() || turns_.order_due() ||
               survivors_.orders_due() || checkpoints_.order_due();
    }

    void give_orders() {
        if (checkpoints_.order_due()) hosts_.obey(checkpoints_.take_order());
        if (end_due()) {
            signals_.reap();  // A rank that is dead already is the likelier cause.
            if (!std::exchange(ending_, true)) hosts_.obey(End{{SIGTERM}});
        }
        if (release_due()) {
            released_ = true;
            hosts_.obey(Release{});
        }
        if (!addresses_.batches.empty()) hosts_.obey(std::exchange(addresses_, {}));
        survivors_.give_orders(hosts_);
        if (turns_.order_due()) {
            processes_.begin_again();
            tool_reports_.next_program();
            verdict_.next_program();
            hosts_.obey(turns_.take_order());
        }
        if (console_.outbox().full() != holding_output_) hosts_.obey(HoldOutput{holding_output_ = !holding_output_});
    }

    /// A rank that is about to get news is not deadlocked, so the news goes first.
    void ask_hosts(Question question) {
        survivors_.give_orders(hosts_);
        hosts_.obey(question);
    }

    void take_signal(Signal signal) {
        if (checkpoints_.takes(signal)) return;
        const bool for_debugger = signal.number == SIGINT && signal.from_terminal && map_.spec.debugged_rank >= 0;
        if (!ends_job(signal.number) || for_debugger) {
            if (signal.number != news_signal) hosts_.obey(signal);
            return;
        }
        // Whoever killed mpiexec knows, and the parent job's launcher gives its own reason.
        const bool explain = signal.number != SIGKILL && !spawner_;
        verdict_.end_job(status_for(signal.number),
                         explain ? text("ending the job on {}", describe_signal(signal.number)) : "");
        ending_ = true;
        if (ranks_ended()) hosts_.obey(signal);  // For their helpers.
        hosts_.obey(End{signal});
        const Nanoseconds delay = signal.number == SIGKILL ? 0 : map_.spec.kill_delay;
        give_up_at_ = std::min(give_up_at_, now() + delay + last_chance);
        loop_.set(give_up_, give_up_at_, [this] { gave_up_ = true; });
    }

    [[nodiscard]] bool runs_on() const { return !verdict_.must_end() && !quiet_; }

    void look_at_spawner() {
        if (!runs_on()) return;
        if (spawner_->has_failed())
            verdict_.end_job(1, text("process {}, which spawned this job, ended without finalizing", spawner_->pid()));
        loop_.set(next_look_at_spawner_, now() + between_looks_at_spawner, [this] { look_at_spawner(); });
    }

    void set_time_limit() {
        if (timeout_ > 0)
            loop_.set(time_limit_, started_ + std::min(timeout_, never - started_), [this] { time_out(); });
    }

    void time_out() {
        if (!runs_on()) return;
        const double limit = static_cast<double>(timeout_) / second;
        verdict_.note_failure(status_timed_out, text("the job has reached its time limit of {:g} s", limit));
        inquiry_.ask([this](const Snapshot& snapshot) {
            verdict_.end_job(status_timed_out, "ending the job, whose ranks are here:" + picture_of(snapshot));
            ask_for_last_records();
        });
    }

    void ask_for_last_records() {
        if (verdict_.must_end() && !ending_ && tool_reports_.wants_records()) inquiry_.ask_for_records();
    }

    /// A helper may never end, so neither the user nor the profile is kept waiting in silence.
    void name_helpers() {
        if (ending_ || quiet_) return;
        tool_reports_.write_files();
        hosts_.obey(NameHelpers{most_hosts_named});
    }

    [[nodiscard]] std::vector<std::string> host_of_each_rank() const {
        std::vector<std::string> names;
        names.reserve(map_.spec.placements.size());
        for (const Placement placement : map_.spec.placements)
            names.push_back(map_.hosts.size() > 1 ? map_.hosts[placement.host].name : "");
        return names;
    }

    void check_console() {
        if (!console_.file_error().empty()) verdict_.end_job(1, console_.file_error());
        const int error = console_.outbox().error();
        if (error == EPIPE) {
            verdict_.end_job(status_for(SIGPIPE), "");  // As for any program before `| head`.
        } else if (error != 0) {
            verdict_.end_job(1, text("cannot write the job's output: {}", std::strerror(error)));
        }
    }

    static constexpr Nanoseconds never = INT64_MAX;

    const JobMap& map_;
    const std::optional<Spawner>& spawner_;
    Nanoseconds timeout_;
    EventLoop loop_;
    SignalWatch signals_{loop_, [this](Signal signal) { take_signal(signal); },
                         [this](const Ending& child) {
                             hosts_.child_ended(child);
                             if (step_) step_->child_ended(child);
                         }};
    Console console_;
    Verdict verdict_{console_};
    ToolReports tool_reports_;
    HostTree hosts_{loop_, [this](Event event) { std::visit([this](auto& which) { this->hear(which); }, event); },
                    LocalHost::InputFrom::own_input};
    std::optional<SlurmStep> step_;
    std::optional<ExitCodes> exit_codes_;
    Turns turns_{loop_, console_, std::ssize(map_.spec.placements)};
    Survivors survivors_{map_.spec};
    ProcessTable::Writer processes_;
    std::size_t exits_ = 0;
    bool quiet_ = false;
    bool done_ = false;

    Inquiry inquiry_{loop_, host_of_each_rank(), [this](Question question) { ask_hosts(question); }};
    DeadlockWatch deadlock_watch_{loop_, map_.spec.debugged_rank >= 0 || map_.spec.awaits_debugger, inquiry_, verdict_,
                                  console_};
    std::optional<InputRelay> input_;
    std::optional<StatusDesk> status_desk_{std::in_place, loop_, map_.spec, inquiry_};
    CheckpointCoordinator checkpoints_;

    Addresses addresses_;  ///< Until they are passed on.
    bool holding_output_ = false;
    bool ending_ = false;
    bool released_ = false;
    bool gave_up_ = false;

    Nanoseconds started_ = now();
    Nanoseconds give_up_at_ = never;
    Alarm give_up_;
    Alarm time_limit_;
    Alarm name_helpers_;
    Alarm next_look_at_spawner_;
};

}  // namespace

Outcome run_job(const Options& options, const JobMap& map, const std::optional<Spawner>& spawner,
                ProcessTable& processes) {
    return FrontEnd(options, map, spawner, processes).run();
}

}  // namespace chorus::launcher
