// The lock-free structures in shared memory, with threads in the place of processes.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <set>
#include <thread>

#include "platform/linux/linux_platform.hpp"
#include "transport/shm/arena.hpp"
#include "transport/shm/inbox.hpp"

namespace chorus {
namespace {

class Mapping : Pinned {
public:
    explicit Mapping(Count size)
        : bytes(
              static_cast<std::byte*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))),
          size(size) {}
    ~Mapping() { munmap(bytes, size); }

    std::byte* const bytes;
    const Count size;
};

/// A sender's frames are numbered from 0, and each one's payload starts that far into a common pattern.
class InboxTest : public testing::Test {
protected:
    static constexpr int senders = 3;
    static constexpr std::uint32_t slot_count = 16;

    InboxTest() { expected.fill(0); }

    static const std::byte* payload_of(std::uint64_t number) {
        static const std::vector<std::byte> pattern = [] {
            std::vector<std::byte> bytes(max_payload + 256);
            for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(mix(0, i));
            return bytes;
        }();
        return &pattern[number % 256];
    }
    static bool write(InboxWriter& writer, std::uint64_t number, Count size) {
        return writer.try_write({.first = number, .second = static_cast<std::uint64_t>(size)},
                                {payload_of(number), size});
    }
    static Count varied_size(std::uint64_t number) {
        constexpr Count limits[] = {2 * Inbox::Slot::capacity, 1000, max_payload, max_payload};
        return static_cast<Count>(mix(1, number) % (limits[mix(2, number) % 4] + 1));
    }
    std::uint64_t read() {
        return reader.read([](const Arrival& arrival) {
            if (arrival.frame.kind == Frame::filler) return;
            ASSERT_EQ(arrival.frame.first, expected.at(arrival.from)++);
            ASSERT_EQ(arrival.size, static_cast<Count>(arrival.frame.second));
            ASSERT_EQ(std::memcmp(arrival.payload, payload_of(arrival.frame.first), arrival.size), 0);
        });
    }

    static inline std::array<std::uint64_t, senders> expected;
    Job job;
    LinuxPlatform platform{job};
    Inbox::Control control{};
    std::array<Inbox::Intent, senders> intents{};
    std::array<Inbox::Slot, slot_count> slots{};
    Mapping data{Inbox::data_bytes};
    Inbox inbox{&control, slots.data(), data.bytes, slot_count, &control.doorbell};
    Mapping buffer_memory{BounceBuffers::bytes_for(2)};
    BounceBuffers no_buffers;
    BounceBuffers readers_buffers{buffer_memory.bytes, 0, 2, false};
    InboxReader reader{inbox, readers_buffers};
};

TEST_F(InboxTest, WrapsAroundBothRings) {
    InboxWriter writer(platform, inbox, 0, no_buffers, intents[0]);
    for (std::uint64_t number = 0; number < 3000;) {
        while (write(writer, number, varied_size(number))) ++number;
        for (std::uint64_t reads = 1 + number % 20; reads > 0 && reader.has_frame(); --reads) read();
    }
    while (reader.has_frame()) read();
    EXPECT_GE(expected[0], 3000U);
    EXPECT_FALSE(reader.frame_on_its_way());
}

TEST_F(InboxTest, BounceBuffersPassToTheReaderAndThenTheRingTakesOver) {
    BounceBuffers writers_buffers(buffer_memory.bytes, 1, 2, false);
    InboxWriter writer(platform, inbox, 1, writers_buffers, intents[1]);
    std::uint64_t number = 0;
    for (; writers_buffers.held() > 0; read()) ASSERT_TRUE(write(writer, number++, max_payload));
    EXPECT_EQ(control.claimed.load().bytes, 0U);
    const std::uint64_t in_buffers = number;
    ASSERT_TRUE(write(writer, number++, 1000));
    EXPECT_GT(control.claimed.load().bytes, 0U);
    while (reader.has_frame()) read();
    EXPECT_EQ(expected[1], number);

    // The reader had its share already, so it has handed them all back.
    writers_buffers.collect();
    EXPECT_EQ(writers_buffers.held(), readers_buffers.held());
    std::set<BounceBuffers::Index> held;
    for (BounceBuffers* buffers : {&readers_buffers, &writers_buffers}) {
        while (buffers->held() > 0) EXPECT_TRUE(held.insert(buffers->give(max_payload).parcel.buffer).second);
    }
    EXPECT_EQ(held.size(), 2 * in_buffers);
}

