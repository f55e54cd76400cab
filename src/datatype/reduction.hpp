// Reduction operations, and the arrays that they work on.
#pragma once

#include <functional>
#include <tuple>

#include "datatype/buffer.hpp"
#include "datatype/kernels.hpp"

namespace chorus {

/// Elements of a committed datatype. Unlike a Buffer, it is cut only between elements.
struct Array {
    Array() = default;
    Array(std::byte* base, Count count, const Datatype* type, MemoryType memory = MemoryType::host)
        : base(base), count(count), type(type), memory(memory) {}

    /// Word by word, as in Buffer.
    Array(const Array& other) : Array(other.base, other.count, other.type, other.memory) {}
    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it owns nothing.
    Array& operator=(const Array& other) {
        std::tie(base, count, type, memory) = std::tuple(other.base, other.count, other.type, other.memory);
        return *this;
    }

    std::byte* base = nullptr;
    Count count = 0;
    const Datatype* type = nullptr;
    MemoryType memory = MemoryType::host;

    [[nodiscard]] bool on_device() const { return memory == MemoryType::device; }

    /// At most `length` elements, from `first` on.
    [[nodiscard]] Array part(Count first, Count length) const {
        first = std::min(first, count);
        return {displace(base, first * type->extent()), std::min(length, count - first), type, memory};
    }

    /// The same elements at another address, which is the host's.
    [[nodiscard]] Array at(std::byte* other_base) const { return {other_base, count, type}; }

    explicit(false) operator Buffer() const {
        return __builtin_expect(count > 0, 1) ? Buffer(base, count, *type, memory) : Buffer();
    }
};

/// Temporary host memory for an array like `model`.
class ScratchArray : public Array {
public:
    explicit ScratchArray(Array model);

private:
    Scratch memory_;
};

struct Op : Object {
    static constexpr Kind kind = Kind::op;
    Op() : Object(kind) {}

    bool commutative = true;
    /// For the program's own operations: inout[i] = in[i] op inout[i].
    std::function<void(Array in, Array inout)> callback;

    /// For a predefined operation: the predefined datatype that it was last made ready for, and the kernel.
    mutable const Datatype* last_type = nullptr;
    mutable Kernel last_kernel = nullptr;
};

void predefine_operations();

/// An operation, made ready for one datatype.
class Reduction {
public:
    /// Fails if `op` is not defined on `type`. Both outlive the reduction.
    Reduction(const Op& op, const Datatype& type) : op_(&op), element_(&type), kernel_(op.last_kernel) {
        if (op.last_type != &type) [[unlikely]]
            std::tie(element_, kernel_) = look_up(op, type);
    }

    /// Word by word, as in Buffer.
    Reduction(const Reduction& other) : op_(other.op_), element_(other.element_), kernel_(other.kernel_) {}

    [[nodiscard]] bool commutative() const { return op_->commutative; }
    [[nodiscard]] bool predefined() const { return kernel_ != nullptr; }

    /// result[i] = left[i] op right[i], where `result` may be either operand.
    void combine(const Array& left, const Array& right, const Array& result) const {
        if (result.count == 0) return;
        // One branch for all that is not a kernel on host memory.
        const auto bit = [](const Array& array) { return static_cast<std::uintptr_t>(array.memory); };
        if ((bit(left) | bit(right) | bit(result) | std::uintptr_t{kernel_ == nullptr}) != 0)
            return combine_otherwise(left, right, result);
        kernel_(left.base, right.base, result.base, result.count, *element_);
    }

private:
    static std::pair<const Datatype*, Kernel> look_up(const Op& op, const Datatype& type);

    [[gnu::noinline]] void combine_otherwise(Array left, Array right, Array result) const;
    void call_program(Array left, Array right, Array result) const;
    void combine_staged(Array left, Array right, Array result) const;
    void combine_in_pipeline(Array left, Array right, Array result) const;

    const Op* op_;
    const Datatype* element_;
    Kernel kernel_;
};

}  // namespace chorus
