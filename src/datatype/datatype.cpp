#include "datatype/datatype.hpp"

#include <limits>

#include "datatype/constructors.hpp"
#include "datatype/state.hpp"

namespace chorus {
namespace {

using Bounds = Datatype::Bounds;
using Markers = Datatype::Markers;

/// Widens `all` to cover those bounds of an `element` that are given, at each of its `origins`.
void cover(Markers& all, Bounds origins, const Markers& element) {
    if (element.lower) all.lower = std::min(all.lower.value_or(INT64_MAX), checked_sum(origins.lower, *element.lower));
    if (element.upper) all.upper = std::max(all.upper.value_or(INT64_MIN), checked_sum(origins.upper, *element.upper));
}

Count distance(Aint lower, Aint upper) {
    Count bytes = 0;
    if (__builtin_sub_overflow(upper, lower, &bytes))
        fail(Err::count, "the extent from {} to {} overflows 64 bits", lower, upper);
    return bytes;
}

bool holds_no_data(const Datatype::Piece& piece) {
    return checked_product(piece.blocks, piece.length) == 0 || piece.type->size() == 0;
}

}  // namespace

Datatype::Datatype(const BasicType& basic)
    : Object(kind),
      alignment_(basic.size / basic.parts()),
      size_(basic.size),
      true_bounds_{0, basic.size},
      bounds_(true_bounds_),
      basic_(&basic),
      values_(1),
      external32_size_(basic.external_size) {
    std::shared_ptr<const Plan>& shared = process.datatypes->plans_of_leaves[size_];
    if (!shared) shared = balanced({.runs = {Run{.bytes = size_}}});
    plan_ = shared;
}

Datatype::Datatype(Pieces pieces, std::optional<Markers> resized) : Object(kind), pieces_(std::move(pieces)) {
    work_out(resized);
}

Datatype::Datatype(const Datatype& element, BlockList blocks) : Object(kind), list_(std::move(blocks)) {
    pieces_.emplace_back(element, list_.survey.elements);
    work_out({});
}

[[gnu::flatten]] void Datatype::work_out(std::optional<Markers> resized) {
    if (std::ranges::any_of(pieces_, holds_no_data)) {
        std::ranges::copy_if(pieces_, std::back_inserter(empty_pieces_), holds_no_data);
        std::erase_if(pieces_, holds_no_data);
    }
    sum_up_pieces(resized);
    plan_ = make_plan();
    if (pieces_.size() == 1 && pieces_.front().type->size_ == size_) {
        unwrapped_ = pieces_.front().type->unwrapped_;
        unwrapped_.displacement = checked_sum(unwrapped_.displacement, block_of(pieces_.front(), 0).displacement);
    }
}

std::shared_ptr<const Plan> Datatype::make_plan() const {
    Plan plan;
    const auto add = [&](const Datatype& type, Block first, Repetition blocks) {
        if (blocks.times == 1 && type.dense())
            return append_stretch(plan, first.displacement, first.length * type.size_);
        append(plan, type.plan_, {first.length, type.extent()}, blocks, first.displacement);
    };
    for (const Piece& piece : pieces_) {
        const Datatype& type = *piece.type;
        if (list_.blocks.empty()) {
            add(type, {piece.displacement, piece.length}, {piece.blocks, piece.stride});
        } else if (auto listed = type.dense() ? listed_plan(list_, type.size_) : nullptr) {
            return listed;
        }
        for (const Block& block : list_.blocks) add(type, block, {1, 0});
    }
    return balanced(std::move(plan));
}

/// Where the lowest and the highest of the elements of `piece` are.
Bounds Datatype::origins_of(const Piece& piece) const {
    if (!list_.blocks.empty()) return {list_.survey.lowest, list_.survey.highest};
    const Aint extent = piece.type->extent();
    Bounds origins{piece.displacement, piece.displacement};
    for (const Aint span :
         {checked_product(piece.length - 1, extent), checked_product(piece.blocks - 1, piece.stride)}) {
        Aint& moved = span < 0 ? origins.lower : origins.upper;
        moved = checked_sum(moved, span);
    }
    return origins;
}

void Datatype::sum_up_pieces(std::optional<Markers> resized) {
    Bounds data{INT64_MAX, INT64_MIN};
    // The standard pads the data alone, which can end the whole inside the padding of a misaligned part. Programs that
    // lay out a type by its parts' extents cannot use that.
    Aint parts_upper = INT64_MIN;
    if (!pieces_.empty()) element_ = pieces_.front().type->element();
    // Pieces of one type are taken together, because a struct may have thousands.
    for (auto piece = pieces_.begin(); piece != pieces_.end();) {
        const Datatype& type = *piece->type;
        Bounds origins{INT64_MAX, INT64_MIN};
        Count elements = 0;
        for (; piece != pieces_.end() && piece->type.get() == &type; ++piece) {
            const Bounds own = origins_of(*piece);
            origins = {std::min(origins.lower, own.lower), std::max(origins.upper, own.upper)};
            elements = checked_sum(elements, piece->blocks * piece->length);
        }
        size_ = checked_sum(size_, checked_product(elements, type.size_));
        values_ += elements * type.values_;
        external32_size_ += elements * type.external32_size_;
        alignment_ = std::max(alignment_, type.alignment_);
        if (type.element() != element_) element_ = nullptr;
        cover(markers_, origins, type.markers_);
        data.lower = std::min(data.lower, checked_sum(origins.lower, type.true_bounds_.lower));
        data.upper = std::max(data.upper, checked_sum(origins.upper, type.true_bounds_.upper));
        parts_upper = std::max(parts_upper, checked_sum(origins.upper, type.bounds_.upper));
    }
    for (const Piece& piece : empty_pieces_) {
        if (piece.blocks * piece.length > 0) cover(markers_, origins_of(piece), piece.type->markers_);
    }
    markers_ = resized.value_or(markers_);
    if (size_ > 0) true_bounds_ = data;

    bounds_.lower = markers_.lower.value_or(size_ > 0 ? data.lower : markers_.upper.value_or(0));
    bounds_.upper = markers_.upper.value_or(size_ > 0 ? parts_upper : bounds_.lower);
    const Count excess = distance(bounds_.lower, bounds_.upper) % alignment_;
    if (!markers_.upper && excess > 0) bounds_.upper = checked_sum(bounds_.upper, alignment_ - excess);
}

// Releasing the parts here would nest a destructor for each level. The outermost one releases them all, in turn.
[[gnu::flatten]] Datatype::~Datatype() {
    using Parts = PoolVector<Ref<const Datatype>>;
    Parts*& outermost = process.datatypes->parts_to_release;
    Parts own;
    Parts& waiting = outermost != nullptr ? *outermost : own;
    const auto put_off = [&](auto& part) {
        if (part->predefined()) return;
        if (waiting.empty() || waiting.back().get() != part.get()) waiting.emplace_back(part);
        part = {};
    };
    for (Piece& piece : pieces_) put_off(piece.type);
    for (Piece& piece : empty_pieces_) put_off(piece.type);
    for (Ref<Datatype>& part : recipe.types) put_off(part);
    if (outermost != nullptr) return;
    outermost = &own;
    while (!own.empty()) {
        const Ref<const Datatype> part = std::move(own.back());
        own.pop_back();
    }
    outermost = nullptr;
}

const Datatype* Datatype::element() const { return size_ > 0 && is_permanent(*this) ? this : element_; }

void Datatype::commit() {
    constexpr Count any_count = std::numeric_limits<Count>::max();
    const PoolVector<Run>& runs = plan_->runs;
    const bool one_stretch = !plan_->listed() && runs.size() == 1 && runs.front().contiguous();
    most_contiguous_ = size_ == 0 || (one_stretch && size_ == extent()) ? any_count : one_stretch ? 1 : 0;
    array_ = {.offset = one_stretch ? runs.front().offset : 0,
              .stride = extent(),
              .bytes = size_,
              .inner = one_stretch ? nullptr : plan_};
    committed_ = true;
}

std::optional<Count> Datatype::convert_prefix(Count amount, Count Datatype::* from, Count Datatype::* to) const {
    if (size_ == 0) return amount == 0 ? std::optional<Count>(0) : std::nullopt;
    Count converted = 0;
    for (const Datatype* type = this;;) {
        converted = checked_sum(converted, checked_product(amount / (type->*from), type->*to));
        amount %= type->*from;
        if (amount == 0) return converted;
        type = type->unwrapped_.type;
        if (type->basic_ != nullptr) return std::nullopt;
        for (const Piece& piece : type->pieces_) {
            type = piece.type.get();
            const Count elements = piece.blocks * piece.length;
            if (amount < elements * (type->*from)) break;
            amount -= elements * (type->*from);
            converted += elements * (type->*to);
        }
    }
}

std::optional<Count> Datatype::values_in(Count bytes) const {
    return convert_prefix(bytes, &Datatype::size_, &Datatype::values_);
}

Count Datatype::size_of_values(Count values) const {
    return convert_prefix(values, &Datatype::values_, &Datatype::size_).value_or(0);
}

void predefine_datatypes() {
    if (Object::find<Datatype>(static_cast<Number>(Basic::byte)) != nullptr) return;
    const auto predefine = [](const Ref<Datatype>& type, Basic id) {
        // The standard calls MPI_C_FLOAT_COMPLEX the synonym, though the ABI defines it first.
        type->name = id == Basic::c_float_complex ? "MPI_C_COMPLEX" : name_of(id);
        type->commit();
        type->predefine(static_cast<Number>(id));
    };
    for (const BasicType& basic : basic_types()) predefine(make<Datatype>(basic), basic.id);
    for (const PairType& pair : pair_types())
        predefine(make_pair_type(datatype(pair.value), datatype(pair.index)), pair.id);
    predefine(make<Datatype>(Datatype::Pieces{}, Markers(0, std::nullopt)), Basic::lb);
    predefine(make<Datatype>(Datatype::Pieces{}, Markers(std::nullopt, 0)), Basic::ub);
}

}  // namespace chorus
