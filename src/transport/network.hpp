// What a worker needs to reach the processes that do not share its node's memory.
#pragma once

#include <memory>

#include "os/event_loop.hpp"
#include "platform/doorbell.hpp"
#include "transport/address.hpp"
#include "transport/card.hpp"

namespace chorus {

enum class Route : std::uint8_t { shm, tcp, ofi };

/// From where a process of another job will call.
enum class Reach : std::uint8_t { this_machine, any_machine };

/// The worker, as its network sees it.
class NetworkUser {
public:
    /// This and the next two fail if the frame makes no sense.
    virtual void deliver(const Arrival& arrival) = 0;

    /// For the header of bulk data that comes in order, with no other frame before its end. Gives the header for its
    /// pieces.
    virtual Frame begin_bulk(const Arrival& bulk) = 0;

    /// Whether a frame with a shorter payload may be treated as bulk data too.
    [[nodiscard]] virtual bool takes_as_bulk(const Frame& /*frame*/) const { return false; }

    /// Where bulk data belongs, if that is one stretch of memory; else null. It may be put there before it is
    /// delivered. The answer holds until the worker next runs, or while the link refuses to release_memory().
    virtual std::byte* place_for(const Arrival& bulk) = 0;

    /// The same for one stretch of a device's memory, which only some cards can reach; else empty.
    virtual Buffer device_place_for(const Arrival& /*bulk*/) { return {}; }

    /// Says that the network has begun to hold frames.
    virtual void note_held_frames() = 0;

    virtual Address address_of(PeerId id) = 0;

    /// Sees to it that the process has its link, if it is one that can exist.
    virtual void expect(ProcessId identity) = 0;

    /// A link has broken. Says whether the peer counts as dead for that. If not, the network has to end the job after
    /// time_for_launcher(), unless the link is abandoned first.
    virtual bool take_for_dead(PeerId /*id*/) { return false; }

protected:
    ~NetworkUser() = default;
};

/// At a checkpoint it closes all that leads to the job's ranks. Their links have been destroyed by then.
class Network : Pinned, public CheckpointListener {
public:
    virtual ~Network() = default;

    /// Starts to listen for the job's other ranks, and adds to `own` how they can reach this one.
    virtual void open_for_job(Address& own, bool several_nodes) = 0;

    /// Once `own` is published: starts to settle on a transport that all ranks have, which then needs no more calls.
    virtual void begin_agreement(const Address& own) = 0;

    /// For when all ranks have begun. Whatever needs the outcome earlier waits for it too.
    virtual void await_agreement() = 0;
    [[nodiscard]] virtual bool has_agreed() const { return true; }

    [[nodiscard]] virtual CheckpointObstacle obstacle_to_checkpoint() const { return CheckpointObstacle::none; }

    /// The same as open_for_job, after a checkpoint, with the transport that has been agreed.
    virtual void reopen_for_job(Address& /*own*/) {}

    /// The same as open_for_job, for the processes of other jobs.
    virtual void open_for_guests(Address& own, Reach reach) = 0;

    [[nodiscard]] virtual Route route_to(PeerId id) = 0;

    /// The link must last as long as the network.
    [[nodiscard]] virtual std::unique_ptr<Link> connect(PeerId id, ProcessId identity) = 0;

    /// Null unless windows should use it.
    virtual Card* card() { return nullptr; }

    /// Closes the connection, if there is one, without losing what is on its way in either direction.
    virtual void hang_up(ProcessId identity) = 0;

    /// Tells every peer that this process may exit. Call it until it says that they have all that was sent.
    virtual bool close() = 0;

    /// Delivers what has arrived, and says whether there was anything to do. As EventLoop::poll.
    virtual bool poll(bool busy) = 0;
    virtual void hurry() = 0;
    virtual void skim() {}  ///< As EventLoop::skim.

    /// Whether it has taken frames that may leave only if it is polled.
    [[nodiscard]] virtual bool holds_frames() const = 0;

    /// False if it has work for the next poll that would not wake a thread which is asleep on it.
    [[nodiscard]] virtual bool may_sleep() const { return true; }

    /// How long the worker may now sleep. Zero is not at all.
    virtual Nanoseconds longest_sleep() = 0;

    /// As Platform::sleep, and also returns when there is something to poll. For one thread at a time.
    virtual void sleep(Doorbell& bell, Doorbell::Armed armed, Nanoseconds limit) = 0;

    /// The same sleep, for the program to do. Returns a descriptor, the same each time, that is unreadable until `bell`
    /// rings, there is something to poll, `limit` has passed or raise_descriptor() is called. `bell` is armed next.
    virtual int arm_descriptor(Doorbell& bell, Nanoseconds limit) = 0;

    /// Makes it readable until it is armed again.
    virtual void raise_descriptor(Doorbell& bell) = 0;

    /// For waits on other descriptors. Fails if the platform has none.
    virtual EventLoop& event_loop() = 0;
};

}  // namespace chorus
