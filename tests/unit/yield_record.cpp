// When a waiting rank sleeps instead of yielding.
#include "engine/progress/yield_record.hpp"

#include <gtest/gtest.h>

namespace chorus {
namespace {

/// A rank that takes turns of about 200 us of CPU time, and has then yielded for that long.
bool goes_on_yielding(int ranks_per_cpu, Nanoseconds yield) {
    YieldRecord record;
    Nanoseconds time = 0;
    for (int round = 0; round < 2; ++round) {  // The first also counts what the process has done before.
        const Nanoseconds began = now(CLOCK_PROCESS_CPUTIME_ID);
        while (now(CLOCK_PROCESS_CPUTIME_ID) < began + 10 * millisecond) {}
        record.turns = 50;
        time += second;
        record.note(time - yield, time, ranks_per_cpu);
    }
    return record.advisable(time);
}

TEST(YieldRecord, AllowsForTheTurnsOfTheJobsOwnRanks) {
    EXPECT_TRUE(goes_on_yielding(16, 7 * millisecond));
    EXPECT_FALSE(goes_on_yielding(16, 100 * millisecond));
    EXPECT_FALSE(goes_on_yielding(1, 2 * millisecond));
}

TEST(YieldRecord, RanksTryAgainAtTheSameMoment) {
    for (const Nanoseconds ended : {second + 1, second + 700 * microsecond}) {
        YieldRecord record;
        record.note(0, ended, 1);
        EXPECT_FALSE(record.advisable(second + 2 * millisecond - 1));
        EXPECT_TRUE(record.advisable(second + 2 * millisecond));
    }
}

}  // namespace
}  // namespace chorus
