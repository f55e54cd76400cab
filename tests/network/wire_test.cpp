#include "transport/tcp/wire.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <random>

#include "os/descriptor.hpp"

namespace chorus {
namespace {

constexpr std::uint8_t bulk_kind = 3;

/// Stands in for the engine, with room for one message of bulk data.
struct Sink final : NetworkUser {
    std::vector<std::byte> bulk = std::vector<std::byte>(256 * KiB);
    Count bulk_arrived = 0;
    Count bulk_in_place = 0;
    bool contiguous = true;
    std::vector<std::pair<std::uint32_t, std::vector<std::byte>>> frames;

    Frame begin_bulk(const Arrival& arrival) override {
        place_for(arrival);
        return arrival.frame;
    }

    [[nodiscard]] bool takes_as_bulk(const Frame& frame) const override { return frame.kind == bulk_kind; }

    std::byte* place_for(const Arrival& arrival) override {
        if (arrival.frame.kind != bulk_kind || arrival.frame.first > bulk.size() ||
            arrival.frame.first + arrival.size > bulk.size()) {
            fail(Err::other, "nonsense");
        }
        return contiguous ? bulk.data() + arrival.frame.first : nullptr;
    }

    void deliver(const Arrival& arrival) override {
        if (arrival.frame.kind != bulk_kind) {
            frames.emplace_back(arrival.frame.token, std::vector(arrival.payload, arrival.payload + arrival.size));
            return;
        }
        place_for(arrival);
        std::memmove(bulk.data() + arrival.frame.first, arrival.payload, arrival.size);
        bulk_arrived += arrival.size;
        if (arrival.payload == bulk.data() + arrival.frame.first) bulk_in_place += arrival.size;
    }

    void note_held_frames() override {}
    Address address_of(PeerId /*id*/) override { return {}; }
    void expect(ProcessId /*identity*/) override {}
};

class Wire : public testing::Test {
protected:
    Wire() {
        std::array<int, 2> ends{};
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data());
        near = Descriptor(ends[0]);
        far = Descriptor(ends[1]);
    }

    std::vector<std::byte> noise(std::size_t size) {
        std::vector<std::byte> bytes(size);
        for (std::size_t i = 0; i < size; i += 13) bytes[i] = static_cast<std::byte>(random());
        return bytes;
    }

    /// Adds all that has been written, or is waiting to be, to `stream`.
    void drain() {
        std::vector<std::byte> block(64 * KiB);
        for (bool more = true; more;) {
            more = writer.stalled();
            writer.resume(*near);
            for (ssize_t size = 0; (size = recv(*far, block.data(), block.size(), 0)) > 0;)
                stream.insert(stream.end(), block.begin(), block.begin() + size);
        }
    }

