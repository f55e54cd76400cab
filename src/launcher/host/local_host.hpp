// Runs and watches the ranks of the host that this process is on: in mpiexec itself, or in its agent.
#pragma once

#include <deque>
#include <optional>

#include "launcher/checkpoint/host_checkpoint.hpp"
#include "launcher/common/outbox.hpp"
#include "launcher/drop_in/foreign_mpi.hpp"
#include "launcher/host/host.hpp"
#include "launcher/host/line_reader.hpp"
#include "launcher/host/memory_watch.hpp"
#include "launcher/host/rank_watch.hpp"
#include "launcher/host/shared_cpus.hpp"

namespace chorus::launcher {

class LocalHost final : public Host, HostCheckpoint::Ranks {
public:
    enum class InputFrom : std::uint8_t { own_input, orders };

    LocalHost(EventLoop& loop, Listener listener, InputFrom input_from)
        : loop_(loop), listener_(std::move(listener)), input_from_(input_from) {}

    void obey(Order order) override;
    void advance() override;
    void child_ended(const Ending& child) override;

private:
    // These two are about the MPI program whose turn it is.
    struct Turn {
        int addresses_offered = 0;
        int published_at_look = 0;
        bool told_of_processes = false;
    };
    struct RankTurn {
        int looks_since_death = 0;  ///< Of the program, if a wrapper has started it.
        Count last_report = 0;
        bool told_of_successor = false;
    };

    struct RankProcess {
        pid_t pid;                ///< 0 once it has ended.
        bool reported = false;    ///< Its Exit has been told.
        bool left_early = false;  ///< It ended before an MPI program took its place, which one may still do.
        RankTurn turn{};
    };

    static void carry_out(const Subtree& /*for_the_agent*/) {}
    void carry_out(JobSpec& spec);
    void carry_out(Signal signal);
    void carry_out(End end);
    void carry_out(const Input& input);
    void carry_out(HoldOutput order);
    void carry_out(const Addresses& news);
    void carry_out(Question question);
    void carry_out(NameHelpers order);
    void carry_out(NextTurn turn);
    void carry_out(Resume order);
    void carry_out(const Deaths& news);
    void carry_out(Dismiss order);
    void carry_out(CheckpointOrder& order);
    void carry_out(Release /*order*/) { released_ = true; }

    [[nodiscard]] std::vector<pid_t> launched() const override;
    std::vector<int> flush() override;
    void forget_addresses() override;
    void adopt(const std::vector<pid_t>& pids, std::vector<Pipe> outputs, Descriptor input) override;

    void start_rank(int local_rank, int no_input);
    void signal_ranks(Signal signal);
    void look_again_later();
    void look_at_ranks();
    void tell_of_processes();
    void look_for_foreign_mpi();
    void look_behind_wrapper(int local_rank);
    void offer_addresses();
    void pass_on_reports(int local_rank);
    void acknowledge_input();
    bool announce_death(int local_rank, int signal);
    void report_exit(int local_rank, int status, int signal);
    [[nodiscard]] bool output_is_open() const;
    void wind_down();
    void stop_watching();

    EventLoop& loop_;
    Listener listener_;
    InputFrom input_from_;
    std::optional<RankStarter> starter_;
    std::optional<SharedCpus> shared_cpus_;
    std::optional<RankWatch> watch_;
    std::optional<HostCheckpoint> checkpoint_;
    ForeignMpiWatch foreign_mpi_;
    MemoryWatch memory_watch_;
    std::vector<RankProcess> processes_;  ///< By local rank.
    std::deque<LineReader> readers_;      ///< Two for each local rank.
    int running_ = 0;

    Descriptor input_pipe_;
    std::optional<Outbox> input_;  ///< While that pipe is being fed.
    bool input_pending_ = false;

    bool holding_output_ = false;
    bool told_of_mpi_ = false;
    Turn turn_;
    bool quiet_ = false;
    bool released_ = false;
    bool ending_ = false;
    bool done_ = false;
    Alarm next_look_;
    Alarm kill_;
    Nanoseconds deadline_ = 0;  ///< For the processes of a job that is ending; 0 once the ranks have had SIGKILL.
};

}  // namespace chorus::launcher
