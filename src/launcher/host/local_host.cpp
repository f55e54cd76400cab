#include "launcher/host/local_host.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "launcher/host/helpers.hpp"
#include "launcher/processes/keeper.hpp"
#include "launcher/processes/spawner.hpp"

namespace chorus::launcher {
namespace {

using Phase = RankState::Phase;

/// Ranks change their RankState without telling anyone.
constexpr Nanoseconds between_looks = 100 * millisecond;

/// How long a wrapper gets to pass on the status of a program that has died, which says more than we can.
constexpr int looks_to_wait_for_wrapper = 3;

bool is_abort(Phase phase) { return phase == Phase::aborted || phase == Phase::cut_off; }

bool is_for_whole_tree(int signal) { return ends_job(signal) || signal == SIGTSTP || signal == SIGCONT; }

/// Away from a terminal, the kernel discards SIGTSTP.
void send_signal(pid_t target, int signal) { kill(target, signal == SIGTSTP ? SIGSTOP : signal); }

/// After a restart, the parent of orphans is the root of the images.
bool spawned_job_runs(bool restarted) {
    return std::ranges::any_of(own_descendants(), [&](const ProcessStatus& process) {
        return (restarted || process.parent == getpid()) && is_spawned_job(process);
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

void LocalHost::carry_out(JobSpec& spec) {
    const std::string host_name = spec.host_name;
    try {
        watch_.emplace(starter_.emplace(std::move(spec)));
        shared_cpus_.emplace(*starter_);
        for (const std::string& warning : starter_->binding().warnings())
            listener_(Remark{text("warning: on {}, {}", host_name, warning)});
        const Descriptor no_input(open("/dev/null", O_RDONLY | O_CLOEXEC));
        for (int local_rank = 0; !starter_->spec().restarts && local_rank < std::ssize(starter_->ranks()); ++local_rank)
            start_rank(local_rank, *no_input);
    } catch (const CannotStart& refusal) {
        listener_(refusal.failure);
    } catch (const Error& error) {
        listener_(Failure{1, text("on {}, after starting {} ranks: {}", host_name, running_, error.what())});
    }
    look_again_later();
}

void LocalHost::start_rank(int local_rank, int no_input) {
    const JobSpec& spec = starter_->spec();
    const Rank rank = starter_->ranks()[local_rank];
    if (spec.binding.report) {
        listener_(Remark{
            text("rank {} on {} may use CPUs {}", rank, spec.host_name, list_of(starter_->cpus_for(local_rank)))});
    }
    const bool on_terminal = rank == spec.debugged_rank && input_from_ == InputFrom::own_input;
    Pipe output = on_terminal ? Pipe{} : Pipe::from_child();
    Pipe errors = on_terminal || spec.merge_errors ? Pipe{} : Pipe::from_child();
    Pipe input = rank == spec.input_rank && input_from_ == InputFrom::orders ? Pipe::to_child() : Pipe{};
    const int source = rank != spec.input_rank ? no_input : input.theirs ? *input.theirs : STDIN_FILENO;
    const int sink = on_terminal ? STDOUT_FILENO : *output.theirs;
    const int error_sink = spec.merge_errors ? sink : on_terminal ? STDERR_FILENO : *errors.theirs;
    processes_.push_back({starter_->start(local_rank, {source, sink, error_sink})});
    ++running_;
    readers_.emplace_back(loop_, std::move(output.ours), rank, STDOUT_FILENO, listener_);
    readers_.emplace_back(loop_, std::move(errors.ours), rank, STDERR_FILENO, listener_);
    if (!input.ours) return;
    input_pipe_ = std::move(input.ours);
    input_.emplace(loop_);
}

void LocalHost::carry_out(Signal signal) {
    if (running_ > 0) return signal_ranks(signal);
    if (signal.from_terminal || !is_for_whole_tree(signal.number)) return;
    for (const Helper& helper : find_helpers(readers_)) send_signal(helper.process.pid, signal.number);
}

void LocalHost::signal_ranks(Signal signal) {
    // Restored ranks have a session of their own.
    if ((signal.from_terminal && starter_ && !starter_->spec().restarts) || signal.number == news_signal) return;
    const bool for_debugger = signal.number == SIGINT && starter_ && starter_->spec().debugged_rank >= 0;
    const bool for_whole_tree = is_for_whole_tree(signal.number);
    const std::vector<ProcessStatus> ours = for_whole_tree ? std::vector<ProcessStatus>() : own_descendants();
    std::vector<pid_t> targets;
    for (int local_rank = 0; local_rank < std::ssize(processes_); ++local_rank) {
        if (processes_[local_rank].pid == 0) continue;
        // SIGUSR1 and its like are meant for the MPI program, and would kill a script around it.
        const RankState& state = starter_->state(local_rank);
        if (for_debugger && !state.debugged) continue;
        const pid_t program = !for_whole_tree && state.launcher_sees_pid ? starter_->pid_here(state.pid) : 0;
        const bool runs = program != 0 && (state.phase == Phase::using_mpi ||
                                           std::ranges::count(ours, program, &ProcessStatus::pid) > 0);
        targets.push_back(runs ? program : processes_[local_rank].pid);
    }
    if (for_whole_tree && !for_debugger) {
        for (const ProcessStatus& descendant : descendants_of(targets)) targets.push_back(descendant.pid);
    }
    for (const pid_t target : targets) send_signal(target, signal.number);
}

void LocalHost::carry_out(End end) {
    // The helpers of ranks that have ended get no signal, since they may be passing on a crash's last words.
    signal_ranks(end.first);
    if (checkpoint_) checkpoint_->give_up();
    if (end.first.number == SIGKILL || !starter_) {
        deadline_ = 0;
        kill_.cancel();
    } else if (!ending_) {
        deadline_ = now() + starter_->spec().kill_delay;
        loop_.set(kill_, deadline_, [this] {
            if (running_ == 0) return;  // wind_down() deals with their helpers.
            signal_ranks({SIGKILL});
            deadline_ = 0;
        });
    }
    ending_ = true;
}

void LocalHost::carry_out(const Input& input) {
    if (input.bytes.empty()) {
        input_.reset();
        input_pipe_ = {};
    }
    if (!input_) return;
    input_->add(*input_pipe_, input.bytes);
    input_pending_ = true;
}

void LocalHost::carry_out(HoldOutput order) {
    if (std::exchange(holding_output_, order.hold) == order.hold) return;
    for (LineReader& reader : readers_) reader.hold(order.hold);
}

void LocalHost::carry_out(const Addresses& news) {
    if (!starter_) return;
    shared_cpus_->hear(news);
    for (const Addresses::Batch& batch : news.batches)
        starter_->directory().add_batch(batch.first, batch.bytes, batch.added);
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
                    starter_->spec().host_name, helpers.empty() ? "an unknown process" : helpers_in_words(helpers))});
}

void LocalHost::carry_out(NextTurn turn) {
    if (!watch_) return;
    if (turn.possible) {
        starter_->begin_again();
        watch_->forget_addresses();
        for (RankProcess& process : processes_) process.turn = {};
        turn_ = {};
    } else {
        starter_->page().turns_are_over = true;
    }
    starter_->page().turn.add(1);
}

void LocalHost::carry_out(Resume /*order*/) {
    if (starter_) starter_->page().turn.add(1);
}

void LocalHost::carry_out(const Deaths& news) {
    if (!watch_ || running_ == 0 || ending_) return;  // Ranks that are being ended may be among them.
    if (news.with_hosts && !watch_->all_have_started())
        return listener_(Failure{1, "the job cannot go on, because not all its ranks had finished MPI_Init"});
    watch_->announce_deaths(news.ranks);
}

void LocalHost::carry_out(Dismiss /*order*/) {
    if (watch_) watch_->dismiss();
}

void LocalHost::advance() {
    // Also for ranks that have ended, which may have needed no more than the others' addresses.
    if (starter_ && (running_ == 0 || starter_->directory().published_here() == std::ssize(starter_->ranks())))
        offer_addresses();
    const bool awaits_restore = starter_ && starter_->spec().restarts && processes_.empty() && !ending_;
    if (running_ == 0 && !done_ && !awaits_restore) wind_down();
    if (quiet_ || done_) return;
    acknowledge_input();
    if (watch_) watch_->announce_addresses();
    for (int local_rank = 0; local_rank < std::ssize(processes_); ++local_rank) {
        // Looked at first, so that all that the program before it has left is passed on before it.
        const bool succeeded = starter_->state(local_rank).successor != 0;
        pass_on_reports(local_rank);
        if (!succeeded || std::exchange(processes_[local_rank].turn.told_of_successor, true)) continue;
        offer_addresses();
        listener_(Successor{starter_->ranks()[local_rank]});
    }
}

void LocalHost::acknowledge_input() {
    if (input_pending_ && input_ && input_->empty() && input_->error() == 0) {
        input_pending_ = false;
        listener_(InputTaken{});
    }
}

void LocalHost::offer_addresses() {
    const int published = starter_->directory().published_here();
    if (published == turn_.addresses_offered || starter_->ranks().size() == starter_->spec().placements.size()) return;
    const int added = published - std::exchange(turn_.addresses_offered, published);
    listener_(
        Addresses{{{starter_->ranks().front(), starter_->directory().own_batch(), added, shared_cpus_->fingerprint}}});
}

void LocalHost::pass_on_reports(int local_rank) {
    for (Report& report : collect_reports(starter_->directory(), starter_->ranks()[local_rank],
                                          starter_->state(local_rank), processes_[local_rank].turn.last_report)) {
        listener_(std::move(report));
    }
}

void LocalHost::look_again_later() {
    loop_.set(next_look_, now() + between_looks, [this] { look_at_ranks(); });
}

void LocalHost::look_at_ranks() {
    look_again_later();
    for (int local_rank = 0; local_rank < std::ssize(processes_); ++local_rank) {
        const RankState& state = starter_->state(local_rank);
        RankProcess& process = processes_[local_rank];
        if (state.pid == 0) continue;
        if (process.left_early) process.reported = false;
        if (process.reported) continue;
        if (state.needs_all_ranks && state.phase != Phase::finished && !process.left_early &&
            !std::exchange(told_of_mpi_, true))
            listener_(UsesMpi{});
        if (starter_->pid_here(state.pid) != process.pid) look_behind_wrapper(local_rank);
    }
    // MPI_Session_init waits for no other rank, and some may never call it. So a pause brings a partial batch.
    const int published = starter_->directory().published_here();
    if (std::exchange(turn_.published_at_look, published) == published && starter_->directory().has_rank_under_way())
        offer_addresses();
    if (const auto quiescence = watch_->look()) listener_(*quiescence);
    look_for_foreign_mpi();
    if (!turn_.told_of_processes) tell_of_processes();
}

void LocalHost::tell_of_processes() {
    if (processes_.size() < starter_->ranks().size()) return;
    for (Processes& some : watch_->processes([this](int local_rank) { return processes_[local_rank].pid; })) {
        turn_.told_of_processes = true;
        listener_(std::move(some));
    }
}

/// Rank 0 stands for all. If only some ranks run on Chorus, the job fails for want of the others.
void LocalHost::look_for_foreign_mpi() {
    if (processes_.empty() || starter_->ranks()[0] != 0 || starter_->spec().placements.size() == 1) return;
    if (starter_->state(0).pid != 0 || starter_->spec().restarts) return;
    if (const auto file = foreign_mpi_.look(starter_->file_for(0), processes_[0].pid)) {
        listener_(
            Remark{text("warning: rank 0 is not running on Chorus but on the MPI in {}, so it is a job of its own, "
                        "not one of {} ranks; rebuild the program with Chorus's mpicc",
                        printable(*file), starter_->spec().placements.size())});
    }
}

/// A script may go on for long after its MPI program has failed, while the other ranks wait.
void LocalHost::look_behind_wrapper(int local_rank) {
    const RankState& state = starter_->state(local_rank);
    const bool gone = state.launcher_sees_pid && !is_running(starter_->pid_here(state.pid));
    const Phase phase = state.phase;  // Read second, or a program that finalizes and exits in between would count.
    RankProcess& wrapper = processes_[local_rank];
    const bool died = gone && phase != Phase::finished;
    if (is_abort(phase) || (died && (wrapper.pid == 0 || ++wrapper.turn.looks_since_death > looks_to_wait_for_wrapper)))
        report_exit(local_rank, 0, 0);
}

void LocalHost::child_ended(const Ending& child) {
    const auto process = std::ranges::find(processes_, child.pid, &RankProcess::pid);
    if (process != processes_.end() && child.pid != 0) {
        process->pid = 0;
        --running_;
        report_exit(static_cast<int>(process - processes_.begin()), child.status, child.signal);
    } else if (child.spawned_job && !ending_ && !done_) {
        listener_(Failure{child.status, text("a job that a rank spawned ended with status {}", child.status)});
    }
}

/// Says whether the job survives the end of that rank. If so, this host's ranks hear of it at once.
bool LocalHost::announce_death(int local_rank, int signal) {
    const RankState& state = starter_->state(local_rank);
    if (!starter_->spec().fault_tolerant || ending_ || !state.dispensable) return false;
    if (state.phase == Phase::aborted || (state.phase == Phase::finished && signal == 0)) return false;
    // The others rely on it that a dead rank writes nothing more, but perhaps only its wrapper has ended.
    if (const pid_t pid = starter_->pid_here(state.pid); state.launcher_sees_pid && is_running(pid)) {
        kill(pid, SIGKILL);
        for (const Nanoseconds deadline = now() + second; is_running(pid); usleep(100)) {
            if (now() > deadline) return false;
        }
    }
    watch_->announce_deaths({&starter_->ranks()[local_rank], 1});
    return true;
}

void LocalHost::report_exit(int local_rank, int status, int signal) {
    const bool survivable = !processes_[local_rank].reported && announce_death(local_rank, signal);
    readers_[2 * local_rank].drain();
    readers_[2 * local_rank + 1].drain();
    pass_on_reports(local_rank);
    if (local_rank == 0) look_for_foreign_mpi();
    const RankState& state = starter_->state(local_rank);
    processes_[local_rank].left_early = state.pid == 0;
    if (std::exchange(processes_[local_rank].reported, true) || ending_) return;
    const Rank rank = starter_->ranks()[local_rank];
    watch_->forget(local_rank);
    // A wrapper may hide the signal, and the victim may be a helper that the rank needed.
    const bool failed = status != 0 || signal != 0 || state.phase == Phase::using_mpi;
    const auto kills = failed ? memory_watch_.look(starter_->spec().host_name) : std::nullopt;
    if (is_abort(state.phase)) {
        listener_(Exit{rank, state.phase, state.abort_status, 0, 0, false, survivable});
    } else {
        const bool died_starting = state.phase == Phase::not_started && state.pid != 0;
        listener_(Exit{rank, died_starting ? Phase::using_mpi : state.phase.load(), status, signal, state.balance,
                       kills.has_value(), survivable, state.only_sessions});
    }
    if (kills) listener_(Remark{*kills});
}

bool LocalHost::output_is_open() const { return std::ranges::any_of(readers_, &LineReader::open); }

/// The ranks have ended. Their helpers, and the jobs that they have spawned, get all the time that they take, unless
/// the job is ending. Whether the rest may live on depends on the other hosts too, so the front end decides that.
void LocalHost::wind_down() {
    if (!ending_ && !released_) {
        if (quiet_ || output_is_open() || spawned_job_runs(starter_ && starter_->spec().restarts)) return;
        if (watch_) look_at_ranks();  // A program that its script left running may have failed since the last look.
        quiet_ = true;
        stop_watching();
        listener_(Quiet{});
        return;
    }
    if (output_is_open() && deadline_ > 0) {
        if (now() < deadline_) return;
        if (const std::vector<Helper> helpers = find_helpers(readers_); !helpers.empty()) {
            listener_(Remark{text("killing what still holds the ranks' output on {}: {}", starter_->spec().host_name,
                                  helpers_in_words(helpers))});
        }
    }
    for (LineReader& reader : readers_) reader.drain();
    done_ = true;
    stop_watching();
    listener_(Done{});
}

void LocalHost::stop_watching() {
    for (LineReader& reader : readers_) reader.hold(true);
    input_.reset();
    next_look_.cancel();
}

}  // namespace chorus::launcher
