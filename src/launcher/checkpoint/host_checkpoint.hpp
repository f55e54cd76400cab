// A host's part in a checkpoint or a restart: it takes each step that the front end orders, and answers when it is
// done.
#pragma once

#include "launcher/checkpoint/host_image.hpp"
#include "launcher/host/host.hpp"
#include "launcher/host/rank_starter.hpp"

namespace chorus::launcher {

class HostCheckpoint : Pinned {
public:
    /// The host that runs the ranks.
    class Ranks {
    public:
        /// By local rank: the process that was launched, or 0 if it has ended.
        [[nodiscard]] virtual std::vector<pid_t> launched() const = 0;

        /// Passes on all output and reports so far. Returns the two pipes of each rank, or -1 for one that is closed.
        virtual std::vector<int> flush() = 0;
        virtual void forget_addresses() = 0;

        /// Takes over restored ranks, with the same two pipes of each and what feeds their input.
        virtual void adopt(const std::vector<pid_t>& pids, std::vector<Pipe> outputs, Descriptor input) = 0;
        virtual void child_ended(const Ending& child) = 0;

    protected:
        ~Ranks() = default;
    };

    HostCheckpoint(EventLoop& loop, const Host::Listener& listener, RankStarter& starter, Ranks& ranks)
        : loop_(loop), listener_(listener), starter_(starter), ranks_(ranks) {}

    void obey(CheckpointOrder order);

    /// For when the job ends. Stopped processes get the chance to see their signal, unless they were never restarted.
    void give_up();

private:
    void begin_step();
    void look();
    bool step_is_done();
    void answer(std::string refusal);

    void check_ranks() const;
    [[nodiscard]] bool is_on_network() const;
    void ask_ranks();
    [[nodiscard]] bool ranks_have_answered() const;
    [[nodiscard]] std::string image_folder() const;

    void save();
    void restore();
    bool hear_shepherd();

    EventLoop& loop_;
    const Host::Listener& listener_;
    RankStarter& starter_;
    Ranks& ranks_;
    CheckpointOrder order_{};
    Nanoseconds deadline_ = 0;
    Alarm next_look_;
    bool holds_ranks_ = false;
    bool ranks_have_let_go_ = false;
    bool frozen_ = false;
    std::vector<int> asked_;  ///< By local rank: the number of the step, which the rank itself may since have raised.

    // Only for ranks that have been restored.
    std::optional<CutFiles> cut_;  ///< Until they run.
    std::optional<PidNamespace> namespace_;
    std::optional<Watch> shepherd_;
    ShepherdFiles shepherd_files_{};
};

}  // namespace chorus::launcher
