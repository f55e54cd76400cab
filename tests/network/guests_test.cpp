// Processes of different jobs, below MPI: two forked children each make a job of one, and swap addresses over a socket.
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <filesystem>

#include "engine/address_vector.hpp"
#include "engine/progress/wait.hpp"
#include "engine/protocol/receive.hpp"
#include "engine/protocol/send.hpp"
#include "os/local_socket.hpp"
#include "platform/linux/linux_platform.hpp"
#include "process/parameters.hpp"
#include "transport/address.hpp"

namespace chorus {
namespace {

struct Side {
    bool first;
    int socket;
    Worker& worker;

    /// Makes progress, and sleeps a little, until `holds`.
    void wait_polling(auto holds) const {
        while (!holds()) wait_until_deadline(worker, now() + millisecond, [] { return false; });
    }

    void wait_for_other_side() const {
        pollfd readable{.fd = socket, .events = POLLIN, .revents = 0};
        wait_polling([&] { return poll(&readable, 1, 0) == 1; });
    }

    [[nodiscard]] std::string swap(std::string_view ours) const {
        send_locally(socket, ours);
        wait_for_other_side();
        return receive_locally(socket).value().bytes;
    }

    [[nodiscard]] PeerId meet() const {
        return worker.peers.insert(swap(worker.peers.own_address(Reach::this_machine)));
    }

    void exchange_with(PeerId other, std::size_t size, char letter) const {
        const std::string sent(size, letter);
        std::string received(size, '?');
        Receive receive(worker, {1, 0, 0}, bytes_of_all(received));
        Send send(worker.endpoints[other], {1, 0, 0}, bytes_of_all(sent));
        receive.start();
        send.start();
        wait_until(worker, [&] { return send.done() && receive.done() && worker.endpoints.all_sent(); });
        EXPECT_TRUE(received == sent);
    }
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
        LinuxPlatform platform(join_job());
        Worker worker(platform, *process.job);
        process.worker = &worker;
        worker.start();
        body({i == 0, ends[i], worker});
        worker.close_network();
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
        AddressVector& peers = side.worker.peers;
        const std::string address = peers.own_address(Reach::this_machine);
        const std::ptrdiff_t before = descriptors();
        const std::ptrdiff_t mappings_before = shared_mappings();
        const PeerId other = peers.insert(side.swap(address));
        EXPECT_EQ(peers.peer_with(peers.identity_of(other)), other);
        EXPECT_TRUE(peers.shares_machine_with(other));
        EXPECT_FALSE(peers.shares_memory_with(other));
        for (int round = 0; round < 30; ++round) {
            for (const std::size_t size : {1, 20'000, 600'000})
                side.exchange_with(other, size, static_cast<char>(round));
            if (round % 3 != (side.first ? 0 : 1)) side.worker.network().hang_up(peers.identity_of(other));
        }
        // One descriptor stays, for waking other processes. If more do, the alarm ends this wait.
        side.wait_polling([&] { return descriptors() <= before + 1 && shared_mappings() <= mappings_before; });
    };
    EXPECT_EQ(run_two_jobs(GetParam(), body), (std::array{0, 0}));
}

TEST_P(Guests, AFullInboxOrSocketWakesItsSender) {
    const auto body = [](Side side) {
        const PeerId other = side.meet();
        side.exchange_with(other, 1, 'a');
        if (!side.first) usleep(100'000);
        std::string bytes(10'000, 'b');
        for (int i = 0; i < 2000; ++i) {
            Send send(side.worker.endpoints[other], {1, 0, i}, bytes_of_all(bytes));
            Receive receive(side.worker, {1, 0, any_tag}, bytes_of_all(bytes));
            if (side.first) {
                send.start();
            } else {
                receive.start();
            }
            wait_until(side.worker, [&] { return send.done() || receive.done(); });
            ASSERT_TRUE(side.first || receive.status.tag == i);
        }
    };
    EXPECT_EQ(run_two_jobs(GetParam(), body), (std::array{0, 0}));
}

TEST_P(Guests, OneThatDiesEndsTheOther) {
    const auto body = [](Side side) {
        side.exchange_with(side.meet(), 1, 'a');
        if (side.first) _exit(7);
        wait_until(side.worker, [] { return false; });
    };
    testing::internal::CaptureStderr();
    EXPECT_EQ(run_two_jobs(GetParam(), body), (std::array{7, 1}));
    EXPECT_NE(testing::internal::GetCapturedStderr().find("lost the connection to rank 0 of another job"),
              std::string::npos);
}

TEST_P(Guests, ACallerWithTheWrongSecretIsRefused) {
    const auto body = [](Side side) {
        AddressVector& peers = side.worker.peers;
        Address address = Address::decode(side.swap(peers.own_address(Reach::this_machine)));
        ++address.secret[0];
        if (side.first) side.exchange_with(peers.insert(address.encoded()), 1, 'a');
        side.wait_for_other_side();  // It ends, which closes its socket.
        EXPECT_EQ(peers.size(), 1);
    };
    testing::internal::CaptureStderr();
    EXPECT_EQ(run_two_jobs(GetParam(), body), (std::array{1, 0}));
    EXPECT_NE(testing::internal::GetCapturedStderr().find("it has another secret"), std::string::npos);
}

}  // namespace
}  // namespace chorus
