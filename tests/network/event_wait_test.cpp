#include "platform/linux/event_wait.hpp"

#include <gtest/gtest.h>
#include <poll.h>

#include <thread>

namespace chorus {

namespace {

constexpr Nanoseconds hour = 3600 * second;

class EventWaiting : public testing::Test {
protected:
    /// Waits for up to `patience` milliseconds.
    static bool readable(int descriptor, int patience = 0) {
        pollfd watched{.fd = descriptor, .events = POLLIN, .revents = 0};
        return poll(&watched, 1, patience) == 1;
    }

    int arm(Nanoseconds limit = hour) {
        const int descriptor = wait.arm_descriptor(bell, limit);
        bell.arm();
        return descriptor;
    }

    void ring() {
        if (bell.take_ring()) wake_sleepers(bell);
    }

    EventLoop loop;
    EventWait wait{loop};
    Doorbell bell{};
};

TEST_F(EventWaiting, ARingOrARaiseLastsUntilTheDescriptorIsArmedAgain) {
    const int descriptor = arm();
    for (const bool by_ring : {true, false, true}) {
        EXPECT_FALSE(readable(descriptor));
        if (by_ring) {
            ring();
        } else {
            wait.raise_descriptor(bell);
            EXPECT_EQ(bell.socket, 0U);
        }
        EXPECT_TRUE(readable(descriptor));
        EXPECT_TRUE(readable(descriptor));
        EXPECT_EQ(arm(), descriptor);
    }
}

TEST_F(EventWaiting, TheDescriptorShowsItsLimitAndTheLoopsWork) {
    EXPECT_TRUE(readable(arm(millisecond), 60'000));
    const int descriptor = arm();
    EXPECT_FALSE(readable(descriptor));
    Alarm alarm;
    loop.set(alarm, now() + millisecond, [] {});
    EXPECT_TRUE(readable(descriptor, 60'000));
}

TEST_F(EventWaiting, ASleepLeavesTheDescriptorArmed) {
    const int descriptor = arm();
    wait.sleep(bell, bell.arm(), microsecond);
    EXPECT_FALSE(readable(descriptor));
    ring();
    EXPECT_TRUE(readable(descriptor));
}

// A lost wake-up would hang this.
TEST_F(EventWaiting, UsingTheDescriptorTakesNoWakeUpFromASleeper) {
    for (int round = 0; round < 500; ++round) {
        std::thread sleeper([this, armed = bell.arm()] { wait.sleep(bell, armed, hour); });
        for (int turns = round % 3; turns > 0; --turns) std::this_thread::yield();
        wait.raise_descriptor(bell);
        ring();
        wait.arm_descriptor(bell, hour);
        sleeper.join();
    }
    wait.raise_descriptor(bell);
    EXPECT_EQ(bell.socket, 0U);
}

}  // namespace

}  // namespace chorus
