// Updates: what the accumulate calls do to the elements of a window.
#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "datatype/buffer.hpp"
#include "datatype/kernels.hpp"
#include "rma/locks.hpp"

namespace chorus::rma {

/// An operation made ready for packed elements. Whoever can reach the memory applies it: the origin, or the target.
class Update {
public:
    /// Stands for compare-and-swap, whose operand is the new value and then the expected one.
    static constexpr OpKind compare_and_swap = OpKind::op_null;

    /// The most that is applied at once.
    static constexpr Count longest = 16 * KiB;

    using Staging = std::array<std::byte, longest>;

    /// The same in every process.
    struct Name {
        std::uint16_t value;  ///< A Basic.
        std::uint16_t index;  ///< Another, or zero if the elements are not pairs.
        std::uint16_t op;
    };

    Update() = default;

    /// Fails if `op` is not defined on `element`, which is from Datatype::element().
    static Update of(OpKind op, const Datatype& element);

    static Update named(Name name);

    [[nodiscard]] Name name() const;

    [[nodiscard]] OpKind op() const { return op_; }
    [[nodiscard]] Count element_size() const { return element_->size(); }
    [[nodiscard]] bool is_on_words() const { return element_size() == 4 || element_size() == 8; }

    /// Whether the new value is worked out from the old one.
    [[nodiscard]] bool computes() const { return kernel_ != nullptr; }
    [[nodiscard]] bool adds_integers() const;

    /// The most bytes, up to `bytes`, that are whole elements.
    [[nodiscard]] Count whole_elements(Count bytes) const { return bytes - bytes % element_->size(); }

    /// How many bytes of operand go with so many of the window.
    [[nodiscard]] Count operand_size(Count bytes) const {
        return op_ == OpKind::no_op ? 0 : op_ == compare_and_swap ? 2 * bytes : bytes;
    }

    /// Applies it to a Buffer or Stretches of at most `longest` bytes, and packs what was there into `old` if given.
    template <class Place>
    void apply(const Place& place, UpdateLock* lock, const std::byte* operand, std::byte* old) const {
        const UpdateLock::Held held(lock);
        const Count size = place.size();
        if (old != nullptr) place.pack(old);
        if (kernel_ == nullptr) {
            const bool swaps = op_ == compare_and_swap && old != nullptr && std::memcmp(old, operand + size, size) == 0;
            if (swaps || op_ == OpKind::replace) place.unpack(operand);
            return;
        }
        if constexpr (std::is_same_v<Place, Buffer>) {
            if (place.contiguous()) return combine(place.data(), operand, size);
        }
        std::byte* packed = room_for_values();
        place.pack(packed);
        combine(packed, operand, size);
        place.unpack(packed);
    }

    /// Applies it to any amount of memory that this process can reach. `result` may be Buffer().
    void apply_directly(const Buffer& place, UpdateLock* lock, const Buffer& operand, const Buffer& result) const {
        const bool at_once =
            place.size() <= longest && operand.contiguous() && result.contiguous() && result.data() != operand.data();
        if (!at_once) return apply_in_pieces(*this, place, lock, operand, result);
        apply(place, lock, operand.data(), result.data());
    }

private:
    Update(OpKind op, const Datatype& element);

    static std::byte* room_for_values();
    static void apply_in_pieces(Update update, Buffer place, UpdateLock* lock, Buffer operand, Buffer result);

    void combine(std::byte* values, const std::byte* operand, Count bytes) const {
        kernel_(values, operand, values, bytes == element_->size() ? 1 : bytes / element_->size(), *element_);
    }

    OpKind op_ = OpKind::no_op;
    const Datatype* element_ = nullptr;  ///< Without padding.
    Kernel kernel_ = nullptr;
};

/// What updates keep for the whole process.
struct Updates {
    Updates() {}  // NOLINT(modernize-use-equals-default): the default would clear, and so touch, the staging.

    Update last;
    std::map<std::pair<const Datatype*, const Datatype*>, Ref<Datatype>> packed_pairs;

    // These are not on the stack, because a thread's may be small.
    Update::Staging values;
    Update::Staging operand;
    Update::Staging old;
};

inline Update Update::of(OpKind op, const Datatype& element) {
    Update& last = process.updates->last;
    if (last.element_ != &element || last.op_ != op) last = Update(op, element);
    return last;
}

inline std::byte* Update::room_for_values() { return process.updates->values.data(); }

}  // namespace chorus::rma
