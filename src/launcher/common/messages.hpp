// What mpiexec's front end and the part that runs one host's ranks say to each other, in a process or over a link.
// Each message lists its members in `fields`, which is all that tree/agent_link.cpp needs to carry it.
#pragma once

#include <array>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "base/clock.hpp"
#include "launcher/common/cpu_request.hpp"
#include "runtime/job_page.hpp"
#include "runtime/reports.hpp"

namespace chorus::launcher {

using Words = std::vector<std::string>;

struct Program {
    Words command;
    Words environment;        ///< NAME=value; later ones win.
    std::string directory;    ///< Empty for mpiexec's own.
    std::string search_path;  ///< Tried before PATH.
    std::string architecture;
    auto fields() { return std::tie(command, environment, directory, search_path, architecture); }
};

/// Where a rank runs, and what.
struct Placement {
    int host;
    int program;
    auto fields() { return std::tie(host, program); }
};

/// A host that has ranks.
struct Destination {
    std::string name;
    int number = 0;        ///< As in a Placement.
    int place = 0;         ///< As in Allocation::Node, if it is one.
    std::string endpoint;  ///< Where its agent listens, if a Slurm step has started it already.
    auto fields() { return std::tie(name, number, place, endpoint); }
};

/// How the agents of other hosts are started.
struct LaunchMethod {
    std::string launcher;  ///< A batch system's name, "fork", or a command that is used like ssh.
    std::string password;  ///< What both ends of a link over TCP must prove that they know.
    int fanout = 0;
    Nanoseconds timeout = 0;
    auto fields() { return std::tie(launcher, password, fanout, timeout); }
};

// Orders, from the front end to a host.

/// An agent's first order: its own host, and then those that it is to reach through other agents.
struct Subtree {
    LaunchMethod method;
    std::vector<Destination> hosts;
    auto fields() { return std::tie(method, hosts); }

    [[nodiscard]] std::vector<int> host_numbers() const {
        std::vector<int> numbers;
        numbers.reserve(hosts.size());
        for (const Destination& host : hosts) numbers.push_back(host.number);
        return numbers;
    }
};

/// Start the ranks that are placed on `host`.
struct JobSpec {
    std::uint64_t id = 0;
    std::array<std::uint64_t, 2> secret{};
    std::vector<Program> programs;
    Words variables;                    ///< For all programs, unless their own environment differs.
    std::vector<Placement> placements;  ///< By rank.
    Binding binding;
    bool merge_errors = false;  ///< Into each rank's output.
    Rank input_rank = 0;        ///< Negative for none.
    Rank debugged_rank = -1;
    bool awaits_debugger = false;  ///< The ranks wait in MPI_Init, until Resume.
    bool fault_tolerant = false;
    int other_ranks = 0;  ///< How many ranks of a parent job share the host's CPUs.
    Nanoseconds kill_delay = 0;
    Nanoseconds link_timeout = 0;

    bool restarts = false;      ///< The ranks are not started, but restored by a CheckpointOrder.
    int checkpoint_signal = 0;  ///< It is for mpiexec alone.

    std::string directory;  ///< mpiexec's own, for an agent to adopt,
    Words environment;      ///< as it does this.

    int host = 0;  ///< Each agent fills in its own, so that the same bytes go to all.
    std::string host_name;

    auto fields() {
        return std::tie(id, secret[0], secret[1], programs, variables, placements, binding, merge_errors, input_rank,
                        debugged_rank, awaits_debugger, fault_tolerant, other_ranks, kill_delay, link_timeout,
                        directory, environment, restarts, checkpoint_signal);
    }
};

struct Signal {
    int number;
    bool from_terminal = false;  ///< So the ranks that share mpiexec's terminal have it already.
    auto fields() { return std::tie(number); }
};

/// Send `first`, and kill whatever is left after the delay.
struct End {
    Signal first;
    auto fields() { return std::tie(first); }
};

/// A piece of standard input, or its end if empty. The next piece waits for InputTaken.
struct Input {
    std::string bytes;
    auto fields() { return std::tie(bytes); }
};

/// Leave the ranks' output in their pipes, because its reader is behind.
struct HoldOutput {
    bool hold;
    auto fields() { return std::tie(hold); }
};

/// Hosts tell theirs, and the front end passes them on to all.
struct Addresses {
    /// As in JobDirectory::add_batch.
    struct Batch {
        Rank first;
        std::string bytes;
        int added;
        std::uint64_t cpus;  ///< See SharedCpus.
        auto fields() { return std::tie(first, bytes, added, cpus); }
    };

