// A buffer, its count and its datatype as one value: a sequence of bytes that can be cut anywhere.
#pragma once

#include <span>
#include <tuple>

#include "base/copy.hpp"
#include "datatype/datatype.hpp"

namespace chorus {

/// A device's memory is any that only its driver may copy. A word wide, so that copying an Array does not stall.
enum class MemoryType : std::uintptr_t { host, device };

class Buffer {
public:
    Buffer() = default;

    /// Word by word. GCC would else move two words at once, and such a load stalls until their stores are done.
    Buffer(const Buffer& other)
        : address_(other.address_), layout_(other.layout_), skip_(other.skip_), size_(other.size_) {}
    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it owns nothing.
    Buffer& operator=(const Buffer& other) {
        std::tie(address_, layout_, skip_, size_) = std::tuple(other.address_, other.layout_, other.skip_, other.size_);
        return *this;
    }

    /// Plain bytes.
    Buffer(const void* address, Count size, MemoryType memory = MemoryType::host)
        : address_(displace(address, 0)), layout_(static_cast<std::uintptr_t>(memory)), size_(size) {}

    /// `type` is committed, and outlives the buffer.
    Buffer(const void* base, Count count, const Datatype& type, MemoryType memory = MemoryType::host)
        : size_(checked_product(count, type.size())) {
        const bool one_stretch = __builtin_expect(type.contiguous(count), 1);
        address_ = displace(base, one_stretch ? type.true_bounds().lower : 0);
        layout_ =
            (one_stretch ? 0 : reinterpret_cast<std::uintptr_t>(&type.array())) | static_cast<std::uintptr_t>(memory);
    }

    /// `run` outlives the buffer, and its offset is an address.
    explicit Buffer(const Run& run) : layout_(reinterpret_cast<std::uintptr_t>(&run)), size_(run.packed_size()) {}

    /// The same addresses, taken for that kind of memory.
    [[nodiscard]] Buffer in(MemoryType memory) const {
        Buffer same = *this;
        same.layout_ = (layout_ & ~device_bit) | static_cast<std::uintptr_t>(memory);
        return same;
    }

    [[nodiscard]] Count size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] bool on_device() const { return (layout_ & device_bit) != 0; }
    [[nodiscard]] bool one_stretch() const { return layout_ <= device_bit; }

    /// One stretch that the CPU may touch. Any other buffer is reached only by pack(), unpack() and copy(), so code
    /// that is right for derived datatypes is right for a GPU's memory too. Those may then throw gpu::Failure.
    [[nodiscard]] bool contiguous() const { return layout_ == 0; }

    /// The first byte of one stretch. Any other buffer has layout() there, less its first skip() packed bytes.
    [[nodiscard]] std::byte* data() const { return address_; }
    [[nodiscard]] const Run* layout() const { return reinterpret_cast<const Run*>(layout_ & ~device_bit); }
    [[nodiscard]] Count skip() const { return skip_; }

    /// At most `size` bytes, from `offset` on. Both count packed bytes.
    [[nodiscard]] Buffer slice(Count offset, Count size) const {
        Buffer part = *this;
        offset = std::min(offset, size_);
        part.size_ = std::min(size, size_ - offset);
        if (one_stretch()) {
            part.address_ = displace(address_, offset);
        } else {
            part.skip_ += offset;
        }
        return part;
    }

    [[nodiscard]] Buffer first(Count size) const { return slice(0, size); }
    [[nodiscard]] Buffer after(Count offset) const { return slice(offset, size_); }

    void pack(std::byte* packed) const { contiguous() ? copy_bytes(packed, address_, size_) : gather(*this, packed); }
    void unpack(const std::byte* packed) const {
        contiguous() ? copy_bytes(address_, packed, size_) : scatter(*this, packed);
    }

    /// Calls visit(address, bytes, repeats, stride) for the buffer's stretches of memory, in order.
    template <class Visit>
    void for_each_stretch(Visit visit) const {
        if (empty()) return;
        const auto base = reinterpret_cast<Aint>(address_);
        one_stretch() ? visit(base, size_, 1, 0) : walk(*layout(), base, skip_, size_, visit);
    }

    bool operator==(const Buffer&) const = default;

private:
    // By value, so that a contiguous buffer can stay in registers.
    static void gather(Buffer from, std::byte* packed);
    static void scatter(Buffer to, const std::byte* packed);

    static constexpr auto device_bit = static_cast<std::uintptr_t>(MemoryType::device);

    std::byte* address_ = nullptr;
    std::uintptr_t layout_ = 0;  ///< A Run's address or zero, plus the MemoryType.
    Count skip_ = 0;
    Count size_ = 0;
};

/// The bytes of a plain value, or of an array of them.
template <class T>
Buffer bytes_of(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    return {&value, sizeof value};
}

template <class Array>
Buffer bytes_of_all(const Array& values) {
    return {values.data(), static_cast<Count>(values.size() * sizeof *values.data())};
}

inline Aint first_address_of(const Buffer& buffer) {
    Aint first = 0;
    buffer.first(1).for_each_stretch([&](Aint address, Count, Count, Aint) { first = address; });
    return first;
}

void copy_piecewise(Buffer from, Buffer to);

/// Copies as much as fits. A buffer copied to itself is left alone.
inline void copy(const Buffer& from, const Buffer& to) {
    if (!from.contiguous() || !to.contiguous()) return copy_piecewise(from, to);
    if (from.data() != to.data()) copy_bytes(to.data(), from.data(), std::min(from.size(), to.size()));
}

}  // namespace chorus
