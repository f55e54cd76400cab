#include "datatype/reduction.hpp"

#include "datatype/device_staging.hpp"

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

std::pair<const Datatype*, Kernel> Reduction::look_up(const Op& op, const Datatype& type) {
    if (!op.predefined()) return {&type, nullptr};
    const Datatype* element = &type;
    while (element->recipe.combiner == Combiner::dup) element = element->recipe.types.front().get();
    const auto kind = static_cast<OpKind>(op.number());
    const Kernel kernel = find_kernel(kind, *element);
    if (kernel == nullptr) {
        fail(Err::op, "op is {}, which does not reduce {}", name_of(kind),
             element->predefined() ? name_of(static_cast<Basic>(element->number())) : "a derived datatype");
    }
    if (type.predefined()) std::tie(op.last_type, op.last_kernel) = std::pair(&type, kernel);
    return {element, kernel};
}

void Reduction::combine_otherwise(Array left, Array right, Array result) const {
    const bool staged = left.on_device() || right.on_device() || result.on_device();
    staged ? combine_staged(left, right, result) : call_program(left, right, result);
}

void Reduction::call_program(Array left, Array right, Array result) const {
    // The program's function overwrites its right operand, so a left one in that place has to move first.
    const bool in_the_way = result.base == left.base;
    const ScratchArray moved(in_the_way ? left : Array{});
    copy(left, moved);
    copy(right, result);
    op_->callback(in_the_way ? Array(moved) : left, result);
}

/// The host does the arithmetic, a piece at a time. So the program's own function gets host memory.
void Reduction::combine_staged(Array left, Array right, Array result) const {
    const Datatype& type = *result.type;
    if (predefined() && type.size() == type.extent() && DoubleBuffer::piece_bytes % type.size() == 0)
        return combine_in_pipeline(left, right, result);
    const Count each = std::max({std::abs(type.extent()), type.size(), Count{1}});
    const Count step = std::max<Count>(DoubleBuffer::piece_bytes / each, 1);
    const ScratchArray operands(result.part(0, step));
    const ScratchArray totals(result.part(0, step));
    for (Count first = 0; first < result.count; first += step) {
        const Array place = result.part(first, step);
        const Array operand = operands.part(0, place.count);
        const Array total = totals.part(0, place.count);
        copy(left.part(first, step), operand);
        copy(right.part(first, step), total);
        combine(operand, total, total);
        copy(total, place);
    }
}

/// The kernel works in the pinned memory itself, while the driver fetches the next piece and stores the last.
void Reduction::combine_in_pipeline(Array left, Array right, Array result) const {
    std::optional<DeviceReader> lefts;
    std::optional<DeviceReader> rights;
    std::optional<DeviceWriter> totals;
    if (left.on_device()) lefts.emplace(left);
    if (right.on_device()) rights.emplace(right);
    if (result.on_device()) totals.emplace(result);
    const Count step = DoubleBuffer::piece_bytes / element_->size();
    for (Count first = 0; first < result.count; first += step) {
        const Array place = result.part(first, step);
        std::byte* one = lefts ? lefts->take_piece().data() : left.part(first, step).base;
        std::byte* other = rights ? rights->take_piece().data() : right.part(first, step).base;
        kernel_(one, other, totals ? totals->room().data() : place.base, place.count, *element_);
        if (totals) totals->advance(place.count * element_->size());
    }
    if (totals) totals->finish();
}

}  // namespace chorus
