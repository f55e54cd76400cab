// One reliable, unconnected libfabric endpoint. This hides the library, which is loaded only when it is wanted, and the
// rules that differ between its providers.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "datatype/buffer.hpp"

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

    /// How a peer names memory that it may read.
    struct Remote {
        std::uint64_t address;
        std::uint64_t key;
    };

    /// Memory that the provider has been told about, if it needs to be.
    struct Region : Pinned {
        virtual ~Region() = default;
        void* descriptor = nullptr;
        Remote remote{};
    };

    enum class Use : std::uint8_t { messages, read_into, read_by_peer };

    virtual ~Fabric() = default;

    virtual Index add_peer(const std::string& address) = 0;
    virtual std::unique_ptr<Region> register_memory(const Buffer& memory, Use use) = 0;

    /// Each returns false if it has to be tried again after a poll.
    virtual bool send(Index to, const Buffer& message, const Region& region, Transfer& transfer) = 0;
    virtual bool receive(const Buffer& room, const Region& region, Transfer& transfer) = 0;
    virtual bool read(Index from, Remote remote, const Buffer& room, const Region& region, Transfer& transfer) = 0;

    /// Completes transfers, in any order, and says whether there were any.
    virtual bool poll() = 0;

    /// Whether it is safe to sleep until `wait_descriptor` is readable.
    virtual bool prepare_to_sleep() = 0;

    /// Stops all transfers. Only destruction may follow, of the regions first.
    virtual void stop() = 0;

    std::string provider;
    std::string own_address;
    Count longest_read = 0;
    int wait_descriptor = -1;  ///< Negative if the provider has none.
};

struct FabricNeeds {
    bool hardware;  ///< No provider will do that runs on sockets or shared memory.
    bool other_machines;
    Count message_size;
};

/// Fails, saying why, if there is no library or no provider.
std::unique_ptr<Fabric> open_fabric(const FabricNeeds& needs);

/// Asks the kernel, which is much quicker than loading libfabric.
bool has_rdma_hardware();

}  // namespace chorus
