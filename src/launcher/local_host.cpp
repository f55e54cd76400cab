#include "launcher/local_host.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "launcher/helpers.hpp"
#include "launcher/keeper.hpp"
#include "launcher/spawner.hpp"

namespace chorus::launcher {
namespace {

using Phase = RankReport::Phase;

/// Ranks write their reports without telling anyone.
constexpr Nanoseconds between_looks = 100 * millisecond;

/// How long a wrapper gets to pass on the status of a program that has died, which says more than we can.
constexpr int looks_to_wait_for_wrapper = 3;

bool is_abort(Phase phase) { return phase == Phase::aborted || phase == Phase::cut_off; }

bool is_for_whole_tree(int signal) { return ends_job(signal) || signal == SIGTSTP || signal == SIGCONT; }

/// Away from a terminal, the kernel discards SIGTSTP.
void send_signal(pid_t target, int signal) { kill(target, signal == SIGTSTP ? SIGSTOP : signal); }

bool spawned_job_runs() {
    return std::ranges::any_of(own_descendants(), [](const ProcessStatus& process) {
        return process.parent == getpid() && is_spawned_job(process);
    });
}

std::string list_of(const std::vector<int>& numbers) {
    std::string list;
    for (const int number : numbers) list += text("{}{}", list.empty() ? "" : ",", number);
    return list;
}

}  // namespace

void LocalHost::obey(Order order) {
    if (!done_) std::visit([this](auto& which) { carry_out(which); }, order);
}

void LocalHost::carry_out(Plan& plan) {
    const std::string host_name = plan.host_name;
    try {
        watch_.emplace(starter_.emplace(std::move(plan)));
        const Descriptor no_input(open("/dev/null", O_RDONLY | O_CLOEXEC));
        for (int place = 0; place < std::ssize(starter_->ranks()); ++place) start_rank(place, *no_input);
        cards_to_offer_ = starter_->ranks().size() < starter_->plan().seats.size();
    } catch (const CannotStart& refusal) {
        listener_(refusal.failure);
    } catch (const Error& error) {
        listener_(Failure{1, text("on {}, after starting {} ranks: {}", host_name, running_, error.what())});
    }
    next_look_ = now() + between_looks;
}

void LocalHost::start_rank(int place, int no_input) {
    const Plan& plan = starter_->plan();
    const Rank rank = starter_->ranks()[place];
    if (plan.binding.report) {
        listener_(
            Remark{text("rank {} on {} may use CPUs {}", rank, plan.host_name, list_of(starter_->cpus_for(place)))});
    }
    const bool on_terminal = rank == plan.debugged_rank && input_from_ == InputFrom::own_input;
    Pipe output = on_terminal ? Pipe{} : Pipe::from_child();
    Pipe errors = on_terminal ? Pipe{} : Pipe::from_child();
    Pipe input = rank == plan.input_rank && input_from_ == InputFrom::orders ? Pipe::to_child() : Pipe{};
    const int source = rank != plan.input_rank ? no_input : input.theirs ? *input.theirs : STDIN_FILENO;
    processes_.push_back({starter_->start(
        place, {source, on_terminal ? STDOUT_FILENO : *output.theirs, on_terminal ? STDERR_FILENO : *errors.theirs})});
    ++running_;
    readers_.emplace_back(std::move(output.ours), rank, STDOUT_FILENO, listener_);
    readers_.emplace_back(std::move(errors.ours), rank, STDERR_FILENO, listener_);
    if (input.ours) input_pipe_ = std::move(input.ours);
}

void LocalHost::carry_out(Signal signal) {
    if (running_ > 0) return signal_ranks(signal);
    if (signal.from_terminal || !is_for_whole_tree(signal.number)) return;
    for (const Helper& helper : find_helpers(readers_)) send_signal(helper.process.pid, signal.number);
}

void LocalHost::signal_ranks(Signal signal) {
    if (signal.from_terminal || signal.number == cards_ready_signal) return;
    const bool for_debugger = signal.number == SIGINT && starter_ && starter_->plan().debugged_rank >= 0;
    const bool for_whole_tree = is_for_whole_tree(signal.number);
    std::vector<pid_t> targets;
    for (int place = 0; place < std::ssize(processes_); ++place) {
        if (processes_[place].pid == 0) continue;
        // SIGUSR1 and its like are meant for the MPI program, and would kill a script around it.
        const RankReport& report = starter_->report(place);
        if (for_debugger && !report.debugged) continue;
        const bool for_program = !for_whole_tree && report.launcher_sees_pid && report.phase == Phase::using_mpi;
        targets.push_back(for_program ? report.pid.load() : processes_[place].pid);
    }
    if (for_whole_tree && !for_debugger) {
        for (const ProcessStatus& descendant : descendants_of(targets)) targets.push_back(descendant.pid);
    }
    for (const pid_t target : targets) send_signal(target, signal.number);
}

void LocalHost::carry_out(End end) {
    // The helpers of ranks that have ended get no signal, since they may be passing on a crash's last words.
    signal_ranks(end.first);
    if (end.first.number == SIGKILL || !starter_) {
        deadline_ = 0;
    } else if (!ending_) {
        deadline_ = now() + starter_->plan().kill_delay;
    }
    ending_ = true;
}

void LocalHost::carry_out(const Input& input) {
    if (input.bytes.empty()) input_pipe_ = {};
    if (!input_pipe_) return;
    input_.add(*input_pipe_, input.bytes);
    input_pending_ = true;
}

void LocalHost::carry_out(const Cards& all) {
    for (Rank rank = 0; rank < std::ssize(all.cards); ++rank) starter_->directory().write_card(rank, all.cards[rank]);
    starter_->directory().declare_complete();
}

void LocalHost::carry_out(Question question) {
    if (watch_) listener_(watch_->ask(question));
}

void LocalHost::carry_out(NameHelpers /*order*/) {
    const std::vector<Helper> helpers = find_helpers(readers_);
    if (helpers.empty() && (holding_output_ || !output_is_open())) return;
    listener_(
        Remark{text("the ranks have ended; waiting for what still holds their output on {}: {}\n"
                    "  to leave a process running, redirect its output and errors, as in `command >file 2>&1 &`",
                    starter_->plan().host_name, helpers.empty() ? "an unknown process" : helpers_in_words(helpers))});
}

void LocalHost::prepare(Loop& loop) {
    if (running_ == 0 && !done_) wind_down(loop);
    if (quiet_ || done_) return;
    if (!holding_output_) {
        for (LineReader& reader : readers_) reader.prepare(loop);
    }
    feed_input(loop);
    offer_cards();
    for (int place = 0; place < std::ssize(processes_); ++place) pass_on_letters(place);
    loop.at(next_look_, [this] { look_at_reports(); });
    if (ending_ && running_ > 0 && deadline_ > 0) {
        loop.at(deadline_, [this] {
            signal_ranks({SIGKILL});
            deadline_ = 0;
        });
    }
}

void LocalHost::feed_input(Loop& loop) {
    input_.prepare(loop);
    if (input_pending_ && input_.empty() && input_.error() == 0) {
        input_pending_ = false;
        listener_(InputTaken{});
    }
}

void LocalHost::offer_cards() {
    if (!cards_to_offer_ || starter_->directory().arrived() < std::ssize(processes_)) return;
    cards_to_offer_ = false;
    Cards own;
    for (const Rank rank : starter_->ranks()) own.cards.push_back(starter_->directory().card(rank));
    listener_(std::move(own));
}

void LocalHost::pass_on_letters(int place) {
    for (Letter& letter : collect_letters(starter_->directory(), starter_->ranks()[place], starter_->report(place),
                                          processes_[place].last_letter)) {
        listener_(std::move(letter));
    }
}

void LocalHost::look_at_reports() {
    next_look_ = now() + between_looks;
    for (int place = 0; place < std::ssize(processes_); ++place) {
        const RankReport& report = starter_->report(place);
        Process& process = processes_[place];
        if (report.pid == 0) continue;
        if (process.left_early) process.reported = false;
        if (process.reported) continue;
        if (report.phase != Phase::finished && !process.left_early && !std::exchange(told_of_mpi_, true))
            listener_(UsesMpi{});
        if (report.pid != process.pid) look_behind_wrapper(place);
    }
    if (const auto stillness = watch_->look()) listener_(*stillness);
    look_for_foreign_mpi();
}

/// Rank 0 stands for all. If only some ranks run on Chorus, the job fails for want of the others.
void LocalHost::look_for_foreign_mpi() {
    if (processes_.empty() || starter_->ranks()[0] != 0 || starter_->plan().seats.size() == 1) return;
    if (starter_->report(0).pid != 0) return;
    if (const auto file = foreign_mpi_.look(starter_->file_for(0), processes_[0].pid)) {
        listener_(
            Remark{text("warning: rank 0 is not running on Chorus but on the MPI in {}, so it is a job of its own, "
                        "not one of {} ranks; rebuild the program with Chorus's mpicc",
                        printable(*file), starter_->plan().seats.size())});
    }
}

/// A script may go on for long after its MPI program has failed, while the other ranks wait.
void LocalHost::look_behind_wrapper(int place) {
    const RankReport& report = starter_->report(place);
    const bool gone = report.launcher_sees_pid && !is_running(report.pid);
    const Phase phase = report.phase;  // Read second, or a program that finalizes and exits in between would count.
    Process& wrapper = processes_[place];
    const bool died = gone && phase != Phase::finished;
    if (is_abort(phase) || (died && (wrapper.pid == 0 || ++wrapper.looks_since_death > looks_to_wait_for_wrapper)))
        report_exit(place, 0, 0);
}

void LocalHost::child_ended(const Ending& child) {
    const auto process = std::ranges::find(processes_, child.pid, &Process::pid);
    if (process != processes_.end()) {
        process->pid = 0;
        --running_;
        report_exit(static_cast<int>(process - processes_.begin()), child.status, child.signal);
    } else if (child.status != 0 && !ending_ && !done_ && is_spawned_job(status_of_process(child.pid))) {
        listener_(Failure{child.status, text("a job that a rank spawned ended with status {}", child.status)});
    }
}

void LocalHost::report_exit(int place, int status, int signal) {
    readers_[2 * place].drain();
    readers_[2 * place + 1].drain();
    pass_on_letters(place);
    if (place == 0) look_for_foreign_mpi();
    const RankReport& report = starter_->report(place);
    processes_[place].left_early = report.pid == 0;
    if (std::exchange(processes_[place].reported, true) || ending_) return;
    const Rank rank = starter_->ranks()[place];
    watch_->forget(place);
    if (is_abort(report.phase)) {
        listener_(Exit{rank, report.phase, report.abort_status, 0});
    } else {
        const bool died_starting = report.phase == Phase::not_started && report.pid != 0;
        listener_(Exit{rank, died_starting ? Phase::using_mpi : report.phase.load(), status, signal, report.balance});
    }
}

bool LocalHost::output_is_open() const { return std::ranges::any_of(readers_, &LineReader::open); }

/// The ranks have ended. Their helpers, and the jobs that they have spawned, get all the time that they take, unless
/// the job is ending. Whether the rest may live on depends on the other hosts too, so the front end decides that.
void LocalHost::wind_down(Loop& loop) {
    if (!ending_ && !released_) {
        if (quiet_ || output_is_open() || spawned_job_runs()) return;
        if (watch_) look_at_reports();  // A program that its script left running may have failed since the last look.
        quiet_ = true;
        listener_(Quiet{});
        loop.at(0, [] {});
        return;
    }
    if (output_is_open() && deadline_ > 0) {
        if (now() < deadline_) return;
        if (const std::vector<Helper> helpers = find_helpers(readers_); !helpers.empty()) {
            listener_(Remark{text("killing what still holds the ranks' output on {}: {}", starter_->plan().host_name,
                                  helpers_in_words(helpers))});
        }
    }
    for (LineReader& reader : readers_) reader.drain();
    done_ = true;
    listener_(Done{});
    loop.at(0, [] {});
}

}  // namespace chorus::launcher
