// Reading parameters, and what is said about bad ones.
#include "process/parameters.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/basics.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"

namespace chorus {
namespace {

std::int64_t number_for(const char* name, const char* value) {
    Parameter copy = parameter(name);
    copy.set(value, "a test");
    return copy.number;
}

void expect_refusal(const char* name, const char* value, const char* fragment) {
    try {
        number_for(name, value);
        ADD_FAILURE() << name << " took " << value;
    } catch (const Error& error) {
        EXPECT_PRED_FORMAT2(testing::IsSubstring, fragment, error.what());
    }
}

TEST(Parameters, TakeUnitsAndAnyCase) {
    EXPECT_EQ(number_for("CHORUS_EAGER_LIMIT", " 2 KiB "), 2 * KiB);
    EXPECT_EQ(number_for("unexpected_limit", "3g"), 3 * KiB * MiB);
    EXPECT_EQ(number_for("Spin_Time", "7MS"), 7 * millisecond);
    EXPECT_EQ(number_for("single_copy", "Off"), 0);
}

TEST(Parameters, TakeFractions) {
    EXPECT_EQ(number_for("unexpected_limit", "1.5M"), 1536 * KiB);
    EXPECT_EQ(number_for("unexpected_limit", ".25 KiB"), 256);
    EXPECT_EQ(number_for("unexpected_limit", "4096.0"), 4 * KiB);
    EXPECT_EQ(number_for("kill_delay", "10.5"), 10'500 * millisecond);
    EXPECT_EQ(number_for("kill_delay", "0.007s"), 7 * millisecond);
    EXPECT_EQ(number_for("kill_delay", "1.5h"), 5400 * second);
    EXPECT_EQ(number_for("stall_report", "0.0"), 0);
    EXPECT_EQ(number_for("stall_report", "0.00000000001"), 1);
    expect_refusal("link_timeout", "0.5", "the nearest valid value is 1s");
    expect_refusal("stall_report", "9223372036.9", "must be a time");
}

TEST(Parameters, MistakesGetTheNearestValidThing) {
    expect_refusal("eager_limt", "1", "did you mean eager_limit?");
    expect_refusal("CHORUS_EAGRE_LIMIT", "1", "did you mean CHORUS_EAGER_LIMIT?");
    expect_refusal("log", "col", "did you mean coll?");
    expect_refusal("inbox_slots", "2", "inbox_slots is '2' (from a test), but the nearest valid value is 8");
    for (const char* bad : {"", "-1", ".", "1.5", "64.000", "1,5M", "1.2.3M", "1..5M", "12 parsecs",
                            "99999999999999999999", "9999999999999G"}) {
        expect_refusal("unexpected_limit", bad, "must be a size");
    }
}

TEST(Parameters, ComeFromTheEnvironment) {
    setenv("CHORUS_YIELD_TIME", "5us", 1);
    setenv("CHORUS_YEILD_TIME", "6us", 1);
    const std::vector<std::string> warnings = read_parameters_from_environment();
    EXPECT_EQ(parameter("yield_time").number, 5 * microsecond);
    EXPECT_EQ(parameter("yield_time").origin, "CHORUS_YIELD_TIME");
    ASSERT_EQ(warnings.size(), 1U);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "did you mean CHORUS_YIELD_TIME?", warnings[0]);
}

}  // namespace
}  // namespace chorus
