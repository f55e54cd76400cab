// The pool's large blocks.
#include "base/pool.hpp"

#include <gtest/gtest.h>
#include <malloc.h>

#include <random>

#include "base/basics.hpp"

namespace chorus {
namespace {

std::size_t bytes_in_use() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

TEST(LargeBlocks, NeverOverlapAndAreKeptOnlyUpToALimit) {
    struct Held {
        unsigned char* memory = nullptr;
        std::size_t size = 0;
    };
    std::array<Held, 24> held{};
    LargeBlocks blocks;
    std::minstd_rand random(1);
    const std::size_t before = bytes_in_use();
    const auto release = [&](std::size_t place) {
        const auto [memory, size] = std::exchange(held[place], {});
        if (memory == nullptr) return;
        EXPECT_EQ(memory[0], place);
        EXPECT_EQ(memory[size - 1], place);
        blocks.release(memory, size);
    };
    for (int step = 0; step < 5000; ++step) {
        const std::size_t place = random() % held.size();
        release(place);
        const std::size_t size = 1 + random() % (std::size_t{1} << (14 + random() % 12));
        held[place] = {static_cast<unsigned char*>(blocks.allocate(size)), size};
        held[place].memory[0] = held[place].memory[size - 1] = place;
        for (const Held& other : held) {
            if (&other == &held[place] || other.memory == nullptr) continue;
            ASSERT_TRUE(other.memory + other.size <= held[place].memory || held[place].memory + size <= other.memory);
        }
    }
    for (std::size_t place = 0; place < held.size(); ++place) release(place);
    EXPECT_LE(bytes_in_use(), before + 17 * MiB);
    blocks.clear();
    EXPECT_LE(bytes_in_use(), before + 256 * KiB);
}

#ifndef __SANITIZE_ADDRESS__
TEST(LargeBlocks, ServeCallsOfNearlyTheSameSize) {
    LargeBlocks blocks;
    void* first = blocks.allocate(MiB - 100);
    blocks.release(first, MiB - 100);
    const std::size_t before = bytes_in_use();
    EXPECT_EQ(blocks.allocate(MiB), first);
    EXPECT_EQ(bytes_in_use(), before);
    blocks.release(first, MiB);
    blocks.clear();
}
#endif

}  // namespace
}  // namespace chorus
