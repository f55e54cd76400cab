// The PMI client against a scripted launcher, whose replies are all written beforehand.
#include "runtime/foreign/pmi.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <random>

#include "base/error.hpp"

namespace chorus {
namespace {

const std::string good_replies =
    "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n"
    "cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=16\n"
    "cmd=my_kvsname kvsname=store\n"
    "cmd=appnum appnum=-1\n"
    "cmd=get_result rc=0 value=(vector,(7,2,1))\n"
    "cmd=put_result rc=0 msg=success\n"
    "cmd=put_result rc=0\n"
    "cmd=barrier_out\n"
    "cmd=get_result rc=0 msg=success value=74776f20706172-\n"
    "cmd=get_result rc=0 value=7473.\n"
    "cmd=get_result rc=0 value=.\n";

struct Outcome {
    std::optional<int> host;
    std::vector<std::string> addresses;
    std::string error;
    std::string requests;
};

Outcome exchange_with(std::string_view replies) {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    const Descriptor launcher(ends[0]);
    EXPECT_TRUE(write_all(*launcher, replies));
    shutdown(*launcher, SHUT_WR);
    Outcome outcome;
    try {
        const std::unique_ptr<ProcessManager> client = connect_pmi(Descriptor(ends[1]), 0, 2);
        outcome.host = client->host();
        client->put("address", "two parts");
        client->fence();
        outcome.addresses = {client->get(0, "address"), client->get(1, "address")};
    } catch (const Error& error) {
        outcome.error = error.what();
    }
    outcome.requests.resize(4096);
    outcome.requests.resize(std::max<ssize_t>(read(*launcher, outcome.requests.data(), 4096), 0));
    return outcome;
}

std::string with(std::string_view original, std::string_view replacement) {
    return std::string(good_replies).replace(good_replies.find(original), original.size(), replacement);
}

TEST(Pmi, CutsValuesToTheLaunchersLimit) {
    const Outcome outcome = exchange_with(good_replies);
    EXPECT_EQ(outcome.addresses, (std::vector<std::string>{"two parts", ""})) << outcome.error;
    EXPECT_TRUE(outcome.requests.find("cmd=put kvsname=store key=chorus-address-0-0 value=74776f20706172-\n"
                                      "cmd=put kvsname=store key=chorus-address-0-1 value=7473.\n") !=
                std::string::npos)
        << outcome.requests;
}

TEST(Pmi, TakesItsHostFromAMappingOfAnyLengthOrDoesWithout) {
    std::string blocks;
    while (blocks.size() < 50'000) blocks += ",(9,1,1)";
    const std::pair<std::string, std::optional<int>> answers[] = {{"rc=0 value=(vector,(7,2,1)" + blocks + ")", 7},
                                                                  {"rc=0 value=", std::nullopt},
                                                                  {"rc=-1 msg=not_found value=unknown", std::nullopt},
                                                                  {"rc=1", std::nullopt}};
    for (const auto& [answer, host] : answers) {
        const Outcome outcome = exchange_with(with("rc=0 value=(vector,(7,2,1))", answer));
        EXPECT_EQ(outcome.host, host);
        EXPECT_EQ(outcome.error, "");
    }
}

TEST(Pmi, SaysWhatIsWrongWithAReply) {
    const std::pair<std::string, std::string_view> faults[] = {
        {with("rc=0", "rc=-1"), "which is a refusal"},
        {with("vallen_max=16", "vallen_max=0"), "vallen_max is out of range"},
        {with(" kvsname=store", ""), "has no kvsname"},
        {with("barrier_out", "barrier\x1b"), "'cmd=barrier?', where barrier_out was due"},
        {with("7473.", "747."), "which no rank has stored"},
        {std::string(9000, 'x'), "which is too long"},
        {"cmd=response_to_init", "has closed its PMI connection"},
    };
    for (const auto& [replies, explanation] : faults) {
        const std::string error = exchange_with(replies).error;
        EXPECT_TRUE(error.find(explanation) != std::string::npos) << error;
    }
}

TEST(Pmi, SurvivesDamagedReplies) {
    std::mt19937 random(20'240'501);
    constexpr std::string_view special{"= \n-.09af\0\xff", 11};
    constexpr int rounds = 4000;
    int refused = 0;
    for (int round = 0; round < rounds; ++round) {
        std::string replies = good_replies;
        for (unsigned edits = 1 + random() % 3; edits > 0; --edits) {
            const std::size_t count = random() % 32 == 0 ? random() % 6000 : random() % 3;
            const char letter = random() % 2 == 0 ? special[random() % special.size()] : static_cast<char>(random());
            replies.replace(random() % replies.size(), random() % 8, count, letter);
        }
        const Outcome outcome = exchange_with(replies);
        ASSERT_EQ(outcome.addresses.size(), outcome.error.empty() ? 2U : 0U) << "round " << round;
        ASSERT_LT(outcome.error.size(), 256U) << "round " << round;
        refused += outcome.error.empty() ? 0 : 1;
    }
    EXPECT_GT(refused, rounds / 2);
    EXPECT_LT(refused, rounds);
}

}  // namespace
}  // namespace chorus
