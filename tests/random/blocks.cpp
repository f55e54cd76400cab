#include "random/blocks.hpp"

namespace test {
namespace {

int total_length(const Lengths& lengths, const std::vector<Block>& blocks) {
    int total = 0;
    for (const Block block : blocks) total += lengths.of(block);
    return total;
}

}  // namespace

Blocks::Blocks(Step& step, const Lengths& lengths, std::vector<Block> blocks)
    : step_(step),
      lengths_(lengths),
      blocks_(std::move(blocks)),
      starts_(blocks_.size()),
      buffer_(any_layout(step.own, lengths.unit), total_length(lengths, blocks_)) {
    // One spare entry, so that no array is null.
    const int count = static_cast<int>(blocks_.size());
    counts = displacements = byte_displacements = std::vector<int>(count + 1);
    types.assign(count + 1, type());
    int start = 0;
    for (const int index : lengths.vary ? step.own.shuffled(numbers_below(count)) : numbers_below(count)) {
        starts_[index] = start;
        counts[index] = buffer_.elements(lengths.of(blocks_[index]));
        displacements[index] = buffer_.elements(start);
        byte_displacements[index] = layout_of(type()).span(start) * sizeof(Value);
        start += lengths.of(blocks_[index]);
    }
    address_displacements.assign(byte_displacements.begin(), byte_displacements.end());
}

Values Blocks::values(int index) const {
    const Block block = blocks_[index];
    return block.from == nobody ? Values() : step_.data(block.from, block.label, lengths_.of(block));
}

void Blocks::fill(int index) { buffer_.fill(values(index), starts_[index]); }

void Blocks::fill() {
    for (int index = 0; index < length_of(starts_); ++index) fill(index);
}

void Blocks::check(std::source_location caller) {
    for (int index = 0; index < length_of(starts_); ++index) buffer_.expect(values(index), starts_[index]);
    buffer_.check(caller);
}

}  // namespace test
