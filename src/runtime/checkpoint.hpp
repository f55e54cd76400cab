// What a checkpoint means to the layers of a rank, and how mpiexec takes a rank through one.
#pragma once

#include <atomic>
#include <cstdint>

#include "os/shared_counter.hpp"

namespace chorus {

enum class CheckpointEvent : std::uint8_t {
    checkpoint,  ///< No message is in flight on a network. Let go of what cannot be saved.
    resume,      ///< The job continues where it is, whether or not it has been saved.
    restart,     ///< It continues from its images, perhaps on other hosts.
    terminate,   ///< It has been saved, and ends. Its processes are killed as they stand, so only their host acts.
};

/// A layer that holds nothing outside the job's processes need not listen.
class CheckpointListener {
public:
    virtual void on_checkpoint_event(CheckpointEvent /*event*/) {}

protected:
    ~CheckpointListener() = default;
};

/// All hosts take each step together. Those that a rank sees are described as it sees them.
enum class CheckpointStep : std::uint8_t {
    hold,        ///< Take the library lock, and keep it. Nothing new is sent from then on.
    drain,       ///< Poll the network for a moment. This is repeated until the ranks' balances add up to zero.
    checkpoint,  ///< The event.
    freeze,      ///< Every process is stopped, so that all images, and the files, are of one moment.
    save,        ///< CRIU writes the images.
    resume,      ///< The event, if `checkpoint` was reached. Give up the lock.
    terminate,   ///< The event.
    prepare,     ///< A restart begins: can every host do it?
    restore,     ///< CRIU makes the processes again, still stopped.
    restart,     ///< The event. Give up the lock.
};

enum class CheckpointObstacle : std::uint8_t { none, starting, open_port, card_window, aborted_provider };

/// A part of RankState.
struct RankCheckpoint {
    std::atomic<bool> listens;    ///< It has a network, and so a thread that takes the steps.
    std::atomic<bool> connected;  ///< To another job.
    std::atomic<CheckpointStep> step;
    std::atomic<CheckpointObstacle> obstacle;  ///< Found at `hold`.
    SharedCounter asked;                       ///< mpiexec sets `step`, and then adds one.
    std::atomic<int> answered;                 ///< Catches up with that.
};

/// How far CRIU is with the process that is the root of a host's images; see launcher/checkpoint/shepherd.hpp.
enum class ImageStage : std::uint8_t { being_saved, saved, not_saved, restored };

}  // namespace chorus
