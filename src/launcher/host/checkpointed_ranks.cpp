// What a LocalHost does for its HostCheckpoint.
#include <unistd.h>

#include "launcher/host/local_host.hpp"

namespace chorus::launcher {

void LocalHost::carry_out(CheckpointOrder& order) {
    if (!starter_ || ending_) return;
    if (!checkpoint_) checkpoint_.emplace(loop_, listener_, *starter_, static_cast<HostCheckpoint::Ranks&>(*this));
    const bool terminates = order.step == CheckpointStep::terminate;
    checkpoint_->obey(std::move(order));
    if (terminates) carry_out(End{{SIGKILL}});
}

std::vector<pid_t> LocalHost::launched() const {
    std::vector<pid_t> pids;
    pids.reserve(processes_.size());
    for (const RankProcess& process : processes_) pids.push_back(process.pid);
    return pids;
}

std::vector<int> LocalHost::flush() {
    std::vector<int> pipes;
    for (LineReader& reader : readers_) {
        reader.drain();
        pipes.push_back(reader.pipe());
    }
    for (int local_rank = 0; local_rank < std::ssize(processes_); ++local_rank) pass_on_reports(local_rank);
    return pipes;
}

void LocalHost::forget_addresses() {
    starter_->directory().forget_addresses();
    watch_->forget_addresses();
    turn_.addresses_offered = turn_.published_at_look = 0;
}

void LocalHost::adopt(const std::vector<pid_t>& pids, std::vector<Pipe> outputs, Descriptor input) {
    watch_.emplace(*starter_);
    auto output = outputs.begin();
    for (int local_rank = 0; local_rank < std::ssize(pids); ++local_rank) {
        const RankState& state = starter_->state(local_rank);
        processes_.push_back({.pid = pids[local_rank], .turn = {.last_report = state.last_report}});
        if (state.leavings > state.dismissals) listener_(Report{starter_->ranks()[local_rank], Topic::leaving, ""});
        ++running_;
        for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
            readers_.emplace_back(loop_, std::move(output++->ours), starter_->ranks()[local_rank], stream, listener_);
    }
    input_pipe_ = std::move(input);
    if (input_pipe_) input_.emplace(loop_);
}

}  // namespace chorus::launcher