TEST_F(InboxTest, APayloadGetsTheBounceBufferThatHeldOneOfItsSize) {
    constexpr std::array<Count, 4> sizes{16 * KiB, 4 * KiB, 64, 16 * KiB};
    std::vector<BounceBuffers::Parcel> parcels;
    for (const Count size : sizes) {
        const BounceBuffers::Given fresh = readers_buffers.give(size);
        EXPECT_FALSE(fresh.is_near);
        parcels.push_back(fresh.parcel);
    }
    for (const BounceBuffers::Parcel& parcel : parcels) readers_buffers.take(parcel);
    for (const int place : {1, 3, 2, 0}) {
        const BounceBuffers::Given given = readers_buffers.give(sizes[place]);
        EXPECT_EQ(given.parcel.buffer, parcels[place].buffer);
        EXPECT_TRUE(given.is_near);
    }
}

TEST(Copying, EveryRouteCopiesExactlyTheBytesAskedFor) {
    const Mapping memory(2 * MiB);
    std::byte* source = memory.bytes;
    std::byte* target = memory.bytes + MiB;
    for (Count i = 0; i < MiB; ++i) source[i] = static_cast<std::byte>(mix(0, i) | 1);
    const auto check = [&](auto copy, Count to, Count from, Count size) {
        std::memset(target, 0, size + 256);
        copy(target + to, source + from, size);
        ASSERT_EQ(std::memcmp(target + to, source + from, size), 0);
        ASSERT_EQ(std::count(target, target + size + 256, std::byte{0}), 256);
    };
    for (Count size = 0; size <= 33; ++size) check(copy_bytes, 3, 1, size);
    for (const Count size : {0L, 63L, 256L, 769L, 833L, KiB, KiB + 1, KiB + 64, 8 * KiB + 5, 300 * KiB + 3}) {
        for (const Count from : {0, 1, 48}) {
            for (const Count to : {0, 1, 16, 63, 64}) {
                check(copy_bytes, to, from, size);
                check(copy_non_temporal, to, from, size);
            }
        }
    }
}

TEST_F(InboxTest, WakesTheSendersThatFoundItFull) {
    InboxWriter first(platform, inbox, 1, no_buffers, intents[1]);
    InboxWriter second(platform, inbox, 2, no_buffers, intents[2]);
    std::uint64_t number = 0;
    for (const auto& [size, capacity] :
         {std::pair<Count, Count>(0, slot_count), {max_payload, Inbox::data_bytes / max_payload}}) {
        const std::uint64_t start = number;
        while (write(first, number, size)) ++number;
        EXPECT_EQ(static_cast<Count>(number - start), capacity);
        EXPECT_FALSE(write(second, 0, size));
        std::uint64_t woken = 0;
        while (woken == 0 && reader.has_frame()) woken = read();
        EXPECT_EQ(woken, 0b110U);
        while (reader.has_frame()) EXPECT_EQ(read(), 0U);
    }
}

TEST_F(InboxTest, ClaimedSlotHoldsUpLaterFramesAndIsSeenComing) {
    control.claimed = Inbox::Position{}.after(0);
    InboxWriter writer(platform, inbox, 1, no_buffers, intents[1]);
    ASSERT_TRUE(write(writer, 0, 100));
    EXPECT_FALSE(reader.has_frame());
    EXPECT_TRUE(reader.frame_on_its_way());
    slots[0].ready = 1;
    while (reader.has_frame()) read();
    EXPECT_EQ(expected[1], 1U);
}

