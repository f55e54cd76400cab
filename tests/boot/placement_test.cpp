// What ranks read to learn where the others are: a launcher's mapping, and a node's batch of addresses.
#include <gtest/gtest.h>

#include <random>

#include "base/error.hpp"
#include "runtime/address_batch.hpp"
#include "runtime/foreign/process_mapping.hpp"

namespace chorus {
namespace {

std::string hosts_in(std::string_view mapping, int ranks) {
    std::string hosts;
    for (Rank rank = 0; rank < ranks; ++rank) {
        const std::optional<int> host = host_in_mapping(mapping, rank);
        hosts += host ? std::to_string(*host) : "?";
    }
    return hosts;
}

TEST(ProcessMapping, HasBlocksSingleHostsAndRepetitions) {
    EXPECT_EQ(hosts_in("(vector,(0,2,3),(2,1,1))", 7), "0001112");
    EXPECT_EQ(hosts_in("(vector,(0,3,1))", 7), "0120120");
    EXPECT_EQ(hosts_in("(vector,[(0,2,1),2]x2,1,[3]x3,(0,1,2))", 12), "012012133300");
    EXPECT_EQ(hosts_in("(vector,[(0,2000000000,2000000000)]x2000000000)", 3), "000");
}

TEST(ProcessMapping, ThatIsMalformedTellsNothing) {
    for (const char* mapping : {"", "unknown", "(vector)", "(vector,(0,0,4))", "(vector,(0,2,1)", "(vector,(0,-2,1))",
                                "(vector,[0,1]x0)", "(vector,[[0]x2]x2)", "(vector,99999999999)", "(vector,0))"})
        EXPECT_EQ(hosts_in(mapping, 2), "??") << mapping;
}

TEST(AddressBatch, GivesBackEveryAddressOrFails) {
    std::mt19937 random(1);
    for (int round = 0; round < 300; ++round) {
        std::vector<std::string> addresses(1 + random() % 5);
        const unsigned likeness = 1U << random() % 10;
        for (std::string& address : addresses) {
            address.resize(random() % 4 == 0 ? 0 : random() % 700);
            for (char& byte : address) byte = random() % likeness == 0 ? static_cast<char>(random()) : '\0';
        }
        const std::string batch = batch_of(addresses);
        const int size = static_cast<int>(addresses.size());
        for (int i = 0; i < size; ++i) ASSERT_EQ(address_in_batch(batch, i), addresses[i]) << "round " << round;
        EXPECT_THROW(address_in_batch(batch.substr(0, random() % batch.size()), size - 1), Error);
    }
    EXPECT_THROW(address_in_batch(std::string("\0\1a\0\0\2\0\0\0", 9), 1), Error);
}

TEST(AddressBatch, HoldsOnlyTheDifferences) {
    std::vector<std::string> addresses(128, std::string(200, 'x'));
    for (int i = 0; std::string & address : addresses) address[12] = address[70] = address[71] = static_cast<char>(i++);
    EXPECT_LT(batch_of(addresses).size(), 200 + 128 * 12);
}

}  // namespace
}  // namespace chorus
