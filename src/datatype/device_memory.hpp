// Buffers in a GPU's memory: telling them from the host's, and copying them with few calls of the driver.
// The ways into this and the other files for GPUs are `noinline`, because hot paths flatten all that they call.
#pragma once

#include "datatype/buffer.hpp"
#include "gpu/driver.hpp"

namespace chorus {

/// Asks the driver, of which there is one. The first byte decides, unless the buffer is `scattered`: then it is a
/// device's if any stretch is.
[[gnu::noinline]] MemoryType memory_type_of(const Buffer& buffer, bool scattered);

/// The allocation, if `buffer` is one stretch in it and others can be let in to read or write that.
[[gnu::noinline]] std::optional<gpu::Allocation> shareable_allocation_of(const Buffer& buffer);

/// One of the driver's queues, with one copy at a time between a device's buffer and packed data. Its failures name
/// the buffer. When it is destroyed, the driver has stopped using both.
class DeviceCopy : Pinned {
public:
    explicit DeviceCopy(int queue) : queue_(queue) {}
    ~DeviceCopy() { abandon(); }

    /// `packed` is one stretch, at least as long as `buffer`. If it is a device's too, the driver may well refuse.
    [[gnu::noinline]] void start(const Buffer& buffer, const Buffer& packed, gpu::Direction direction);

    /// Both wait for the copy, if there is one. The second does not care how it ends.
    [[gnu::noinline]] void finish();
    [[gnu::noinline]] void abandon() noexcept;

private:
    [[noreturn]] void fail_with(const gpu::Failure& failure);

    int queue_;
    Buffer buffer_;
    gpu::Direction direction_{};
};

}  // namespace chorus