TEST_F(InboxTest, SlotsOfDeadSendersAreFilledAndTheirRoomComesBack) {
    InboxWriter writer(platform, inbox, 1, no_buffers, intents[1]);
    const auto is_shown = [&](std::uint64_t intent) { return intents[2] == intent; };
    std::uint64_t number = 0;
    for (std::uint64_t round = 0; round < 200; ++round) {
        for (int dead = 0; dead < 2; ++dead) {
            control.claimed = control.claimed.load().after(varied_size(2 * round + dead) / 2);
            ASSERT_TRUE(mix(round, dead) % 3 != 0 || write(writer, number++, varied_size(round) / 2));
        }
        intents[2] = Inbox::intent_for(inbox.number, control.claimed.load().after(0).slots);
        control.claimed = control.claimed.load().after(0);
        ASSERT_FALSE(reader.mend(0, is_shown));
        intents[2] = 0;
        ASSERT_TRUE(reader.mend(0, is_shown));
        while (reader.has_frame()) read();
        ASSERT_FALSE(reader.frame_on_its_way());
        ASSERT_EQ(expected[1], number);
    }
    EXPECT_TRUE(write(writer, number, max_payload));
}

/// Nobody spins or sets a time limit, so a lost wake-up is a hang.
TEST_F(InboxTest, SleepersMissNothing) {
    constexpr std::uint64_t frames = 10'000;
    std::array<Doorbell, senders> doorbells{};
    const auto sleep_until = [this](Doorbell& doorbell, auto done) {
        while (!done()) {
            const Doorbell::Armed armed = doorbell.arm();
            if (done()) return doorbell.disarm();
            platform.sleep(doorbell, armed, 0);
        }
    };
    std::array<std::jthread, senders> threads;
    for (PeerId id = 0; id < senders; ++id) {
        threads[id] = std::jthread([&, id] {
            InboxWriter writer(platform, inbox, id, no_buffers, intents[id]);
            for (std::uint64_t number = 0; number < frames; ++number) {
                sleep_until(doorbells[id], [&] { return write(writer, number, varied_size(number)); });
            }
        });
    }
    for (std::uint64_t received = 0; received < senders * frames; ++received) {
        sleep_until(control.doorbell, [&] { return reader.frame_on_its_way(); });
        while (!reader.has_frame()) std::this_thread::yield();
        const std::uint64_t blocked = read();
        for (PeerId id = 0; id < senders; ++id) {
            if ((blocked >> id & 1) != 0) doorbells[id].ring(platform);
        }
    }
    for (const std::uint64_t count : expected) EXPECT_EQ(count, frames);
}

bool all_are(const std::byte* bytes, Count size, int value) {
    return std::vector(size, static_cast<std::byte>(value)) == std::vector(bytes, bytes + size);
}

TEST(Arena, RefusesWhenFullAndReusesBlocksZeroed) {
    for (const Count size : {Count{300}, 100 * KiB}) {
        const Mapping memory(MiB);
        Arena arena(memory.bytes, memory.size);
        Arena::Offset last = 0;
        while (const Arena::Offset block = arena.allocate(size)) {
            ASSERT_TRUE(all_are(arena.address(block), size, 0));
            std::memset(arena.address(last = block), 1, size);
        }
        ASSERT_GT(static_cast<Count>(last), memory.size / 2);
        arena.release(last, size);
        EXPECT_EQ(arena.allocate(size), last);
        EXPECT_TRUE(all_are(arena.address(last), size, 0));
    }
}

TEST(Arena, NeverGivesOneBlockToTwo) {
    const Mapping memory(64 * KiB);
    Arena arena(memory.bytes, memory.size);
    std::array<std::jthread, 4> threads;
    for (int id = 1; std::jthread & thread : threads) {
        thread = std::jthread([&arena, id = id++] {
            for (int round = 0; round < 50'000; ++round) {
                const std::array blocks{arena.allocate(64), arena.allocate(64)};
                for (const Arena::Offset block : blocks) {
                    ASSERT_TRUE(block != 0 && load<Count>(arena.address(block)) == 0);
                    store<Count>(arena.address(block), id);
                }
                for (const Arena::Offset block : blocks) {
                    ASSERT_EQ(load<Count>(arena.address(block)), id);
                    arena.release(block, 64);
                }
            }
        });
    }
}

}  // namespace
}  // namespace chorus
