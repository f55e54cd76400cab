#include "collectives/side.hpp"

#include <algorithm>
#include <utility>

namespace test {
namespace {

constexpr unsigned marker = 0xdeadbeef;
constexpr int margin = 8;  ///< Words on either side of a buffer, which also leave room for the layouts' offsets.
constexpr int word = sizeof(unsigned);

Layout derived_layout(std::array<int, 3> offsets, int lower_bound, int stride) {
    MPI_Datatype words = MPI_DATATYPE_NULL;
    Layout layout{MPI_DATATYPE_NULL, 1, stride, offsets};
    MPI_Type_create_indexed_block(3, 1, offsets.data(), MPI_UNSIGNED, &words);
    MPI_Type_create_resized(words, lower_bound * word, stride * word, &layout.type);
    MPI_Type_commit(&layout.type);
    MPI_Type_free(&words);
    return layout;
}

}  // namespace

unsigned hash(std::initializer_list<unsigned> parts) {
    std::uint64_t state = 1;
    for (const unsigned part : parts) {
        state = (state + part) * 0x9e3779b97f4a7c15;
        state ^= state >> 29;
    }
    return state >> 32;
}

const std::vector<Layout>& Layout::all() {
    static const std::vector<Layout> layouts{{MPI_UNSIGNED, 3, 3, {0, 1, 2}},
                                             derived_layout({0, 1, 2}, 0, 3),
                                             derived_layout({2, 3, 4}, 2, 3),
                                             derived_layout({4, 1, 2}, 1, 5),
                                             derived_layout({-3, -1, 0}, -3, 4)};
    return layouts;
}

Unit Layout::load(const void* base, MPI_Count index) const {
    const unsigned* words = static_cast<const unsigned*>(base) + index * stride;
    return {words[offsets[0]], words[offsets[1]], words[offsets[2]]};
}

void Layout::store(void* base, MPI_Count index, const Unit& unit) const {
    unsigned* words = static_cast<unsigned*>(base) + index * stride;
    for (int i = 0; i < 3; ++i) words[offsets[i]] = unit[i];
}

Side::Side(Shape shape, const std::vector<int>& lengths, unsigned choice) : blocks_(lengths.size()) {
    const bool scattered = shape == spread || shape == mixed;
    const int blocks = static_cast<int>(lengths.size());
    int end = 0;
    for (int i = 0; i < blocks; ++i) {
        const int block = scattered ? blocks - 1 - i : i;
        const Layout& layout = Layout::pick(shape == mixed ? choice + block : choice);
        if (scattered) end += shape == mixed ? margin : i % 3 * layout.stride;
        blocks_[block] = {&layout, end, lengths[block]};
        end += lengths[block] * layout.stride;
    }
    for (const auto& [layout, start, length] : blocks_) {
        counts.add(length * layout->elements);
        displacements.add(shape == mixed ? start * word : start / layout->stride * layout->elements);
        types.push_back(layout->type);
    }
    memory_.resize(end + 2 * margin);
    expected_.resize(memory_.size());
    buffer = blocks > 0 ? memory_.data() + margin : nullptr;
    type = Layout::pick(choice).type;
    count = blocks > 0 ? lengths[0] * Layout::pick(choice).elements : 0;
    owns_type_ = shape == uniform && hash({choice}) % 3 == 0;
    if (owns_type_) {
        MPI_Type_contiguous(std::exchange(count, 1), type, &type);
        MPI_Type_commit(&type);
    }
}

Side Side::in_place() {
    Side side;
    side.buffer = MPI_IN_PLACE;
    return side;
}

void Side::clear() {
    std::ranges::fill(memory_, marker);
    std::ranges::fill(expected_, marker);
}

void Side::write(std::vector<unsigned>& image, int block, const Content& content) const {
    const auto& [layout, start, length] = blocks_.at(block);
    for (int i = 0; i < length; ++i) layout->store(image.data() + margin + start, i, content(i));
}

void Side::fill(int block, const Content& content) {
    write(memory_, block, content);
    expect(block, content);
}

void Side::expect(int block, const Content& content) { write(expected_, block, content); }

void Side::ignore(int block, int first) {
    const auto& [layout, start, length] = blocks_.at(block);
    for (int i = first; i < length; ++i)
        layout->store(expected_.data() + margin + start, i, layout->load(memory_.data() + margin + start, i));
}

void Side::check() const {
    if (memory_ == expected_) return;
    const auto [actual, wanted] = std::ranges::mismatch(memory_, expected_);
    fail(__FILE__, __LINE__,
         "word " + show(actual - memory_.begin() - margin) + " of " + show(memory_.size() - 2 * margin) + " is " +
             (*actual == marker ? "untouched" : show(*actual)) + ", not " +
             (*wanted == marker ? "untouched" : show(*wanted)));
}

void Side::free_own_type() {
    if (std::exchange(owns_type_, false)) MPI_Type_free(&type);
}

}  // namespace test
