#include "io/aggregation.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "io/piece_writer.hpp"

namespace chorus {
namespace {

/// Adding up sizes would not tell whether there are holes, because ranks may write the same bytes.
void write_covered(Storage& storage, std::span<const Portion> portions, const Image& image, Count end) {
    // A mark stands for the largest power of two that divides every block, so that small blocks cost a store each.
    auto edges = static_cast<std::uint64_t>(end - image.start);
    for (const Portion& portion : portions) {
        for (const Stretch& stretch : portion.stretches)
            edges |= (stretch.offset - image.start) | stretch.bytes | stretch.stride;
    }
    const int shift = std::countr_zero(edges);
    constexpr char hole = '-';
    constexpr char covered = '#';
    std::string marks((end - image.start) >> shift, hole);
    for (const Portion& portion : portions) {
        for (const auto [offset, bytes, repeats, stride] : portion.stretches) {
            char* first = &marks[(offset - image.start) >> shift];
            const Count length = bytes >> shift;
            const Count step = stride >> shift;
            for (Count i = 0; i < repeats; ++i) {
                if (length == 1) {
                    first[i * step] = covered;
                } else {
                    std::fill_n(first + i * step, length, covered);
                }
            }
        }
    }
    PieceWriter writer(storage, image.bytes);
    std::byte* packed = image.bytes;
    for (std::size_t first = 0; first != std::string::npos;) {
        const std::size_t past = std::min(marks.find(hole, first), marks.size());
        const Count size = (past - first) << shift;
        if (first > 0) std::memmove(packed, image.bytes + (first << shift), size);
        packed += size;
        writer.add(image.start + (first << shift), size);
        first = marks.find(covered, past);
    }
    writer.flush();
}

}  // namespace

void aggregate(Storage& storage, Direction direction, std::span<Portion> portions, Workspace& workspace) {
    Count start = Region::farthest;
    Count end = 0;
    for (const Portion& portion : portions) {
        if (portion.stretches.empty()) continue;
        start = std::min(start, portion.stretches.front().offset);
        end = std::max(end, portion.stretches.back().end());
    }
    if (start >= end) return;
    const Image image{workspace.take(end - start), start};
    storage.access(direction, start, end, [&] {
        if (direction == Direction::read) {
            end = start + storage.read(start, image.bytes, end - start);
            for (Portion& portion : portions) portion.moved = image.gather(portion.stretches, end, portion.data.data());
        } else {
            for (const Portion& portion : portions) image.scatter(portion.stretches, portion.data.data());
            write_covered(storage, portions, image, end);
        }
    });
}

}  // namespace chorus
