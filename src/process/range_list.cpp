#include "process/range_list.hpp"

#include <cstdint>
#include <numeric>

namespace chorus {
namespace {

int count_in_both(const RangeList::Range& one, const RangeList::Range& other) {
    const std::int64_t step = std::abs(one.stride);
    const std::int64_t period = std::lcm(step, std::int64_t{other.stride});
    const std::int64_t start = one.least() + (std::max(other.least() - one.least(), 0) + step - 1) / step * step;
    const std::int64_t last = std::min(one.most(), other.most());
    for (std::int64_t number = start; number <= last && number < start + period; number += step) {
        if ((number - other.first) % other.stride == 0) return static_cast<int>((last - number) / period + 1);
    }
    return 0;
}

}  // namespace

void RangeList::push_back(int number) {
    if (!ranges_.empty()) {
        Range& last = ranges_.back();
        if (last.count == 1) last.stride = number - last.first;
        if (number - last.at(last.count - 1) == last.stride) {
            ++last.count;
            return;
        }
    }
    ranges_.push_back({number, 1, 1, size()});
}

void RangeList::append(int first, int count, int stride) {
    // The range before may take the first number. After two more, the last range has the stride for the rest.
    const int singly = std::min(count, 3);
    for (int place = 0; place < singly; ++place) push_back(first + place * stride);
    if (count > singly) ranges_.back().count += count - singly;
}

void RangeList::append(const RangeList& more) {
    for (const Range& range : more.ranges_) append(range.first, range.count, range.stride);
}

std::optional<int> RangeList::index_of(int number) const {
    for (const Range& range : ranges_) {
        const int distance = number - range.first;
        const int place = range.stride == 1 ? distance : distance / range.stride;
        if (place >= 0 && place < range.count && range.at(place) == number) return range.index + place;
    }
    return std::nullopt;
}

int RangeList::count_shared(const RangeList& other) const {
    int count = 0;
    for (const Range& ours : ranges_) {
        for (const Range& theirs : other.ranges_) count += count_in_both(ours, theirs);
    }
    return count;
}

RangeList RangeList::select(const RangeList& indices) const {
    RangeList selected;
    selected.ranges_.reserve(indices.ranges_.size());
    for (const Range& wanted : indices.ranges_) {
        for (int place = 0, count = 0; place < wanted.count; place += count) {
            const int index = wanted.at(place);
            const Range& source = range_at(index);
            const int room = wanted.stride > 0 ? source.index + source.count - 1 - index : source.index - index;
            count = std::min(wanted.count - place, room / wanted.stride + 1);
            selected.append(source.at(index - source.index), count, count > 1 ? source.stride * wanted.stride : 1);
        }
    }
    return selected;
}

}  // namespace chorus
