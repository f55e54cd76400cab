#include "datatype/reduction.hpp"

namespace chorus {

ScratchArray::ScratchArray(Array model) : Array(model.at(nullptr)) {
    if (count == 0) return;
    // A program's function may assign whole structs, so leave room for the padding as well as the data.
    // Only padding, though: the bounds of a resized type may lie anywhere.
    constexpr Aint alignment = alignof(std::max_align_t);
    const Aint span = checked_product(count - 1, type->extent());
    const Datatype::Bounds data = type->true_bounds();
    const Datatype::Bounds padded = type->bounds();
    const bool encloses = padded.lower <= data.lower && data.upper <= padded.upper;
    const Aint lowest = ((encloses ? padded : data).lower + std::min<Aint>(span, 0)) & -alignment;
    const Aint highest = (encloses ? padded : data).upper + std::max<Aint>(span, 0);
    memory_ = Scratch(highest - lowest);
    base = displace(memory_.data(), -lowest);
}

void predefine_operations() {
    if (Object::find<Op>(static_cast<Number>(OpKind::sum)) != nullptr) return;
    for (const OpKind kind : Members<OpKind>::all) {
        if (kind == OpKind::op_null) continue;
        const Ref<Op> op = make<Op>();
        op->commutative = kind != OpKind::replace && kind != OpKind::no_op;
        op->predefine(static_cast<Number>(kind));
    }
}

Reduction Reduction::afresh(const Op& op, const Datatype& type) {
    if (!op.predefined()) return {op, type, nullptr};
    const Datatype* element = &type;
    while (element->recipe.combiner == Combiner::dup) element = element->recipe.types.front().get();
    const auto kind = static_cast<OpKind>(op.number());
    const Kernel kernel = find_kernel(kind, *element);
    if (kernel == nullptr) {
        fail(Err::op, "op is {}, which does not reduce {}", name_of(kind),
             element->predefined() ? name_of(static_cast<Basic>(element->number())) : "a derived datatype");
    }
    if (type.predefined()) std::tie(op.last_type, op.last_kernel) = std::pair(&type, kernel);
    return {op, *element, kernel};
}

void Reduction::call_program(Array left, Array right, Array result) const {
    // The program's function overwrites its right operand, so a left one in that place has to move first.
    const bool in_the_way = result.base == left.base;
    const ScratchArray moved(in_the_way ? left : Array{});
    copy(left, moved);
    copy(right, result);
    op_->callback(in_the_way ? Array(moved) : left, result);
}

}  // namespace chorus