    std::vector<Batch> batches;
    auto fields() { return std::tie(batches); }
};

/// Ask the ranks what they are doing.
struct Question {
    std::uint32_t number;
    bool for_records = false;  ///< And have them send their profiles, because the job is about to be ended.
    auto fields() { return std::tie(number, for_records); }
};

/// Tell the user which processes keep hosts from being Quiet.
struct NameHelpers {
    int most_hosts;
    auto fields() { return std::tie(most_hosts); }
};

/// Lets the programs in that wait for their turn (see JobPage), or turns them away for good.
struct NextTurn {
    bool possible;
    auto fields() { return std::tie(possible); }
};

/// In a fault-tolerant job: tell the ranks that these have died.
struct Deaths {
    std::vector<Rank> ranks;
    bool with_hosts = false;  ///< Some were on hosts that are lost, so it is not known whether they had started.
    auto fields() { return std::tie(ranks, with_hosts); }
};

struct CheckpointOrder {
    CheckpointStep step;
    std::uint32_t number;  ///< For the answer.
    std::string folder;    ///< Of the checkpoint.
    auto fields() { return std::tie(step, number, folder); }
};

struct Bare {
    static auto fields() { return std::tie(); }
};
struct Release : Bare {};  ///< The job has succeeded, so leave alone what its ranks have left running.
struct Resume : Bare {};   ///< The debugger has attached.
struct Dismiss : Bare {};  ///< Every live rank has reported Topic::leaving.

using Order = std::variant<Subtree, JobSpec, Signal, End, Input, HoldOutput, Addresses, Question, NameHelpers, NextTurn,
                           Release, Resume, Deaths, Dismiss, CheckpointOrder>;

// Events, from a host to the front end. A tree of hosts merges them, and speaks as one host.

/// Whole lines, unless the rank has left one unfinished for a while.
struct Output {
    Rank rank;
    int stream;
    std::string bytes;
    auto fields() { return std::tie(rank, stream, bytes); }
};

struct Exit {
    Rank rank;
    RankState::Phase phase;
    int status;                  ///< Of the abort if there was one.
    int signal;                  ///< 0 unless one killed it.
    Count balance = 0;           ///< As in RankState.
    bool out_of_memory = false;  ///< The kernel has just killed a process of the job for that.
    bool survivable = false;     ///< It has died, and the job goes on. Nobody counts its balance any more.
    bool only_sessions = false;  ///< As in RankState.
    auto fields() { return std::tie(rank, phase, status, signal, balance, out_of_memory, survivable, only_sessions); }
};

/// Whether all the host's ranks are stalled in waits, and have done nothing since it last looked.
struct Quiescence {
    bool quiescent = false;
    bool idle = false;  ///< The same, but some may be polling in vain instead.
    bool operator==(const Quiescence&) const = default;
    auto fields() { return std::tie(quiescent, idle); }
};

/// What can be seen of a rank from outside.
struct StatusSample {
    Rank rank;
    pid_t pid;
    RankState::Phase phase;
    char state;  ///< As in ProcessStatus.
    bool stalled;
    bool polling = false;
    auto fields() { return std::tie(rank, pid, phase, state, stalled, polling); }
};

struct StatusSamples {
    std::uint32_t question;
    std::vector<StatusSample> samples;
    auto fields() { return std::tie(question, samples); }
};

/// A rank's script has started its next MPI program.
struct Successor {
    Rank rank;
    auto fields() { return std::tie(rank); }
};

/// For debuggers: the processes of those ranks of a host that run one file.
struct Processes {
    std::string file;
    std::vector<Rank> ranks;
    std::vector<pid_t> pids;
    auto fields() { return std::tie(file, ranks, pids); }
};

/// For the user to read.
struct Remark {
    std::string line;
    auto fields() { return std::tie(line); }
};

/// The job cannot go on, unless it is fault-tolerant and has only lost some hosts.
struct Failure {
    int status;
    std::string why;
    std::vector<int> lost_hosts{};
    auto fields() { return std::tie(status, why, lost_hosts); }
};

/// Each host gives its own.
struct CheckpointAnswer {
    std::uint32_t number;
    std::string refusal;  ///< Empty if the step is done.
    Count balance;        ///< Of its ranks together; see RankState.
    bool holds_ranks;     ///< They have a network, and take part.
    auto fields() { return std::tie(number, refusal, balance, holds_ranks); }
};

struct UsesMpi : Bare {};  ///< Some rank is between MPI_Init and MPI_Finalize.
struct InputTaken : Bare {};
struct Quiet : Bare {};  ///< The ranks have ended and their output is closed. The host waits for Release or End.
struct Done : Bare {};   ///< The last event.

using Event = std::variant<Output, Report, Exit, Quiescence, StatusSamples, Remark, Failure, Addresses, UsesMpi,
                           InputTaken, Successor, Processes, Quiet, Done, CheckpointAnswer>;

}  // namespace chorus::launcher
