// The rule for a verdict, on snapshots that no real job can be made to produce at will; and what carries and shows
// them.
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/printable.hpp"
#include "runtime/reports.hpp"
#include "tools/deadlock/report/deadlock_watch.hpp"
#include "tools/deadlock/report/picture.hpp"

namespace chorus::launcher {
namespace {

/// Each rank waits for a message from the one before it.
Snapshot ring(int size) {
    Snapshot snapshot(size);
    for (Rank rank = 0; rank < size; ++rank) {
        const Rank left = (rank + size - 1) % size;
        const Need need{.kind = Need::Kind::receive, .comm = "world", .peer = left, .peer_in_comm = left};
        snapshot[rank].answer = {.stall = 5, .waits = {{.call = "MPI_Recv", .needs = {need}}}};
    }
    return snapshot;
}

TEST(Proof, NeedsTwoEqualRounds) {
    const Snapshot earlier = ring(3);
    EXPECT_TRUE(proves_deadlock(earlier, earlier));
    Snapshot later = earlier;
    later[1].answer->stall = 6;
    EXPECT_TRUE(looks_deadlocked(later));
    EXPECT_FALSE(proves_deadlock(earlier, later));

    later = earlier;
    later[0].answer->balance = 8;
    later[2].answer->balance = -8;
    EXPECT_TRUE(looks_deadlocked(later));
    EXPECT_FALSE(proves_deadlock(earlier, later));

    later = earlier;
    later[2] = {.exit = Exit{}};
    EXPECT_TRUE(proves_deadlock(later, later));
    EXPECT_FALSE(proves_deadlock(earlier, later));
}

TEST(Proof, FailsOnAnyOneRank) {
    const std::function<void(RankView&)> changes[] = {
        [](RankView& state) { state.answer->stall = 0; },
        [](RankView& state) { state.answer->balance = 1; },
        [](RankView& state) { state.answer->doubt = "has an open port"; },
        [](RankView& state) { state = {.sample = StatusSample{.stalled = true}}; },
        [](RankView& state) { state = {.exit = Exit{.balance = 4}}; },
    };
    for (const auto& change : changes) {
        Snapshot snapshot = ring(3);
        change(snapshot[1]);
        EXPECT_FALSE(proves_deadlock(snapshot, snapshot)) << &change - changes;
    }
    EXPECT_FALSE(looks_deadlocked({{.exit = Exit{}}}));
}

TEST(Polling, IsToldFromComputingByTheTimeForEachTest) {
    const auto only_polls_with = [](std::uint32_t tests, Nanoseconds cpu_time) {
        Snapshot earlier = ring(2);
        earlier[0].answer = {.empty_tests = UINT32_MAX};
        Snapshot later = earlier;
        later[0].answer = {.empty_tests = tests - 1, .cpu_time = cpu_time};
        return only_polls(earlier, later, second);
    };
    EXPECT_TRUE(only_polls_with(1'000'000, second));
    EXPECT_TRUE(only_polls_with(10, millisecond));
    EXPECT_FALSE(only_polls_with(10'000, second));
    EXPECT_FALSE(only_polls_with(10, 50 * millisecond));
    EXPECT_FALSE(only_polls_with(0, 0));
    EXPECT_FALSE(only_polls(ring(2), ring(2), second));
}

/// The innermost first, all on line 1 of a script.
CallStack stack_through(std::string_view functions) {
    CallStack stack;
    for (const char function : functions) stack.push_back({"/s.py", 1, std::string(1, function)});
    return stack;
}

TEST(Stacks, AreFoldedWhereTheyRecurOrAreLong) {
    EXPECT_EQ(stack_in_lines(stack_through("abbbcdcdcdee"), ""),
              "\nat a (s.py:1)\nfrom b (s.py:1), 3 times\nfrom c (s.py:1)\nfrom d (s.py:1), the last 2 frames 3 times"
              "\nfrom e (s.py:1)\nfrom e (s.py:1)");
    const std::string long_one = stack_in_lines(stack_through("abcdefghijklmnopqrstuvwxyz"), "");
    EXPECT_NE(long_one.find("from j (s.py:1)\n... 6 more\nfrom q"), std::string::npos) << long_one;
}

TEST(Stacks, AreMergedFromTheOutside) {
    const std::vector<StackLeaf> leaves{{stack_through("xbam"), "one"},
                                        {{}, "two"},
                                        {stack_through("xam"), "three\n  more"},
                                        {stack_through("ybam"), "four"}};
    EXPECT_EQ(tree_of(leaves, ""),
              "\nin m (s.py:1)\nin a (s.py:1)\n  in b (s.py:1)\n    one\n    four\n  three\n    more\ntwo");
}

TEST(Picture, OfManyRanksFitsOnAScreen) {
    Snapshot snapshot = ring(256);
    EXPECT_EQ(
        picture_of(snapshot),
        "\n  ranks 0-255: MPI_Recv at an unknown place"
        "\n    waits for a message from rank (own - 1) with tag 0 on world"
        "\n  cycle: rank 0 waits for 255, which waits for 254, and so on through 256 ranks to 1, which waits for 0");
    for (Rank rank = 0; rank < 256; ++rank) snapshot[rank].answer->waits[0].needs[0].tag = rank;
    EXPECT_LE(std::ranges::count(picture_of(snapshot), '\n'), 8);
    for (Rank rank = 0; rank < 256; ++rank) snapshot[rank].answer->waits[0].call += std::to_string(rank);
    EXPECT_LE(std::ranges::count(picture_of(snapshot), '\n'), 50);
}

TEST(Words, ForRanks) {
    EXPECT_EQ(ranks_in_words({3}), "rank 3");
    EXPECT_EQ(ranks_in_words({9, 0, 2, 1, 1}), "ranks 0-2, 9");
    EXPECT_EQ(ranks_in_words({0, 2, 4, 6, 8, 10, 12, 14, 16, 18}), "ranks 0, 2, 4, 6, 8, 10, 12, ..., 18 (10 in all)");
}

TEST(Words, FromTheProgramStayText) {
    EXPECT_EQ(printable("größe ✓"), "größe ✓");
    EXPECT_EQ(printable("\x1b[2J\n\x7f"), "\\x1b[2J\\x0a\\x7f");
    EXPECT_EQ(printable("\xc2\x9b \x9b \xc0\x9b \xe2\x9c"), "\\xc2\\x9b \\x9b \\xc0\\x9b \\xe2\\x9c");
}

TEST(Reports, ArriveWholeAndInOrderAndAreFreed) {
    EXPECT_FALSE(report_to_launcher(Topic::check, "there is no launcher yet"));
    const JobDirectory directory({.size = 1}, std::array{0});
    JobPage page{};
    RankState state{.pid = getpid()};
    ReportWriter writer(directory, page, state);
    Count last_read = 0;
    for (int round = 0; round < 2; ++round) {
        const std::string sent[] = {"first", "", std::string(3 * MiB, 'x'), "last"};
        for (const std::string& bytes : sent) ASSERT_TRUE(writer.write(Topic::trace, bytes));
        EXPECT_TRUE(std::ranges::equal(collect_reports(directory, 0, state, last_read), sent, {}, &Report::bytes));
        EXPECT_TRUE(collect_reports(directory, 0, state, last_read).empty());
    }
    struct stat file{};
    fstat(directory.file(), &file);
    EXPECT_LT(file.st_blocks * 512, 3 * MiB);
}

}  // namespace
}  // namespace chorus::launcher
