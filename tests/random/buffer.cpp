#include "random/buffer.hpp"

#include <algorithm>

namespace test {
namespace {

constexpr Value untouched = 0xeeeeeeee;

/// Commits the datatype that a constructor makes of these arguments, with the given extent.
template <class Constructor, class... Arguments>
MPI_Datatype derived(int extent, Constructor constructor, Arguments... arguments) {
    MPI_Datatype inner = MPI_DATATYPE_NULL;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    constructor(arguments..., &inner);
    MPI_Type_create_resized(inner, 0, extent * sizeof(Value), &type);
    MPI_Type_free(&inner);
    MPI_Type_commit(&type);
    return type;
}

MPI_Datatype swapped_pair() {
    const int lengths[] = {1, 1};
    const MPI_Aint displacements[] = {2 * sizeof(Value), 0};
    const MPI_Datatype types[] = {MPI_UNSIGNED, MPI_UNSIGNED};
    return derived(3, MPI_Type_create_struct, 2, lengths, displacements, types);
}

MPI_Datatype shuffled_four() {
    const int lengths[] = {1, 2, 1};
    const int displacements[] = {5, 1, 3};
    return derived(6, MPI_Type_indexed, 3, lengths, displacements, MPI_UNSIGNED);
}

constexpr Layout layouts[] = {
    {1, {0}, 1, [] { return MPI_UNSIGNED; }},
    {1, {0}, 2, [] { return derived(2, MPI_Type_dup, MPI_UNSIGNED); }},
    {2, {2, 0}, 3, swapped_pair},
    {4, {0, 1, 2, 3}, 4, [] { return derived(4, MPI_Type_contiguous, 4, MPI_UNSIGNED); }},
    {4, {0, 1, 3, 4}, 5, [] { return derived(5, MPI_Type_vector, 2, 2, 3, MPI_UNSIGNED); }},
    {4, {5, 1, 2, 3}, 6, shuffled_four},
};

}  // namespace

const Layout& plain_layout() { return layouts[0]; }

const Layout& any_layout(Random& random, int length) {
    const Layout& layout = layouts[random.below(std::size(layouts))];
    return random.one_in(3) || length % layout.values != 0 ? plain_layout() : layout;
}

const Layout& layout_of(MPI_Datatype type) {
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    MPI_Type_get_extent(type, &lower, &extent);
    const Layout* found = std::ranges::find(layouts, static_cast<int>(extent / sizeof(Value)), &Layout::extent);
    CHECK(found != std::end(layouts));
    return *found;
}

Buffer::Buffer(const Layout& layout, int length, void* memory)
    : layout_(layout),
      length_(length),
      model_(layout.span(length) + (memory == nullptr ? 1 : 0), untouched),  // One more shows an overrun.
      storage_(memory == nullptr ? model_ : Values()),
      memory_(memory == nullptr ? storage_.data() : static_cast<Value*>(memory)),
      type_(layout.make()) {
    if (memory != nullptr) std::ranges::copy(model_, memory_);
}

Buffer::~Buffer() {
    if (type_ != MPI_UNSIGNED) MPI_Type_free(&type_);
}

void Buffer::scatter(const Values& values, int at, Value* to) const {
    CHECK(at % layout_.values == 0 && at + static_cast<int>(values.size()) <= length_);
    // Bare pointers, because tests are not optimised and this loop is most of their work.
    const int* offsets = layout_.offsets.data();
    const Value* from = values.data();
    const Value* end = from + values.size();
    for (to += layout_.span(at); from != end; to += layout_.extent)
        for (int i = 0; i < layout_.values && from != end; ++i) to[offsets[i]] = *from++;
}

void Buffer::fill(const Values& values, int at) {
    scatter(values, at, memory_);
    expect(values, at);
}

void Buffer::expect(const Values& values, int at) { scatter(values, at, model_.data()); }

Values Buffer::read() const {
    Values values(length_);
    for (int i = 0; i < length_; ++i) values[i] = memory_[layout_.position(i)];
    return values;
}

void Buffer::check(std::source_location caller) const {
    if (std::equal(model_.begin(), model_.end(), memory_)) return;
    const auto [right, wrong] = std::mismatch(model_.begin(), model_.end(), memory_);
    const auto word = [](Value value) { return value == untouched ? "untouched" : show(value); };
    fail(caller.file_name(), caller.line(),
         "word " + show(wrong - memory_) + " of " + show(model_.size()) + ", in elements of " + show(layout_.extent) +
             ", is " + word(*wrong) + ", not " + word(*right));
}

void Buffer::check(const Values& values, std::source_location caller) {
    expect(values);
    check(caller);
}

}  // namespace test
