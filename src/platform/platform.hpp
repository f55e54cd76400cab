// The platform: all that a worker needs from its machine. There is Linux's, and the tests have a simulated one.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string_view>

#include "base/basics.hpp"
#include "base/clock.hpp"
#include "os/cpus.hpp"

namespace chorus {

class Link;
class Network;
class NetworkUser;
class ShmTransport;
struct Doorbell;

/// Memory that some ranks of a machine share for a while, as those of a window do. It is zero at first.
class SharedMemory : Pinned {
public:
    virtual ~SharedMemory() = default;

    /// Leaves it in the mailbox with that name, if there is one. Only before it is mapped.
    virtual void send_to(std::string_view mailbox, std::string_view label) = 0;

    /// Once only. The address is valid for as long as this lives. Null on failure.
    virtual std::byte* map(Count size, Count alignment) = 0;
};

/// Where other processes of this user and machine can leave SharedMemory.
class Mailbox : Pinned {
public:
    virtual ~Mailbox() = default;

    /// What has been left with this label, or null. It does not wait, and drops whatever else it finds.
    virtual std::unique_ptr<SharedMemory> collect(std::string_view label) = 0;
};

/// Destroying it waits for the thread to end.
class Thread : Pinned {
public:
    virtual ~Thread() = default;
};

/// One serves one rank.
class Platform : Pinned {
public:
    virtual ~Platform() = default;

    // Time and threads. Whoever yields, sleeps or joins a thread has let go of the library lock.

    virtual Nanoseconds now() = 0;
    virtual void yield() = 0;

    /// Returns at once if `bell` has rung since it was `armed`. A limit of 0 is none. May also return for no reason.
    virtual void sleep(Doorbell& bell, std::uint32_t armed, Nanoseconds limit) = 0;
    virtual void wake(Doorbell& bell) = 0;

    /// It takes none of the program's signals. Throws std::system_error if there is none to be had.
    virtual std::unique_ptr<Thread> start_thread(const char* name, std::function<void()> work) = 0;

    // Memory.

    /// A part of the memory that the job's ranks on this node share. It stays mapped, and is zero at first.
    virtual std::byte* map_node_memory(Count offset, Count size) = 0;

    /// Fails, saying why, if the machine cannot give that much. Unless it is `shared`, it is only for mapping.
    virtual std::unique_ptr<SharedMemory> create_memory(Count size, bool shared) = 0;

    /// The name is the whole machine's. Null on failure.
    virtual std::unique_ptr<Mailbox> open_mailbox(std::string_view name) = 0;

    /// Cross-memory attach (CMA): lets the job's other processes copy to and from this one's memory. Returns the
    /// number by which they name this process, or zero if it takes no part.
    virtual pid_t allow_cma() = 0;

    /// Both return false if the copy has failed, perhaps in part.
    virtual bool read_from(pid_t owner, Aint remote, std::byte* local, Count size) = 0;
    virtual bool write_to(pid_t owner, Aint remote, const std::byte* local, Count size) = 0;

    // Other ranks.

    /// Called at most once, when the worker first needs to reach a process that shares no memory with it.
    virtual std::unique_ptr<Network> make_network(NetworkUser& user, ShmTransport& shm) = 0;

    /// Every link passes through here before it is used. A simulation delays, counts and loses frames that way.
    virtual std::unique_ptr<Link> adapt(std::unique_ptr<Link> link, int peer) = 0;

    /// Ends every rank, after saying `why`. `cut_off` says that the cause is likely to be another rank's failure.
    [[noreturn]] virtual void end_job(std::string_view why, bool cut_off) = 0;

    // The machine.

    /// Equal for processes of one machine, whatever their jobs.
    virtual std::uint64_t machine() = 0;

    /// The CPUs that the calling thread may use. From now on the platform leaves it on those.
    virtual Cpus own_cpus() = 0;

    /// Called often while the rank waits, with how many waits it has begun so far, and how often it has yielded. A
    /// platform may move it accordingly.
    virtual void review_placement(Nanoseconds time, Count waits, Count yields) = 0;

    virtual std::uint64_t random() = 0;
};

}  // namespace chorus
