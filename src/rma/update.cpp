#include "rma/update.hpp"

#include <map>

namespace chorus::rma {
namespace {

/// The pair as it lies in packed data.
const Datatype& packed_pair(const Datatype& value, const Datatype& index) {
    Ref<Datatype>& pair = process.updates->packed_pairs[{&value, &index}];
    if (!pair) {
        pair = make<Datatype>(Datatype::Pieces{{value}, {index, 1, value.size()}},
                              Datatype::Bounds{0, value.size() + index.size()});
        pair->recipe.combiner = Combiner::value_index;
    }
    return *pair;
}

std::uint16_t id_of(const Datatype& leaf) { return static_cast<std::uint16_t>(leaf.basic()->id); }

const Datatype& leaf_named(std::uint16_t id) {
    const Datatype* leaf = Object::find<Datatype>(id);
    if (leaf == nullptr || leaf->basic() == nullptr) fail(Err::other, "a frame names the unknown datatype {}", id);
    return *leaf;
}

bool compares(const Datatype& element) {
    if (element.basic() == nullptr) return false;
    const Family family = element.basic()->family;
    return family == Family::c_integer || family == Family::fortran_integer || family == Family::logical ||
           family == Family::byte;
}

const char* label_of(const Datatype& element) {
    if (element.basic() != nullptr) return name_of(element.basic()->id);
    return element.predefined() ? name_of(static_cast<Basic>(element.number())) : "pairs";
}

}  // namespace

Update::Update(OpKind op, const Datatype& element)
    : op_(op),
      element_(element.basic() != nullptr ? &element
                                          : &packed_pair(*element.pieces()[0].type, *element.pieces()[1].type)) {
    if (op == compare_and_swap) {
        if (!compares(element))
            fail(Err::type, "datatype is {}, but must be an integer, logical or byte type", label_of(element));
    } else if (op != OpKind::replace && op != OpKind::no_op) {
        kernel_ = find_kernel(op, *element_);
        if (kernel_ == nullptr) fail(Err::op, "op is {}, which does not reduce {}", name_of(op), label_of(element));
    }
}

bool Update::adds_integers() const { return op_ == OpKind::sum && compares(*element_); }

Update Update::named(Name name) {
    const Datatype& value = leaf_named(name.value);
    return of(static_cast<OpKind>(name.op), name.index == 0 ? value : packed_pair(value, leaf_named(name.index)));
}

Update::Name Update::name() const {
    const auto op = static_cast<std::uint16_t>(op_);
    if (element_->basic() != nullptr) return {id_of(*element_), 0, op};
    return {id_of(*element_->pieces()[0].type), id_of(*element_->pieces()[1].type), op};
}

void Update::apply_in_pieces(Update update, Buffer place, UpdateLock* lock, Buffer operand, Buffer result) {
    Staging& packed_operand = process.updates->operand;
    Staging& old = process.updates->old;
    const Count step = update.whole_elements(longest);
    for (Count done = 0; done < place.size(); done += step) {
        const Buffer piece = place.slice(done, step);
        const Buffer given = operand.slice(done, update.operand_size(piece.size()));
        if (!given.contiguous()) given.pack(packed_operand.data());
        update.apply(piece, lock, given.contiguous() ? given.data() : packed_operand.data(),
                     result.empty() ? nullptr : old.data());
        result.slice(done, piece.size()).unpack(old.data());
    }
}

}  // namespace chorus::rma
