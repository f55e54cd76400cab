// Staging: a device's buffer as a stream of pieces in pinned host memory. The driver copies one piece while the CPU
// works on the other. All the memory for that is one block of fixed size.
#pragma once

#include <memory>

#include "datatype/device_memory.hpp"

namespace chorus {

/// Two pieces of that block. Up to three that end before the library lock is let go can always be had.
class DoubleBuffer : Pinned {
public:
    static constexpr Count piece_bytes = 512 * KiB;

    /// Whether there is one to spare for a transfer that lasts longer.
    [[gnu::noinline]] static bool any_spare();

protected:
    DoubleBuffer();
    ~DoubleBuffer();

    [[nodiscard]] Buffer piece(int half) const;

    const int index_;
    std::array<DeviceCopy, 2> copies_{DeviceCopy(2 * index_), DeviceCopy(2 * index_ + 1)};
};

class DeviceReader : DoubleBuffer {
public:
    explicit DeviceReader(const Buffer& source) : unfetched_(source) {}

    /// The bytes that come next, as far as the end of their piece. Any that it has given before are now invalid.
    [[gnu::noinline]] Buffer ahead();
    void advance(Count bytes) { ready_ = ready_.after(bytes); }
    Buffer take_piece();

    /// Stops using the source. What ahead() has given stays valid.
    [[gnu::noinline]] void abandon();

private:
    void fetch(int half);

    Buffer unfetched_;
    Buffer ready_;
    std::array<Count, 2> fetched_{};
    int next_ = 0;
};

class DeviceWriter : DoubleBuffer {
public:
    explicit DeviceWriter(const Buffer& target) : unwritten_(target) {}

    /// Where to put the bytes that come next, as far as the end of their piece.
    Buffer room();
    void advance(Count bytes);

    /// The same for any buffer of the host's.
    void write(Buffer data);

    /// How many bytes of the target it has yet to be given.
    [[nodiscard]] Count missing() const { return unwritten_.size() - filled_; }

    /// Returns when all that it has been given is in the target.
    void finish();

private:
    void send_piece();

    Buffer unwritten_;
    Count filled_ = 0;
    int half_ = 0;
};

/// From one device's buffer to another's of the same size, not through the host. Says whether the driver has done that.
[[gnu::noinline]] bool copy_between_devices(const Buffer& from, const Buffer& to);

/// For buffers of the same size, of which at least one is a device's.
[[gnu::noinline]] void copy_with_device(const Buffer& from, const Buffer& to);

}  // namespace chorus
