#include "launcher/front_end.hpp"

#include <unistd.h>

#include <algorithm>
#include <memory>
#include <set>

#include "base/error.hpp"
#include "boot/encoding.hpp"
#include "launcher/deadlock_watch.hpp"
#include "launcher/keeper.hpp"
#include "launcher/local_host.hpp"
#include "launcher/observers.hpp"
#include "launcher/picture.hpp"
#include "launcher/remote_host.hpp"
#include "launcher/status_desk.hpp"
#include "launcher/verdict.hpp"

namespace chorus::launcher {
namespace {

constexpr int status_timed_out = 124;  // As from timeout(1).
constexpr Nanoseconds between_retries = 100 * millisecond;

/// After a signal and the kill delay, how long a stalled reader or a silent host may keep mpiexec from exiting.
constexpr Nanoseconds last_chance = second;

/// How long the ranks' helpers may go on after the last rank before the user is told, and for how many hosts.
constexpr Nanoseconds patience_for_helpers = 5 * second;
constexpr int most_hosts_named = 4;

class FrontEnd : Pinned {
public:
    FrontEnd(const Options& options, Layout layout, const std::optional<Spawner>& spawner)
        : layout_(std::move(layout)),
          spawner_(spawner),
          timeout_(options.timeout),
          console_(options.tags),
          observers_(options, layout_, console_, verdict_) {
        deadlock_watch_.after_report = [this] { observers_.deadlock_reported(); };
        for (const std::string& remark : options.remarks) console_.say(remark);
    }

    Outcome run() {
        start_hosts();
        while (hosts_done_ < hosts_.size() || !console_.outbox().empty()) {
            if (now() >= give_up_at_) break;
            give_orders();
            for (const auto& host : hosts_) host->prepare(loop_);
            if (orders_due()) loop_.at(0, [] {});
            console_.outbox().prepare(loop_);
            watch_input();
            watch_times();
            watch_helpers();
            look_inside();
            loop_.turn();
            check_console();
        }
        return {verdict_.status(), released_ && succeeds()};
    }

private:
    void start_hosts() {
        for (int number = 0; number < std::ssize(layout_.hosts); ++number) {
            const Destination& destination = layout_.hosts[number];
            const Host::Listener listener = [this, number](Event event) {
                std::visit([&](auto& which) { hear(number, which); }, event);
            };
            Plan plan = layout_.plan;
            plan.host = number;
            plan.host_name = destination.name;
            if (destination.launcher.empty()) {
                plan.other_ranks = spawner_ ? spawner_->ranks_on_host() : 0;
                hosts_.push_back(std::make_unique<LocalHost>(listener, LocalHost::InputFrom::own_input));
            } else {
                if (plan.input_rank >= 0 && plan.seats[plan.input_rank].host == number) read_input_at_ = 0;
                hosts_.push_back(std::make_unique<RemoteHost>(listener, destination.launcher));
            }
            hosts_.back()->obey(std::move(plan));
        }
    }

    void hear(int /*host*/, const Output& output) { console_.show(output); }
    void hear(int host, Stillness stillness) { deadlock_watch_.hear(host, stillness); }
    void hear(int /*host*/, const Glances& glances) { inquiry_.hear(glances); }
    void hear(int /*host*/, const Remark& remark) { console_.say(remark.line); }
    void hear(int /*host*/, const Failure& failure) { verdict_.end_job(failure.status, failure.why); }
    void hear(int /*host*/, UsesMpi /*event*/) { verdict_.mpi_is_in_use(); }
    void hear(int /*host*/, InputTaken /*event*/) { read_input_at_ = 0; }

    void hear(int host, const Exit& exit) {
        inquiry_.hear(exit);
        verdict_.rank_exited(exit, layout_.hosts[host].name);
        if (++exits_ == layout_.plan.seats.size()) name_helpers_at_ = now() + patience_for_helpers;
    }

    void hear(int host, Quiet /*event*/) {
        deadlock_watch_.hear(host, {.still = true});
        if (!quiet_hosts_.insert(host).second || !all_quiet()) return;
        verdict_.conclude();
        observers_.finish();
    }

