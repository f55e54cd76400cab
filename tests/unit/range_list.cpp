// Range lists, against plain vectors.
#include "process/range_list.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/sparse_table.hpp"

namespace chorus {
namespace {

std::vector<int> numbers_in(const RangeList& list) { return {list.begin(), list.end()}; }

TEST(RangeList, AgreesWithAVectorHoweverItIsPutTogether) {
    for (unsigned seed = 0; seed < 2000; ++seed) {
        std::minstd_rand random(seed);
        const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
        RangeList list;
        std::vector<int> model;
        for (int piece = 0; piece < 5; ++piece) {
            const int stride = std::array{-2, -1, 1, 1, 2, 3}[below(6)];
            const RangeList more(model.empty() || below(2) == 0 ? 100 + below(40) : model.back() + stride, below(7),
                                 stride);
            if (std::ranges::find_first_of(more, model) != more.end()) continue;
            list.append(more);
            model.insert(model.end(), more.begin(), more.end());
        }
        ASSERT_EQ(numbers_in(list), model);
        ASSERT_TRUE(list == RangeList(model));
        for (int number = 0; number < 250; ++number) {
            const int index = static_cast<int>(std::ranges::find(model, number) - model.begin());
            ASSERT_EQ(list.index_of(number).value_or(list.size()), index);
            ASSERT_TRUE(index == list.size() || list[index] == number);
        }
        std::vector<int> every_other_backwards;
        for (int index = list.size() - 1; index >= 0; index -= 2) every_other_backwards.push_back(model[index]);
        ASSERT_EQ(numbers_in(list.select({list.size() - 1, (list.size() + 1) / 2, -2})), every_other_backwards);
    }
}

TEST(RangeList, CountsTheNumbersThatTwoShare) {
    std::minstd_rand random(1);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    const auto any_range = [&] { return RangeList(200 + below(40), below(20), (1 + below(9)) * (below(2) * 2 - 1)); };
    for (int round = 0; round < 20'000; ++round) {
        RangeList one = any_range();
        one.append(500, below(3));
        const RangeList other = any_range();
        ASSERT_EQ(one.count_shared(other),
                  std::ranges::count_if(one, [&](int n) { return other.index_of(n).has_value(); }));
    }
    EXPECT_EQ(RangeList(0, 1'000'000'000, 2).count_shared({1'999'999'998, 666'666'667, -3}), 333'333'334);
}

TEST(RangeList, APlaneOfAHugeGridIsOneRange) {
    const RangeList plane = RangeList(0, 2'000'000'000).select({7, 2'000'000, 1000});
    EXPECT_EQ(plane.range_count(), 1);
    EXPECT_EQ(plane.index_of(1'999'999'007), 1'999'999);
}

TEST(SparseTable, KeysThatShareASlotKeepTheirEntries) {
    SparseTable<int> table(4);
    for (int key = 0; key < 100; key += 2) table.emplace(key, -key);
    for (int key = 0; key < 200; ++key) {
        const int* entry = table.find(key % 100);
        EXPECT_EQ(entry != nullptr ? *entry : 1, key % 2 == 0 ? -(key % 100) : 1);
    }
}

}  // namespace
}  // namespace chorus
