#include "transport/address.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "transport/tcp/handshake.hpp"

namespace chorus {
namespace {

IpAddress ip(std::string_view numeric) { return IpAddress::parse(numeric).value(); }

TEST(KeyedHash, MatchesTheVectorInTheSipHashPaper) {
    std::array<std::byte, 15> message{};
    for (std::size_t i = 0; i < message.size(); ++i) message[i] = static_cast<std::byte>(i);
    EXPECT_EQ(keyed_hash({0x0706050403020100, 0x0f0e0d0c0b0a0908}, message), 0xa129ca6149be45e5);
}

TEST(Handshake, ASignatureServesOneSecretChallengeAndSender) {
    HandshakeMessage hello{.step = HandshakeMessage::Step::hello, .from = {7, 1}};
    const std::uint64_t signature = hello.signature({1, 2}, 3);
    EXPECT_NE(hello.signature({1, 9}, 3), signature);
    EXPECT_NE(hello.signature({1, 2}, 9), signature);
    hello.from.rank = 2;
    EXPECT_NE(hello.signature({1, 2}, 3), signature);
}

TEST(Address, ComesBackWholeOrIsRefused) {
    const Address address{{1, 2}, 3, 4, {5, 6}, "node", "name", 7, {ip("10.0.0.1"), ip("fd00::1")}, "tcp", {"a\0b", 3}};
    std::string bytes = address.encoded();
    EXPECT_EQ(Address::decode(bytes).addresses, address.addresses);
    EXPECT_EQ(Address::decode(bytes).fabric_address, address.fabric_address);
    for (std::size_t size = 0; size < bytes.size(); ++size) EXPECT_THROW(Address::decode(bytes.substr(0, size)), Error);
    ++bytes[0];
    EXPECT_THROW(Address::decode(bytes), Error);
}

TEST(IpAddress, ReadsAndWritesBothFamilies) {
    EXPECT_EQ(ip("10.1.2.3").with_port(80), "10.1.2.3:80");
    EXPECT_EQ(ip("fd00::1").with_port(80), "[fd00::1]:80");
    EXPECT_FALSE(IpAddress::parse("node7"));
}

TEST(IpAddress, LoopbackIsFirstOnOneMachineAndUselessBetweenTwo) {
    const std::vector addresses{ip("192.0.2.1"), ip("127.0.0.1"), ip("::1")};
    EXPECT_EQ(in_order_of_promise(addresses, true).front(), ip("127.0.0.1"));
    EXPECT_EQ(in_order_of_promise(addresses, false), std::vector{ip("192.0.2.1")});
}

}  // namespace
}  // namespace chorus
