// Every rank listens on a local socket, and two ranks are on one node if one can connect to the other. So host names
// do not matter, and containers are told apart as the kernel tells them. A node's lowest rank makes its memory.
#include "runtime/foreign/node_memory.hpp"

#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include "base/raw_bytes.hpp"
#include "os/local_socket.hpp"

namespace chorus {
namespace {

std::string socket_name(const Job& job, Rank rank) { return text("join/{:x}/{}", job.id, rank); }

/// Nothing if `rank` is on another node.
Descriptor connect_to_rank(const Job& job, Rank rank) {
    Descriptor connection = connect_locally(socket_name(job, rank));
    if (!connection && errno != ECONNREFUSED && errno != EACCES)
        fail_system(text("look for rank {} on this machine", rank));
    return connection;
}

cpu_set_t own_cpu_set() {
    cpu_set_t cpus;
    // This fails where there are more CPUs than a set holds, which is plenty.
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) std::memset(&cpus, 0xff, sizeof cpus);
    return cpus;
}

Descriptor next_connection(int listener) {
    while (true) {
        if (Descriptor connection = accept_locally(listener)) return connection;
        if (errno != EAGAIN) fail_system("let the other ranks on this machine in");
        pollfd readable{.fd = listener, .events = POLLIN};
        poll(&readable, 1, -1);
    }
}

JobMemory make_and_hand_out(const Job& job, int listener) {
    int ranks_here = 1;
    for (Rank other = job.rank + 1; other < job.size; ++other) ranks_here += connect_to_rank(job, other) ? 1 : 0;

    // The launcher may have bound each rank to CPUs of its own, so it takes all of them to tell how many there are.
    cpu_set_t cpus = own_cpu_set();
    std::vector<Descriptor> others;
    while (std::ssize(others) + 1 < ranks_here) {
        const auto request = receive_locally(*others.emplace_back(next_connection(listener)));
        if (!request) fail_system("hear from another rank on this machine");
        const auto theirs = from_raw_bytes<cpu_set_t>(request->bytes);
        CPU_OR(&cpus, &cpus, &theirs);
    }

    JobMemory memory = create_job_memory(ranks_here, ranks_here > CPU_COUNT(&cpus));
    memory.page->id = job.id;
    memory.page->launcher = getppid();
    for (const Descriptor& connection : others) {
        if (!send_locally(*connection, "memory", *memory.file)) fail_system("pass shared memory to another rank");
    }
    return memory;
}

JobMemory fetch(int connection, Rank leader) {
    std::optional<LocalMessage> reply;
    if (send_locally(connection, raw_bytes(own_cpu_set()))) reply = receive_locally(connection);
    if (!reply) fail_system(text("get the job's shared memory from rank {}", leader));
    return open_job_memory(std::move(reply->attached));
}

}  // namespace

void share_node_memory(ForeignLauncher& launcher, Job& job) {
    const Descriptor listener = listen_locally(socket_name(job, job.rank));
    if (!listener) fail_system("listen for the other ranks on this machine");
    launcher.fence();

    Rank leader = 0;
    Descriptor connection;
    while (leader < job.rank && !(connection = connect_to_rank(job, leader))) ++leader;
    job.memory = connection ? fetch(*connection, leader) : make_and_hand_out(job, *listener);
    job.oversubscribed = job.memory.page->oversubscribed;

    if (job.memory.page->size == job.size) return;
    for (const std::string& its_leader : launcher.gather("node", raw_bytes(leader))) {
        job.nodes.push_back(mix(job.id, from_raw_bytes<Rank>(its_leader)));
    }
}

}  // namespace chorus
