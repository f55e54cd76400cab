// Processes of different jobs, below MPI: two forked children each make a job of one, and swap cards over a socket.
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <filesystem>

#include "base/parameters.hpp"
#include "boot/local_socket.hpp"
#include "engine/directory.hpp"
#include "engine/receive.hpp"
#include "engine/send.hpp"
#include "engine/wait.hpp"
#include "transport/card.hpp"

namespace chorus {
namespace {

struct Side {
    bool first;
    int socket;

    [[nodiscard]] std::string swap(std::string_view ours) const {
        send_locally(socket, ours);
        pollfd readable{.fd = socket, .events = POLLIN, .revents = 0};
        wait_for_descriptors({&readable, 1});
        return receive_locally(socket).value().bytes;
    }

    [[nodiscard]] PeerId meet() const { return peer_from_card(swap(own_card(Reach::this_machine))); }
};

/// The exit statuses of the two.
std::array<int, 2> run_two_jobs(const char* transport, void (*body)(Side)) {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data());
    std::array<int, 2> results{};
    for (const int i : {0, 1}) {
        results[i] = fork();
        if (results[i] != 0) continue;
        alarm(100);
        close(ends[1 - i]);
        parameter("transport").set(transport, "the test");
        start_engine();
        body({i == 0, ends[i]});
        take_leave_of_peers();
        static_cast<void>(std::fflush(nullptr));
        _exit(testing::Test::HasFailure() ? 2 : 0);
    }
    for (const int end : ends) close(end);
    for (const int i : {0, 1}) {
        waitpid(results[i], &results[i], 0);
        results[i] = WIFEXITED(results[i]) ? WEXITSTATUS(results[i]) : -1;
    }
    return results;
}

void exchange_with(PeerId other, std::size_t size, char letter) {
    const std::string sent(size, letter);
    std::string received(size, '?');
    Receive receive({1, 0, 0}, bytes_of_all(received));
    Send send(peer(other), {1, 0, 0}, bytes_of_all(sent));
    receive.start();
    send.start();
    wait_until([&] { return send.done() && receive.done() && Peer::all_sent(); });
    EXPECT_TRUE(received == sent);
}

std::ptrdiff_t descriptors() { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); }

std::ptrdiff_t shared_mappings() {
    const std::string maps = read_file("/proc/self/maps").value();
    return std::ranges::count_if(split(maps, '\n'),
                                 [](std::string_view line) { return line.find("memfd:") != line.npos; });
}

class Guests : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(, Guests, testing::Values("auto", "tcp"));

TEST_P(Guests, TalkAndAreForgottenAgainAndAgain) {
    const auto body = [](Side side) {
        const std::string card = own_card(Reach::this_machine);
        const std::ptrdiff_t before = descriptors();
        const std::ptrdiff_t mappings_before = shared_mappings();
        const PeerId other = peer_from_card(side.swap(card));
        EXPECT_EQ(peer_with(identity_of(other)), other);
        EXPECT_EQ(machine_of(other), machine_of(0));
        EXPECT_FALSE(shares_memory_with(other));
        for (int round = 0; round < 30; ++round) {
            for (const std::size_t size : {1, 20'000, 600'000}) exchange_with(other, size, static_cast<char>(round));
            if (round % 3 != (side.first ? 0 : 1)) forget_peers({&other, 1});
        }
        // One descriptor stays, for waking other processes. If more do, the alarm ends this wait.
        while (descriptors() > before + 1 || shared_mappings() > mappings_before)
            wait_for_descriptors({}, now() + millisecond);
    };
    EXPECT_EQ(run_two_jobs(GetParam(), body), (std::array{0, 0}));
}

TEST_P(Guests, AFullInboxOrSocketWakesItsSender) {
    const auto body = [](Side side) {
        const PeerId other = side.meet();
        exchange_with(other, 1, 'a');
        if (!side.first) usleep(100'000);
        std::string bytes(10'000, 'b');
        for (int i = 0; i < 2000; ++i) {
            Send send(peer(other), {1, 0, i}, bytes_of_all(bytes));
            Receive receive({1, 0, any_tag}, bytes_of_all(bytes));
            side.first ? send.start() : receive.start();
            wait_until([&] { return send.done() || receive.done(); });
            ASSERT_TRUE(side.first || receive.status.tag == i);
        }
    };
    EXPECT_EQ(run_two_jobs(GetParam(), body), (std::array{0, 0}));
}

TEST_P(Guests, OneThatDiesEndsTheOther) {
    const auto body = [](Side side) {
        exchange_with(side.meet(), 1, 'a');
        if (side.first) _exit(7);
        wait_until([] { return false; });
    };
    testing::internal::CaptureStderr();
    EXPECT_EQ(run_two_jobs(GetParam(), body), (std::array{7, 1}));
    EXPECT_NE(testing::internal::GetCapturedStderr().find("lost the connection to rank 0 of another job"),
              std::string::npos);
}

TEST_P(Guests, ACallerWithTheWrongSecretIsRefused) {
    const auto body = [](Side side) {
        Card card = Card::decode(side.swap(own_card(Reach::this_machine)));
        ++card.secret[0];
        if (side.first) exchange_with(peer_from_card(card.encoded()), 1, 'a');
        pollfd caller_has_ended{.fd = side.socket, .events = POLLIN, .revents = 0};
        wait_for_descriptors({&caller_has_ended, 1});
        EXPECT_EQ(peer_table->size(), 1);
    };
    testing::internal::CaptureStderr();
    EXPECT_EQ(run_two_jobs(GetParam(), body), (std::array{1, 0}));
    EXPECT_NE(testing::internal::GetCapturedStderr().find("it has another secret"), std::string::npos);
}

}  // namespace
}  // namespace chorus
