#include "launcher/checkpoint/host_checkpoint.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launcher/checkpoint/folder.hpp"
#include "launcher/processes/keeper.hpp"
#include "launcher/processes/spawner.hpp"
#include "process/code_place.hpp"
#include "process/parameters.hpp"

namespace chorus::launcher {
namespace {

/// A step that blocks waits for this long first, so that its order has left for the hosts below.
constexpr Nanoseconds between_checks = 2 * millisecond;

/// Says whether all were stopped already. One that was not may have started another meanwhile.
bool stop_descendants() {
    const auto is_still = [](const ProcessStatus& thread) { return thread.state == 'T' || thread.state == 'Z'; };
    bool all_still = true;
    for (const ProcessStatus& process : own_descendants()) {
        if (is_still(process) && std::ranges::all_of(processes_in(text("/proc/{}/task", process.pid)), is_still))
            continue;
        kill(process.pid, SIGSTOP);
        all_still = false;
    }
    return all_still;
}

void refuse_what_cannot_be_saved() {
    for (const ProcessStatus& process : own_descendants()) {
        if (is_spawned_job(process)) fail(Err::other, "a job that it has spawned is running");
        for (const std::string& path : files_mapped_by(process.pid)) {
            if (file_name_in(path).starts_with("libcuda.so"))
                fail(Err::other, "process {} uses a GPU, whose state cannot be saved: it has loaded {}", process.pid,
                     path);
        }
        // libfabric keeps a device open once it has looked at it, even if the job then uses TCP.
        for (const OpenFile& file : open_files_of(process.pid)) {
            if (file.name.starts_with("/dev/infiniband/"))
                fail(Err::other,
                     "process {} has opened {}, which cannot be saved; run the job with --set transport=tcp",
                     process.pid, file.name);
        }
    }
}

const char* explain(CheckpointObstacle obstacle) {
    switch (obstacle) {
        case CheckpointObstacle::starting: return "is still starting MPI";
        case CheckpointObstacle::open_port: return "has a port, a published name or a call open to other jobs";
        case CheckpointObstacle::card_window:
            return "has a window that a network card serves; run the job with --set rma_offload=never";
        case CheckpointObstacle::aborted_provider:
            return "has a provider of libfabric that cannot be closed; run the job with --set transport=tcp";
        case CheckpointObstacle::none: break;
    }
    return nullptr;
}

}  // namespace

void HostCheckpoint::obey(CheckpointOrder order) {
    order_ = std::move(order);
    deadline_ = now() + parameter("checkpoint_timeout").number;
    try {
        begin_step();
        loop_.set(next_look_, now() + between_checks, [this] { look(); });
    } catch (const Error& error) {
        answer(error.what());
    }
}

void HostCheckpoint::begin_step() {
    using enum CheckpointStep;
    switch (order_.step) {
        case hold:
            check_ranks();
            refuse_what_cannot_be_saved();
            static_cast<void>(Criu());
            holds_ranks_ = is_on_network();
            return ask_ranks();
        case drain: return ask_ranks();
        case checkpoint: ranks_have_let_go_ = holds_ranks_; return ask_ranks();
        case freeze: frozen_ = true; return;
        case prepare: static_cast<void>(Criu()); return check_sizes(read_manifest(image_folder()).written);
        case restart:
            cut_.reset();
            holds_ranks_ = ranks_have_let_go_ = starter_.state(0).checkpoint.listens;
            [[fallthrough]];
        case resume:
            ask_ranks();
            if (std::exchange(frozen_, false)) signal_descendants(SIGCONT);
            // A rank that has never got the lock may be slow to answer, and has nothing to do.
            holds_ranks_ = std::exchange(ranks_have_let_go_, false);
            return;
        case terminate: frozen_ = false; return signal_descendants(SIGKILL);
        default: return;
    }
}

void HostCheckpoint::look() {
    try {
        if (step_is_done()) return answer({});
        if (now() > deadline_ && (order_.step == CheckpointStep::hold || order_.step == CheckpointStep::freeze)) {
            const Parameter& timeout = parameter("checkpoint_timeout");
            fail(Err::other, "its processes have not come to rest within {}={}", timeout.variable(), timeout.value);
        }
        loop_.set(next_look_, now() + between_checks, [this] { look(); });
    } catch (const Error& error) {
        answer(error.what());
    }
}

bool HostCheckpoint::step_is_done() {
    using enum CheckpointStep;
    if (order_.step == save) this->save();
    if (order_.step == restore) this->restore();
    if (order_.step == hold) check_ranks();
    if (!ranks_have_answered()) return false;
    for (int local_rank = 0; order_.step == hold && holds_ranks_ && local_rank < starter_.page().size; ++local_rank) {
        if (const char* why = explain(starter_.state(local_rank).checkpoint.obstacle))
            fail(Err::other, "rank {} {}", starter_.ranks()[local_rank], why);
    }
    if (order_.step == checkpoint && holds_ranks_) ranks_.forget_addresses();
    if (order_.step == resume || order_.step == restart) holds_ranks_ = false;
    if (order_.step != freeze) return true;
    if (!stop_descendants()) return false;
    // The programs have run on since the first look.
    if (!holds_ranks_ && is_on_network()) fail(Err::other, "its ranks are still starting MPI");
    check_ranks();
    refuse_what_cannot_be_saved();
    for (const ProcessStatus& process : own_descendants()) sync_files_of(process.pid);
    return true;
}

void HostCheckpoint::answer(std::string refusal) {
    next_look_.cancel();
    const JobSpec& spec = starter_.spec();
    if (!refusal.empty() && starter_.ranks().size() < spec.placements.size())
        refusal = text("on {}, {}", spec.host_name, refusal);
    Count balance = 0;
    for (int local_rank = 0; local_rank < starter_.page().size; ++local_rank)
        balance += starter_.state(local_rank).balance;
    listener_(CheckpointAnswer{order_.number, std::move(refusal), balance, holds_ranks_});
}

void HostCheckpoint::give_up() {
    next_look_.cancel();
    if (std::exchange(frozen_, false)) signal_descendants(order_.step == CheckpointStep::restore ? SIGKILL : SIGCONT);
    for (std::string& remark : cut_ ? cut_->undo() : Words()) listener_(Remark{std::move(remark)});
    cut_.reset();
    // A handler of the signal may call MPI, which is possible unless the ranks have let go of their network.
    order_.step = CheckpointStep::resume;
    if (!ranks_have_let_go_) ask_ranks();
    holds_ranks_ = false;
}

bool HostCheckpoint::is_on_network() const {
    return starter_.ranks().size() < starter_.spec().placements.size() || starter_.directory().published_here() > 0;
}

void HostCheckpoint::check_ranks() const {
    const std::vector<pid_t> launched = ranks_.launched();
    const bool needs_threads = is_on_network();
    for (int local_rank = 0; local_rank < starter_.page().size; ++local_rank) {
        const Rank rank = starter_.ranks()[local_rank];
        const RankState& state = starter_.state(local_rank);
        if (local_rank >= std::ssize(launched) || !is_running(launched[local_rank]))
            fail(Err::other, "rank {} has ended", rank);
        if (state.checkpoint.connected) fail(Err::other, "rank {} is connected to another job", rank);
        if (needs_threads && !state.checkpoint.listens)
            fail(Err::other, "rank {} is not using MPI, as all must be in a job with a network", rank);
    }
    if (needs_threads && !ranks_have_let_go_ && !starter_.directory().has_all_addresses())
        fail(Err::other, "its ranks are still starting MPI");
}

void HostCheckpoint::ask_ranks() {
    asked_.resize(starter_.page().size);
    for (int local_rank = 0; holds_ranks_ && local_rank < starter_.page().size; ++local_rank) {
        RankCheckpoint& rank = starter_.state(local_rank).checkpoint;
        rank.step = order_.step;
        asked_[local_rank] = rank.asked.add(1);
    }
}

bool HostCheckpoint::ranks_have_answered() const {
    for (int local_rank = 0; holds_ranks_ && local_rank < starter_.page().size; ++local_rank) {
        const RankCheckpoint& rank = starter_.state(local_rank).checkpoint;
        // One that has finalized since is further on.
        if (rank.answered < asked_[local_rank] && (rank.listens || order_.step == CheckpointStep::hold)) return false;
    }
    return true;
}

std::string HostCheckpoint::image_folder() const { return text("{}/host-{}", order_.folder, starter_.spec().host); }

}  // namespace chorus::launcher