    /// Hands it over in pieces of random length, as a network may.
    void feed(FrameReader& reader, std::span<const std::byte> bytes) {
        while (!bytes.empty()) {
            const std::size_t piece =
                std::min<std::size_t>(bytes.size(), 1 + random() % (random() % 2 != 0 ? 40 : 99'999));
            std::size_t given = 0;
            for (const iovec& space : reader.space()) {
                const std::size_t size = std::min(space.iov_len, piece - given);
                std::memcpy(space.iov_base, bytes.data() + given, size);
                given += size;
            }
            ASSERT_GT(given, 0);
            reader.take(static_cast<Count>(given));
            bytes = bytes.subspan(given);
        }
    }

    std::mt19937 random{4};
    Descriptor near;
    Descriptor far;
    FrameWriter writer;
    Sink sink;
    Scratch spare;
    std::vector<std::byte> stream;
};

TEST_F(Wire, ExactlyTheFramesThatWereTakenArrive) {
    decltype(sink.frames) taken;
    int refusals = 0;
    for (std::uint32_t token = 0; token < 400; ++token) {
        const std::vector<std::byte> payload = noise(random() % (token % 2 != 0 ? 600 : longest_whole_payload + 1));
        const bool accepted =
            token % 3 == 0 ? writer.send_zero_copy(*near, {1, token}, bytes_of_all(payload)) != Link::ZeroCopy::refused
                           : writer.send(*near, {1, token}, bytes_of_all(payload));
        if (accepted) taken.emplace_back(token, payload);
        refusals += accepted ? 0 : 1;
        if (writer.stalled()) drain();
    }
    drain();
    ASSERT_TRUE(writer.send_close(*near));
    drain();
    FrameReader reader(0, sink, spare);
    feed(reader, stream);
    EXPECT_GT(refusals, 0);
    EXPECT_TRUE(sink.frames == taken);
    EXPECT_TRUE(reader.received_close());
}

TEST_F(Wire, MostOfAShorterPayloadGoesStraightToItsPlaceIfItCannotBeWithdrawn) {
    const std::vector<std::byte> data = noise(40 * KiB);
    ASSERT_NE(writer.send_zero_copy(*near, {bulk_kind}, bytes_of_all(data)), Link::ZeroCopy::refused);
    ASSERT_TRUE(writer.send(*near, {bulk_kind, 0, data.size()}, bytes_of_all(data)));
    drain();
    FrameReader reader(0, sink, spare);
    feed(reader, stream);
    EXPECT_TRUE(std::ranges::equal(std::span(sink.bulk).first(data.size()), data));
    EXPECT_TRUE(std::ranges::equal(std::span(sink.bulk).subspan(data.size(), data.size()), data));
    EXPECT_GE(sink.bulk_in_place, 31 * KiB);
    EXPECT_LE(sink.bulk_in_place, 40 * KiB);
}

TEST_F(Wire, BulkDataArrivesWithOrWithoutAPlace) {
    const std::vector<std::byte> data = noise(sink.bulk.size());
    ASSERT_NE(writer.send_zero_copy(*near, {bulk_kind}, bytes_of_all(data)), Link::ZeroCopy::refused);
    drain();
    EXPECT_FALSE(writer.holds_payload());
    ASSERT_TRUE(writer.send(*near, {1, 9}, {}));
    drain();
    for (const bool contiguous : {true, false}) {
        sink = {};
        sink.contiguous = contiguous;
        FrameReader reader(0, sink, spare);
        feed(reader, stream);
        EXPECT_TRUE(sink.bulk == data);
        EXPECT_EQ(sink.bulk_arrived, std::ssize(data));
        EXPECT_EQ(sink.frames.size(), 1);
    }
}

TEST_F(Wire, APayloadThatHasBeenCopiedMayChange) {
    sink.bulk.resize(4 * MiB);
    const std::vector<std::byte> data = noise(sink.bulk.size());
    std::vector<std::byte> buffer = data;
    ASSERT_EQ(writer.send_zero_copy(*near, {bulk_kind}, bytes_of_all(buffer)), Link::ZeroCopy::under_way);
    writer.copy_payload();
    std::ranges::fill(buffer, std::byte{0xee});
    writer.copy_payload();
    EXPECT_TRUE(writer.holds_payload());
    drain();
    FrameReader reader(0, sink, spare);
    feed(reader, stream);
    EXPECT_TRUE(sink.bulk == data);
}

TEST_F(Wire, AnOversizedFrameIsRefusedFromItsHeader) {
    for (const WireHeader header :
         {WireHeader{.size = 0xffffffff, .kind = bulk_kind}, WireHeader{.size = 65537, .kind = 1}}) {
        FrameReader reader(0, sink, spare);
        EXPECT_THROW(feed(reader, std::as_bytes(std::span(&header, 1))), Error);
    }
}

/// Damage to headers either is refused, or yields no more than was fed in. The sanitizers check the rest.
TEST_F(Wire, Fuzz) {
    std::vector<std::size_t> headers;
    for (const Count size : {0, 1, 100, 600, 9000, 70'000, 5, 65'536, 0}) {
        const std::vector<std::byte> payload = noise(size);
        headers.push_back(stream.size());
        writer.send_zero_copy(*near, {size > longest_whole_payload ? bulk_kind : std::uint8_t{1}},
                              bytes_of_all(payload));
        drain();
    }
    int refused = 0;
    constexpr int rounds = 2000;
    std::vector<std::byte> damaged(stream.size());
    for (int round = 0; round < rounds; ++round) {
        std::memcpy(damaged.data(), stream.data(), stream.size());
        for (int hits = 1 + round % 4; hits > 0; --hits)
            damaged[headers[random() % headers.size()] + random() % sizeof(WireHeader)] =
                static_cast<std::byte>(random());
        sink.frames.clear();
        sink.bulk_arrived = 0;
        sink.contiguous = round % 2 == 0;
        FrameReader reader(0, sink, spare);
        try {
            feed(reader, damaged);
        } catch (const Error&) {
            ++refused;
        }
        Count delivered = sink.bulk_arrived;
        for (const auto& [token, payload] : sink.frames) delivered += std::ssize(payload);
        ASSERT_LT(delivered, std::ssize(damaged));
    }
    EXPECT_GT(refused, 0);
    EXPECT_LT(refused, rounds);
}

}  // namespace
}  // namespace chorus
