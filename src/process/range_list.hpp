// A list of distinct numbers, kept as ranges with strides. Most lists of ranks are one range, however long they are.
#pragma once

#include <algorithm>
#include <iterator>
#include <optional>
#include <span>
#include <tuple>

#include "process/pooled.hpp"

namespace chorus {

class RangeList {
public:
    struct Range {
        int first;
        int stride;
        int count;
        int index;  ///< Of `first`, in the list.

        [[nodiscard]] int at(int place) const { return first + place * stride; }
        [[nodiscard]] int least() const { return std::min(first, at(count - 1)); }
        [[nodiscard]] int most() const { return std::max(first, at(count - 1)); }
        bool operator==(const Range&) const = default;
        auto fields() { return std::tie(first, stride, count, index); }
    };

    RangeList() = default;
    RangeList(int first, int count, int stride = 1) { append(first, count, stride); }
    explicit RangeList(std::span<const int> numbers) {
        ranges_.reserve(1);
        for (const int number : numbers) push_back(number);
    }

    void push_back(int number);
    void append(int first, int count, int stride = 1);
    void append(const RangeList& more);

    [[nodiscard]] int size() const { return ranges_.empty() ? 0 : ranges_.back().index + ranges_.back().count; }
    [[nodiscard]] int range_count() const { return static_cast<int>(ranges_.size()); }
    [[nodiscard]] std::span<const Range> ranges() const { return ranges_; }

    /// Takes time in the logarithm of the number of ranges.
    int operator[](int index) const {
        const Range& range = range_at(index);
        return range.at(index - range.index);
    }

    /// Takes time in the number of ranges.
    [[nodiscard]] std::optional<int> index_of(int number) const;

    /// How many numbers are in both. Takes time in the product of the numbers of ranges.
    [[nodiscard]] int count_shared(const RangeList& other) const;

    /// The numbers at these indices.
    [[nodiscard]] RangeList select(const RangeList& indices) const;

    /// Equal lists have equal ranges, however they were put together.
    bool operator==(const RangeList&) const = default;
    auto fields() { return std::tie(ranges_); }

    class Iterator {
    public:
        using value_type = int;
        using difference_type = std::ptrdiff_t;

        explicit Iterator(const Range* range = nullptr) : range_(range) {}
        int operator*() const { return range_->at(place_); }
        Iterator& operator++() {
            if (++place_ == range_->count) *this = Iterator(range_ + 1);
            return *this;
        }
        Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
        bool operator==(const Iterator&) const = default;

    private:
        const Range* range_;
        int place_ = 0;
    };

    [[nodiscard]] Iterator begin() const { return Iterator(ranges_.data()); }
    [[nodiscard]] Iterator end() const { return Iterator(ranges_.data() + ranges_.size()); }

private:
    [[nodiscard]] const Range& range_at(int index) const {
        return *std::prev(std::ranges::upper_bound(ranges_, index, {}, &Range::index));
    }

    PoolVector<Range> ranges_;
};

}  // namespace chorus
