// Usage: simulation [--gtest_filter=PATTERN] [--seed N]
#include <cstdio>

#include "construct/intercommunicators.hpp"
#include "support.hpp"

namespace chorus::simulation {

namespace {

/// Ends the run at the first failure, which on a thousand ranks would otherwise be printed a thousand times.
class SeedReporter final : public testing::EmptyTestEventListener {
public:
    explicit SeedReporter(const char* program) : program_(program) {}

private:
    void OnTestStart(const testing::TestInfo& test) override {
        command_to_repeat = text("{} --gtest_filter={}.{}", program_, test.test_suite_name(), test.name());
    }
    void OnTestPartResult(const testing::TestPartResult& result) override {
        if (!result.failed()) return;
        static_cast<void>(std::fflush(stdout));
        print_how_to_repeat();
        _exit(1);
    }

    const char* program_;
};

}  // namespace

std::vector<std::uint64_t> seeds(int count) {
    if (given_seed) return {*given_seed};
    std::vector<std::uint64_t> all;
    for (int seed = 1; seed <= count; ++seed) all.push_back(seed);
    return all;
}

Shape uneven_nodes(int ranks) {
    Shape shape{.nodes = {1}};
    for (int total = 1; total <= ranks; total += shape.nodes.back())
        shape.nodes.push_back(std::min(2 + static_cast<int>(mix(ranks, total) % (ranks / 8 + 2)), ranks + 3 - total));
    return shape;
}

Words pattern(Count bytes, int kind) {
    Words words(bytes / sizeof(std::uint64_t));
    std::uint64_t next = mix(bytes, kind);
    for (std::uint64_t& word : words) word = next += 0x9e37'79b9'7f4a'7c15;
    return words;
}

Ref<Comm> join_halves(Comm& world, Rank boundary) {
    const bool low = world.rank() < boundary;
    const Ref<Comm> half = split(world, low ? 0 : 1, 0);
    const Rank other = low ? boundary : 0;
    return create_intercomm(*half, 0, Meeting::arranged, [&] {
        return Bridge{other, envelope_from(world, world.rank()), envelope_from(world, other)};
    });
}

void expect_right(Comm& comm, const AnyCatalog& operation, const Variant& variant) {
    Trial trial(comm, operation, variant);
    trial.run();
    EXPECT_EQ(trial.mistake(), "") << operation.name;
}

}  // namespace chorus::simulation

int main(int count, char** arguments) {
    using namespace chorus::simulation;
    testing::InitGoogleTest(&count, arguments);
    if (count == 3 && std::string_view(arguments[1]) == "--seed") given_seed = chorus::parse_integer(arguments[2]);
    if (count > 1 && !given_seed) {
        static_cast<void>(std::fputs("usage: simulation [--gtest_filter=PATTERN] [--seed NUMBER]\n", stderr));
        return 2;
    }
    testing::UnitTest::GetInstance()->listeners().Append(new SeedReporter(arguments[0]));
    return RUN_ALL_TESTS();
}