    void hear(int host, Done /*event*/) {
        ++hosts_done_;
        hear(host, Quiet{});
    }

    void hear(int /*host*/, const Letter& letter) {
        observers_.hear(letter);
        if (letter.topic == Topic::answer) inquiry_.hear(letter.rank, decoded<RankAnswer>(letter.bytes));
        if (letter.topic == Topic::last_words) verdict_.rank_aborts(letter.rank, decoded<LastWords>(letter.bytes));
    }

    void hear(int host, Cards& own) {
        const std::vector<Seat>& seats = layout_.plan.seats;
        cards_.cards.resize(seats.size());
        for (std::size_t rank = 0, place = 0; rank < seats.size(); ++rank) {
            if (seats[rank].host == host) cards_.cards[rank] = std::move(own.cards.at(place++));
        }
        ++hosts_with_cards_;
    }

    void order_all(const Order& order) {
        for (const auto& host : hosts_) host->obey(order);
    }

    [[nodiscard]] bool ranks_ended() const { return exits_ >= layout_.plan.seats.size(); }
    [[nodiscard]] bool all_quiet() const { return quiet_hosts_.size() == layout_.hosts.size(); }
    [[nodiscard]] bool succeeds() const { return verdict_.status() == 0 && !verdict_.must_end(); }

    /// A failure that let the other ranks finish does not wait for their helpers too.
    [[nodiscard]] bool end_due() const { return !ending_ && (verdict_.must_end() || (ranks_ended() && !succeeds())); }

    /// Output that is still to be written may yet fail the job.
    [[nodiscard]] bool release_due() { return !released_ && all_quiet() && succeeds() && console_.outbox().empty(); }

    [[nodiscard]] bool orders_due() { return end_due() || release_due() || hosts_with_cards_ == hosts_.size(); }

    void give_orders() {
        if (end_due()) {
            loop_.reap();  // A rank that is dead already is the likelier cause.
            if (!std::exchange(ending_, true)) order_all(End{{SIGTERM}});
        }
        if (release_due()) {
            released_ = true;
            order_all(Release{});
        }
        if (hosts_with_cards_ == hosts_.size()) {
            hosts_with_cards_ = 0;
            order_all(std::exchange(cards_, {}));
        }
        if (console_.outbox().full() != holding_output_) order_all(HoldOutput{holding_output_ = !holding_output_});
    }

    void take_signal(Signal signal) {
        const bool for_debugger = signal.number == SIGINT && signal.from_terminal && layout_.plan.debugged_rank >= 0;
        if (!ends_job(signal.number) || for_debugger) {
            if (signal.number != cards_ready_signal) order_all(signal);
            return;
        }
        // Whoever killed mpiexec knows, and the parent job's launcher gives its own reason.
        const bool explain = signal.number != SIGKILL && !spawner_;
        verdict_.end_job(status_for(signal.number),
                         explain ? text("ending the job on {}", describe_signal(signal.number)) : "");
        ending_ = true;
        if (ranks_ended()) order_all(signal);  // For their helpers.
        order_all(End{signal});
        const Nanoseconds delay = signal.number == SIGKILL ? 0 : layout_.plan.kill_delay;
        give_up_at_ = std::min(give_up_at_, now() + delay + last_chance);
    }

    /// For a rank on another host. One on this host reads standard input itself.
    void watch_input() {
        if (!read_input_at_) return;
        if (now() < *read_input_at_) {
            loop_.at(*read_input_at_, [] {});
            return;
        }
        loop_.when_readable(STDIN_FILENO, [this] {
            Input input;
            errno = 0;
            const auto size = read_some(STDIN_FILENO, input.bytes);
            const bool in_background = !size && errno == EIO && tcgetpgrp(STDIN_FILENO) > 0;
            if (size == 0 || in_background) {
                read_input_at_ = now() + between_retries;
                return;
            }
            read_input_at_.reset();
            hosts_[layout_.plan.seats[layout_.plan.input_rank].host]->obey(std::move(input));
        });
    }

