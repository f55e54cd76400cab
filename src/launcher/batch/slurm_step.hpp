// One Slurm step with an agent on each node. Each agent prints where it listens, and its parent in the tree then calls
// it, so srun carries nothing else.
#pragma once

#include <map>
#include <optional>

#include "launcher/processes/signal_watch.hpp"

namespace chorus::launcher {

class SlurmStep : Pinned {
public:
    /// Either `ready` gets the nodes with their endpoints, or `failed` gets the reason.
    SlurmStep(EventLoop& loop, Subtree nodes, std::function<void(const Subtree&)> ready,
              std::function<void(const std::string&)> failed);

    /// Those of ours that srun is not given, and so does not pass on to the ranks.
    static Words withheld_variables();

    void child_ended(const Ending& child);

    /// Dismisses the agents that have not been called.
    void close();

    /// After close(): whether srun has exited, or has had its time to.
    [[nodiscard]] bool is_over() const { return pid_ == 0; }

private:
    bool read_output();
    void take_line(const std::string& line);
    void give_up(const std::string& why);

    EventLoop& loop_;
    Subtree nodes_;
    std::function<void(const Subtree&)> ready_;
    std::function<void(const std::string&)> failed_;
    std::map<std::string, Destination*> awaited_;  ///< By name. Empty once either function has been called.
    pid_t pid_ = 0;
    Descriptor input_;
    std::optional<Watch> output_;
    std::string unfinished_;
    Alarm deadline_;
};

}  // namespace chorus::launcher
