// Ports, names and joining, among the ranks of one job.
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "dynamic/helpers.hpp"
#include "support/latecomer.hpp"

using test::rank;
using test::size;

namespace {

const bool wants_threads = (test::thread_level = MPI_THREAD_MULTIPLE) != 0;

/// Open at `owner` for its lifetime; every rank of `comm` knows the name.
struct Port {
    explicit Port(MPI_Comm comm = MPI_COMM_WORLD, int owner = 0) : owned(rank_in(comm) == owner) {
        if (owned) MPI_Open_port(MPI_INFO_NULL, name);
        MPI_Bcast(name, sizeof name, MPI_CHAR, owner, comm);
    }
    Port(const Port&) = delete;
    Port& operator=(const Port&) = delete;
    ~Port() {
        if (owned) MPI_Close_port(name);
    }

    bool owned;
    char name[MPI_MAX_PORT_NAME] = "";
};

/// Rank 0 accepts rank 1.
void check_that_it_works(const Port& port) {
    if (rank > 1) return;
    MPI_Comm between;
    (rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port.name, MPI_INFO_NULL, 0, MPI_COMM_SELF, &between);
    CHECK(all_pairs_talk(between));
    MPI_Comm_disconnect(&between);
}

/// With `conforming` off, members call connect while their root accepts.
void grow(MPI_Comm candidates, bool conforming) {
    const Port port(candidates);
    MPI_Comm members;
    MPI_Comm_dup(MPI_COMM_SELF, &members);
    while (size_of(members) < size_of(candidates)) {
        const bool newcomer = !port.owned && size_of(members) == 1;
        const bool accepts = port.owned || (conforming && !newcomer);
        MPI_Comm between;
        (accepts ? MPI_Comm_accept : MPI_Comm_connect)(port.name, MPI_INFO_NULL, 0, members, &between);
        MPI_Comm_free(&members);
        MPI_Intercomm_merge(between, newcomer, &members);
        MPI_Comm_free(&between);
        if (newcomer) CHECK_EQ(rank_in(members), size_of(members) - 1);
    }
    int comparison = MPI_UNEQUAL;
    MPI_Comm_compare(members, candidates, &comparison);
    CHECK(comparison != MPI_UNEQUAL);
    CHECK(all_pairs_talk(members));
    MPI_Comm_free(&members);
}

int connect_to_loopback(int tcp_port) {
    const int connection = socket(AF_INET, SOCK_STREAM, 0);
    const sockaddr_in address{AF_INET, htons(tcp_port), {htonl(INADDR_LOOPBACK)}};
    CHECK_EQ(connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    return connection;
}

}  // namespace

CASE(growing) {
    grow(MPI_COMM_WORLD, true);
    grow(MPI_COMM_WORLD, false);
}

CASE(growing_while_others_wait_for_the_members) {
    const bool bystander = rank % 3 == 2;
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, bystander, -rank, &part);
    // This can complete only if the members keep communicating while they wait at the port.
    std::vector<int> sent(100'000, rank);
    std::vector<int> received(sent.size());
    MPI_Request requests[2];
    MPI_Irecv(received.data(), 100'000, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(sent.data(), 100'000, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &requests[1]);
    if (rank % 2 == 0) MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (const bool conforming : {true, false}) bystander ? CHECK(all_pairs_talk(part)) : grow(part, conforming);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_EQ(received.back(), (rank + 1) % size);
    MPI_Comm_free(&part);
}

CASE(only_the_roots_arguments_count) {
    const Port port(MPI_COMM_WORLD, size - 1);
    const bool accepts = rank >= size / 2;
    MPI_Comm half;
    MPI_Comm between;
    MPI_Comm_split(MPI_COMM_WORLD, accepts, rank, &half);
    const int root = size_of(half) - 1;
    const char* name = rank_in(half) == root ? port.name : nullptr;
    (accepts ? MPI_Comm_accept : MPI_Comm_connect)(name, MPI_INFO_NULL, root, half, &between);
    CHECK_EQ(remote_size_of(between), size - size_of(half));
    CHECK(all_pairs_talk(between));
    MPI_Comm_disconnect(&between);
    CHECK(between == MPI_COMM_NULL);
    MPI_Comm_free(&half);
}

CASE(every_rank_hears_of_a_bad_port) {
    const test::ErrorsReturn also_without_a_communicator(MPI_COMM_SELF);
    const test::ErrorsReturn errors_return;
    const std::string closed = Port().name;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm between = MPI_COMM_SELF;
    const auto connect = [&](const char* name) {
        return MPI_Comm_connect(name, MPI_INFO_NULL, 1, MPI_COMM_WORLD, &between);
    };
    CHECK_ERROR(connect("localhost:80"), MPI_ERR_PORT, "'localhost:80', which is not a name from");
    CHECK(between == MPI_COMM_NULL);
    CHECK_ERROR(connect(closed.substr(0, 30).c_str()), MPI_ERR_PORT, "cut short");
    CHECK_ERROR(connect("chorus999:00:1"), MPI_ERR_PORT, "another release");
    CHECK_ERROR(connect(closed.c_str()), MPI_ERR_PORT, "has been closed");
    CHECK_ERROR(connect(nullptr), MPI_ERR_ARG, "port_name is a null pointer");
    CHECK_ERROR(MPI_Comm_accept(closed.c_str(), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &between), MPI_ERR_PORT, "has open");
    CHECK_ERROR(MPI_Comm_accept(closed.c_str(), MPI_INFO_NULL, size, MPI_COMM_WORLD, &between), MPI_ERR_ROOT, "root");
    CHECK_ERROR(MPI_Close_port(closed.c_str()), MPI_ERR_PORT, "has open");
    CHECK(closed.size() < 256);
}

CASE(a_caller_that_gives_up_is_passed_over) {
    const test::ErrorsReturn errors_return;
    const Port port;
    MPI_Comm between;
    const auto connect = [&](const char* timeout) {
        return MPI_Comm_connect(port.name, Info{{"timeout", timeout}}.handle, 0, MPI_COMM_WORLD, &between);
    };
    CHECK_ERROR(connect("soon"), MPI_ERR_INFO_VALUE, "timeout 'soon'");
    CHECK_ERROR(connect("0.05"), MPI_ERR_PORT, "has not called MPI_Comm_accept in 0.05 s");
    check_that_it_works(port);
}

CASE(strangers_and_a_wrong_secret_are_dropped) {
    const Port port;
    const std::string name = port.name;
    const std::size_t key_end = name.find(':', name.find(':') + 1);
    const int descriptors = entries_in("/proc/self/fd");
    std::vector<int> strangers;
    if (rank == 1) {
        const std::string noises[] = {"", "x", "GET / HTTP/1.1\r\n\r\n", std::string(20'000, '\xff'),
                                      std::string(5000, '\0')};
        for (int i = 0; i < 100; ++i) {
            strangers.push_back(connect_to_loopback(std::stoi(name.substr(key_end + 1))));
            send(strangers.back(), noises[i % 5].data(), noises[i % 5].size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        }
        // With another machine's id in its name, this call queues behind the strangers.
        std::string wrong = name.substr(0, name.find(':', key_end + 1)) + ":127.0.0.1";
        for (const std::size_t digit : {key_end - 1, key_end - 33}) wrong[digit] = wrong[digit] == '0' ? '1' : '0';
        const test::ErrorsReturn errors_return(MPI_COMM_SELF);
        MPI_Comm between;
        CHECK_ERROR(MPI_Comm_connect(wrong.c_str(), MPI_INFO_NULL, 0, MPI_COMM_SELF, &between), MPI_ERR_PORT,
                    "not exactly its name");
    }
    check_that_it_works(port);
    if (rank == 0) CHECK(entries_in("/proc/self/fd") <= descriptors + 36);
    for (const int stranger : strangers) close(stranger);
}

CASE(threads_share_a_port) {
    const Port port;
    if (rank > 1) return;
    MPI_Comm selves[3];
    std::vector<std::thread> threads;
    for (MPI_Comm& self : selves) MPI_Comm_dup(MPI_COMM_SELF, &self);
    for (MPI_Comm& self : selves) {
        threads.emplace_back([&] {
            for (int round = 0; round < 10; ++round) {
                MPI_Comm between;
                (rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port.name, MPI_INFO_NULL, 0, self, &between);
                CHECK(all_pairs_talk(between));
                MPI_Comm_disconnect(&between);
            }
            MPI_Comm_free(&self);
        });
    }
    for (std::thread& thread : threads) thread.join();
}

CASE(closing_a_port_ends_the_accept_of_another_thread) {
    const test::ErrorsReturn errors_return(MPI_COMM_SELF);
    char name[MPI_MAX_PORT_NAME];
    MPI_Open_port(MPI_INFO_NULL, name);
    int code = MPI_SUCCESS;
    std::thread server([&] {
        MPI_Comm between;
        code = MPI_Comm_accept(name, MPI_INFO_NULL, 0, MPI_COMM_SELF, &between);
    });
    usleep(20'000);
    MPI_Close_port(name);
    server.join();
    CHECK_ERROR(code, MPI_ERR_PORT, "port");
}

CASE(disconnecting_completes_freed_requests) {
    MPI_Comm copy;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    const std::vector<int> sent(500'000, rank);
    std::vector<int> received(sent.size(), -1);
    MPI_Irecv(received.data(), 500'000, MPI_INT, (rank + 1) % size, 0, copy, &request);
    MPI_Request_free(&request);
    MPI_Isend(sent.data(), 500'000, MPI_INT, (rank + size - 1) % size, 0, copy, &request);
    MPI_Request_free(&request);
    MPI_Comm_disconnect(&copy);
    CHECK(received == std::vector<int>(sent.size(), (rank + 1) % size));
}

CASE(joining_leaves_the_socket_as_it_was) {
    if (rank > 1) return;
    int tcp_port = 0;
    int connection = -1;
    if (rank == 0) {
        const int listener = socket(AF_INET, SOCK_STREAM, 0);
        sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
        socklen_t length = sizeof address;
        CHECK(bind(listener, reinterpret_cast<sockaddr*>(&address), length) == 0 && listen(listener, 1) == 0);
        getsockname(listener, reinterpret_cast<sockaddr*>(&address), &length);
        tcp_port = ntohs(address.sin_port);
        MPI_Ssend(&tcp_port, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        connection = accept(listener, nullptr, nullptr);
        close(listener);
    } else {
        MPI_Recv(&tcp_port, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        connection = connect_to_loopback(tcp_port);
        MPI_Ssend(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Comm between;
    MPI_Comm_join(connection, &between);
    CHECK(write(connection, &rank, sizeof rank) == sizeof rank);
    CHECK(all_pairs_talk(between));
    MPI_Comm_disconnect(&between);
    int other = -1;
    CHECK(read(connection, &other, sizeof other) == sizeof other);
    CHECK_EQ(other, 1 - rank);
    close(connection);

    const test::ErrorsReturn errors_return(MPI_COMM_SELF);
    CHECK_ERROR(MPI_Comm_join(-1, &between), MPI_ERR_ARG, "fd, which is -1");
}

CASE(names) {
    const test::ErrorsReturn errors_return(MPI_COMM_SELF);
    const Port port;
    // Other tests run at the same time, so the name has to be unique; it is also longer than a socket's.
    const std::string service = std::string("a service at ") + port.name;
    char found[MPI_MAX_PORT_NAME] = "";
    CHECK_ERROR(MPI_Lookup_name(service.c_str(), MPI_INFO_NULL, found), MPI_ERR_NAME, "has published");
    MPI_Barrier(MPI_COMM_WORLD);
    for (int round = 0; round < 2; ++round) {
        if (rank == 0) CHECK_EQ(MPI_Publish_name(service.c_str(), MPI_INFO_NULL, port.name), MPI_SUCCESS);
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK_EQ(MPI_Lookup_name(service.c_str(), MPI_INFO_NULL, found), MPI_SUCCESS);
        CHECK_EQ(std::string(found), port.name);
        CHECK_ERROR(MPI_Publish_name(service.c_str(), MPI_INFO_NULL, "other"), MPI_ERR_SERVICE, "published already");
        CHECK_ERROR(MPI_Unpublish_name(service.c_str(), MPI_INFO_NULL, "other"), MPI_ERR_SERVICE, "publish");
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) CHECK_EQ(MPI_Unpublish_name(service.c_str(), MPI_INFO_NULL, port.name), MPI_SUCCESS);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_ERROR(MPI_Lookup_name(service.c_str(), MPI_INFO_NULL, found), MPI_ERR_NAME, "has published");
}

CASE(meeting_and_parting_wait_for_every_rank) {
    const Port port;
    MPI_Comm half, between;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    const auto meet = rank % 2 == 0 ? MPI_Comm_accept : MPI_Comm_connect;
    for (int late = 0; late < size; ++late) {
        test::check_waits_for(late, "the meeting", [&] { meet(port.name, MPI_INFO_NULL, 0, half, &between); });
        test::check_waits_for(late, "MPI_Comm_disconnect", [&] { MPI_Comm_disconnect(&between); });
    }
    MPI_Comm_free(&half);
}

CASE(a_forked_child_neither_holds_nor_closes_ports_and_names) {
    const test::ErrorsReturn errors_return(MPI_COMM_SELF);
    char port[MPI_MAX_PORT_NAME] = "", found[MPI_MAX_PORT_NAME] = "";
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Publish_name(port, MPI_INFO_NULL, port);
    const pid_t leaver = fork();
    if (leaver == 0) _exit(MPI_Unpublish_name(port, MPI_INFO_NULL, port) + MPI_Close_port(port));
    int status = -1;
    CHECK(waitpid(leaver, &status, 0) == leaver && status == 0);
    CHECK_EQ(MPI_Lookup_name(port, MPI_INFO_NULL, found), MPI_SUCCESS);

    const pid_t stayer = fork();
    if (stayer == 0) _exit(pause());
    MPI_Unpublish_name(port, MPI_INFO_NULL, port);
    CHECK_EQ(MPI_Publish_name(port, MPI_INFO_NULL, port), MPI_SUCCESS);
    MPI_Unpublish_name(port, MPI_INFO_NULL, port);
    MPI_Close_port(port);
    MPI_Comm never;
    CHECK_ERROR(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &never), MPI_ERR_PORT, "has been closed");
    kill(stayer, SIGKILL);
    waitpid(stayer, nullptr, 0);
}