    void watch_times() {
        loop_.at(give_up_at_, [] {});
        if (verdict_.must_end() || all_quiet()) return;
        if (timeout_ > 0) {
            loop_.at(started_ + std::min(timeout_, never - started_), [this] { time_out(); });
        }
        if (spawner_) {
            loop_.at(look_at_spawner_at_, [this] {
                look_at_spawner_at_ = now() + between_retries;
                if (!spawner_->has_failed()) return;
                verdict_.end_job(1,
                                 text("process {}, which spawned this job, ended without finalizing", spawner_->pid()));
            });
        }
    }

    void time_out() {
        const double limit = static_cast<double>(std::exchange(timeout_, 0)) / second;
        verdict_.note_failure(status_timed_out, text("the job has reached its time limit of {:g} s", limit));
        inquiry_.ask([this](const Snapshot& snapshot) {
            verdict_.end_job(status_timed_out, "ending the job, whose ranks are here:" + picture_of(snapshot));
        });
    }

    /// A helper may never end, so neither the user nor the profile is kept waiting in silence.
    void watch_helpers() {
        if (ending_ || all_quiet()) return;
        loop_.at(name_helpers_at_, [this] {
            name_helpers_at_ = never;
            observers_.write_files();
            for (int host = 0, named = 0; host < std::ssize(hosts_) && named < most_hosts_named; ++host) {
                if (quiet_hosts_.contains(host)) continue;
                hosts_[host]->obey(NameHelpers{});
                ++named;
            }
        });
    }

    void look_inside() {
        if (all_quiet()) return;
        if (!ranks_ended()) deadlock_watch_.prepare(loop_);
        status_desk_.prepare(loop_);
        inquiry_.prepare(loop_);
    }

    [[nodiscard]] std::vector<std::string> host_of_each_rank() const {
        std::vector<std::string> names;
        names.reserve(layout_.plan.seats.size());
        for (const Seat seat : layout_.plan.seats)
            names.push_back(layout_.hosts.size() > 1 ? layout_.hosts[seat.host].name : "");
        return names;
    }

    void check_console() {
        const int error = console_.outbox().error();
        if (error == EPIPE) {
            verdict_.end_job(status_for(SIGPIPE), "");  // As for any program before `| head`.
        } else if (error != 0) {
            verdict_.end_job(1, text("cannot write the job's output: {}", std::strerror(error)));
        }
    }

    static constexpr Nanoseconds never = INT64_MAX;

    Layout layout_;
    const std::optional<Spawner>& spawner_;
    Nanoseconds timeout_;
    Console console_;
    Verdict verdict_{console_};
    Observers observers_;
    Loop loop_{[this](Signal signal) { take_signal(signal); },
               [this](const Ending& child) {
                   for (const auto& host : hosts_) host->child_ended(child);
               }};
    std::vector<std::unique_ptr<Host>> hosts_;
    std::size_t exits_ = 0;
    std::set<int> quiet_hosts_;  ///< Those that are done too.
    std::size_t hosts_done_ = 0;

    Inquiry inquiry_{host_of_each_rank(), [this](Question question) { order_all(question); }};
    DeadlockWatch deadlock_watch_{layout_.hosts.size(), layout_.plan.debugged_rank >= 0, inquiry_, verdict_, console_};
    StatusDesk status_desk_{layout_.plan, inquiry_};

    Cards cards_;
    std::size_t hosts_with_cards_ = 0;
    bool holding_output_ = false;
    bool ending_ = false;
    bool released_ = false;

    Nanoseconds started_ = now();
    Nanoseconds give_up_at_ = never;
    Nanoseconds name_helpers_at_ = never;
    Nanoseconds look_at_spawner_at_ = 0;
    std::optional<Nanoseconds> read_input_at_;  ///< Unset while a piece is on its way, and after the last.
};

}  // namespace

Outcome run_job(const Options& options, Layout layout, const std::optional<Spawner>& spawner) {
    return FrontEnd(options, std::move(layout), spawner).run();
}

}  // namespace chorus::launcher
