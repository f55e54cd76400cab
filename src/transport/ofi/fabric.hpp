// One reliable, unconnected libfabric endpoint. This hides the library, which is loaded only when it is wanted, and the
// rules that differ between its providers.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "datatype/device_memory.hpp"
#include "transport/address.hpp"
#include "transport/card.hpp"

namespace chorus {

class Fabric : Pinned {
public:
    using Index = std::uint64_t;

    /// A send, receive or read. It and its memory are the provider's until it has completed.
    class Transfer : Pinned {
    public:
        /// `size` is that of a received message. `failure` is empty if all went well.
        virtual void completed(Count size, const std::string& failure) = 0;

        struct Context {
            std::array<void*, 8> for_provider;  ///< FI_CONTEXT2.
            Transfer* transfer;
        } context{{}, this};

    protected:
        ~Transfer() = default;
    };

    /// Memory that the provider has been told about, if it needs to be.
    struct Region : Registration {
        void* descriptor = nullptr;
    };

    enum class Use : std::uint8_t { packets, read_into, write_from, read_by_peer, window };

    enum class Sleep : std::uint8_t {
        not_now,
        until_woken,  ///< Traffic makes `wait_descriptor` readable.
        unwatched,    ///< Only a poll will tell.
    };

    virtual ~Fabric();

    virtual Index add_peer(const std::string& address) = 0;

    /// For a peer that has answered: if the provider has made a TCP connection to it, that gets our congestion control.
    /// This looks at every descriptor, so it is left until there is much to send.
    virtual void prepare_for_bulk(Index to) = 0;

    /// Null if the provider refuses, as it may for read-only memory, or if `ulimit -l` leaves no room.
    ///
    /// Registering the same memory again is cheap, because the providers that pin memory keep a cache. Only theirs can
    /// be right: they are told when memory is unmapped, and we are not.
    virtual std::unique_ptr<Region> register_memory(const Buffer& memory, Use use) = 0;

    /// Each returns false if it has to be tried again after a poll.
    virtual bool send(Index to, const Buffer& message, const Region& region, Transfer& transfer) = 0;
    virtual bool receive(const Buffer& room, const Region& region, Transfer& transfer) = 0;
    virtual bool read(Index from, RemoteMemory remote, const Buffer& room, const Region& region,
                      Transfer& transfer) = 0;

    /// The same for a message that only the receive with its tag takes. Only if the provider `prefers_tags`.
    virtual bool send_tagged(Index to, const Buffer& message, std::uint64_t tag, Transfer& transfer) = 0;
    virtual bool receive_tagged(const Buffer& room, std::uint64_t tag, Transfer& transfer) = 0;

    /// The same for these, which complete once they have taken effect at the peer. The second also uses the bytes that
    /// follow `old`, for a copy of `atomic`.
    virtual bool write(Index to, RemoteMemory remote, const Buffer& data, const Region& region, Transfer& transfer) = 0;
    virtual bool apply(Index to, RemoteMemory remote, const Atomic& atomic, const Buffer& old, const Region& region,
                       Transfer& transfer) = 0;

    /// The same for a message of up to `longest_inject`, which is copied at once and has no completion.
    virtual bool inject(Index to, const Buffer& message) = 0;

    /// Completes transfers, in any order, and says whether there were any.
    virtual bool poll() = 0;

    virtual Sleep prepare_to_sleep() = 0;

    /// Stops all transfers. Only destruction may follow, of the regions first.
    virtual void stop() = 0;

    /// Whether the provider may be given this stretch of memory.
    [[nodiscard]] bool reaches(const Buffer& memory) const {
        return !memory.on_device() || (has_hmem && shareable_allocation_of(memory));
    }

    /// For messages: "verbs;ofi_rxm on mlx5_0".
    [[nodiscard]] std::string label() const { return provider + " on " + domain; }

    std::string provider;
    std::string domain;
    std::string own_address;
    Count longest_read = 0;
    Count longest_inject = 0;
    Count most_receives = 0;
    int wait_descriptor = -1;  ///< Negative if the provider has none that traffic wakes.
    int regions_for_reads = 0;
    int regions_for_windows = 0;
    bool prefers_tags = false;    ///< Its RMA is only built on messages, and is slower than they are.
    bool on_sockets = false;      ///< Each message costs a system call, however short it is.
    bool serves_windows = false;  ///< As the `rma_offload` parameter has it.
    bool has_atomics = false;
    bool has_hmem = false;  ///< It can move a GPU's memory.

    /// If not, the fabric is left for the kernel to clean up, because the provider can crash if it is closed.
    bool may_close = true;

protected:
    /// Those of the `tcp` provider, which has no call to tell them, that have this address at that end.
    enum class End : bool { near, far };
    [[nodiscard]] std::vector<int> sockets_with(End end, std::string_view wanted) const;
};

struct FabricNeeds {
    const Job& job;
    bool hardware;  ///< No provider will do that runs on sockets or shared memory.
    bool same_machine;
    bool other_machines;
    Count message_size;
    int peers;
    int window;                  ///< How many segments each peer may have sent that we have yet to read.
    Count packet_bytes;          ///< How much memory is registered for packets from the start.
    bool device_memory = false;  ///< A provider that can move a GPU's memory should be ready to.

    /// Providers size queues and tables for this many peers; a connection of a rank to itself counts twice. rxm allows
    /// 256 completions for each, and flow control lets the peers of a large job cause an eighth of that. Cards have
    /// queues of up to four million.
    [[nodiscard]] int universe_size() const { return std::min(job.size + 1, std::clamp(job.size / 8, 1024, 8192)); }
};

/// What flow control counts. Providers keep an unexpected message in buffers of up to this size.
inline constexpr Count fabric_segment = 16 * KiB;

/// Fails, saying why, if there is no library or no provider, or too little memory may be locked for it.
std::unique_ptr<Fabric> open_fabric(FabricNeeds needs);

/// Asks the kernel, which is much quicker than loading libfabric.
bool has_rdma_hardware();

}  // namespace chorus
