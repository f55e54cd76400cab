// Random choices that are the same on every rank, and with every C++ library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace test {

/// SplitMix64.
class Random {
public:
    explicit Random(std::uint64_t seed) : state_(seed) {}

    std::uint64_t next() {
        std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
        bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
        return bits ^ (bits >> 31);
    }

    /// An independent stream for each label. This one does not advance.
    Random fork(std::uint64_t label) const { return Random(Random(Random(state_).next() + label).next()); }

    int below(int limit) { return static_cast<int>(next() % limit); }
    int between(int first, int last) { return first + below(last - first + 1); }
    bool one_in(int times) { return below(times) == 0; }

    template <class T>
    T pick(std::initializer_list<T> items) {
        return items.begin()[below(items.size())];
    }

    template <class T>
    T pick(const std::vector<T>& items) {
        return items[below(items.size())];
    }

    /// There must be an item whose weight is not 0.
    template <class T, class Weight>
    T pick(const std::vector<T>& items, Weight weight) {
        int total = 0;
        for (const T& item : items) total += weight(item);
        auto item = items.begin();
        for (int left = below(total); (left -= weight(*item)) >= 0;) ++item;
        return *item;
    }

    template <class T>
    std::vector<T> shuffled(std::vector<T> items) {
        for (int left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
        return items;
    }

private:
    std::uint64_t state_;
};

}  // namespace test
