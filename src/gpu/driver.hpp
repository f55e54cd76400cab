// What the library needs from a GPU's driver. Each vendor has one file that gives it, and a row in gpu/vendors.cpp.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "base/basics.hpp"
#include "base/error.hpp"
#include "process/process.hpp"

namespace chorus::gpu {

/// What a driver throws. Unlike a link's failure it concerns only one buffer, so the job can go on.
struct Failure : Error {
    explicit Failure(std::string cause) : Error(code_of(Err::buffer), std::move(cause)) {}
};

/// Memory that the CPU must not touch, as the program has allocated it.
struct Allocation {
    Aint start = 0;
    Count size = 0;
    std::uint64_t id = 0;  ///< No other allocation of the process has had it, even at the same address.
    int device = 0;
    bool shareable = false;  ///< With other processes, and with network cards.

    // These are the driver's own.
    void* context = nullptr;
    bool synchronous = false;  ///< The program's blocking copies to it have ended when they return.

    [[nodiscard]] bool holds(Aint address, Count bytes) const {
        return address >= start && bytes <= size - (address - start);
    }
};

/// Something repeated at one distance in a buffer, and at another in packed data.
struct Dimension {
    Count count = 1;
    Aint stride = 0;
    Aint packed_stride = 0;
};

/// What one copy moves. No stride is negative, rows do not overlap, and planes are a whole number of rows apart.
struct Box {
    static constexpr Aint longest_row_stride = INT32_MAX;

    Aint address;
    Aint packed;
    Count width;
    Dimension rows = {};
    Dimension planes = {};

    [[nodiscard]] Count span() const {
        return (planes.count - 1) * planes.stride + (rows.count - 1) * rows.stride + width;
    }
};

enum class Direction : std::uint8_t { pack, unpack };

using IpcHandle = std::array<std::byte, 64>;

/// Any thread may call it, under the library lock, and is left with the context that it had. It makes no context.
class Driver : Pinned {
public:
    /// How many queues of copies there are. Each is waited for by itself.
    static constexpr int queues = 24;

    virtual ~Driver() = default;

    /// Nothing for memory that the CPU should copy, pinned or not.
    virtual std::optional<Allocation> find(Aint address) = 0;

    /// The box lies in `allocation`, and its packed side anywhere. False if it has to be cut into simpler ones.
    virtual bool start_copy(int queue, const Allocation& allocation, const Box& box, Direction direction) = 0;
    virtual void finish_copies(int queue) = 0;

    /// For another process of the machine to map a shareable allocation.
    virtual IpcHandle share(const Allocation& allocation) = 0;

    /// The mapping is for copies to `near`, and to any other allocation with the same context_id().
    virtual Aint map(const IpcHandle& handle, const Allocation& near) = 0;
    virtual void unmap(Aint mapping, std::uint64_t context_id) = 0;

    /// Differs for allocations that cannot use the same mapping, as after the program has reset its device.
    virtual std::uint64_t context_id(const Allocation& allocation) = 0;

    int hmem_interface = 0;  ///< Its number in libfabric's enum fi_hmem_iface.

    /// Host memory that the driver pins once it has a context to do that in.
    std::span<std::byte> staging;
};

/// False only if no buffer can be in a GPU's memory. See startup/driver_watch.hpp.
inline bool may_be_present() { return __atomic_load_n(process.unseen_library, __ATOMIC_RELAXED) != nullptr; }

}  // namespace chorus::gpu
