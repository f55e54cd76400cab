// Updates: what the accumulate calls do to the elements of a window.
#pragma once

#include <array>
#include <cstdint>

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

    /// These are static, which the library lock allows, because a thread's stack may be small.
    using Staging = std::array<std::byte, longest>;

    /// The same in every process.
    struct Name {
        std::uint16_t value;  ///< A Basic.
        std::uint16_t index;  ///< Another, or zero if the elements are not pairs.
        std::uint16_t op;
    };

    Update() = default;

    /// Fails if `op` is not defined on `element`, which is from Datatype::element().
    static Update of(OpKind op, const Datatype& element) {
        static Update last;
        if (last.element_ != &element || last.op_ != op) last = Update(op, element);
        return last;
    }

    static Update named(Name name);

    [[nodiscard]] Name name() const;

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
        static Staging packed;
        place.pack(packed.data());
        combine(packed.data(), operand, size);
        place.unpack(packed.data());
    }

    /// Applies it to any amount of memory that this process can reach. `result` may be Buffer().
    void apply_directly(const Buffer& place, UpdateLock* lock, const Buffer& operand, const Buffer& result) const {
        const bool at_once =
            place.size() <= longest && operand.contiguous() && result.contiguous() && result.data() != operand.data();
        at_once ? apply(place, lock, operand.data(), result.data())
                : apply_in_pieces(*this, place, lock, operand, result);
    }

private:
    Update(OpKind op, const Datatype& element);

    static void apply_in_pieces(Update update, Buffer place, UpdateLock* lock, Buffer operand, Buffer result);

    void combine(std::byte* values, const std::byte* operand, Count bytes) const {
        kernel_(values, operand, values, bytes == element_->size() ? 1 : bytes / element_->size(), *element_);
    }

    OpKind op_ = OpKind::no_op;
    const Datatype* element_ = nullptr;  ///< Without padding.
    Kernel kernel_ = nullptr;
};

}  // namespace chorus::rma
