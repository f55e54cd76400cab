// A node is the ranks that the launcher has placed on one host, and that can reach each other's local sockets. So
// containers are told apart as the kernel tells them, and nothing is lost if the launcher gives no placement.
//
// Each rank takes a seat: it listens under the lowest-numbered of its host's names that is free. After a fence, the
// rank in seat 0 calls at one seat after another until it finds one empty, and makes the memory for those that answer.
#include "runtime/foreign/node_memory.hpp"

#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/encoding.hpp"
#include "base/raw_bytes.hpp"
#include "os/control_groups.hpp"
#include "os/local_socket.hpp"
#include "os/processes.hpp"

namespace chorus {
namespace {

/// What a rank tells the maker of its node's memory.
struct Introduction {
    /// For each list, so that all fits in one message.
    static constexpr std::size_t most_entries = 32;

    Rank rank = 0;
    std::string cpu_set;
    std::vector<CpuQuota> quotas;
    std::vector<pid_t> ancestors;  ///< From its parent up, without the first process.
    auto fields() { return std::tie(rank, cpu_set, quotas, ancestors); }
};

Introduction introduce(Rank rank) {
    cpu_set_t cpus;
    // This fails where there are more CPUs than a set holds, which is plenty.
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) std::memset(&cpus, 0xff, sizeof cpus);
    Introduction own{rank, {reinterpret_cast<const char*>(&cpus), sizeof cpus}, cpu_quotas(), own_ancestors()};
    own.quotas.resize(std::min(own.quotas.size(), Introduction::most_entries));
    own.ancestors.resize(std::min(own.ancestors.size(), Introduction::most_entries));
    return own;
}

/// The launcher may have given each rank CPUs or a control group of its own, so it takes all of them to tell.
JobMemory create_memory_for(const std::vector<Introduction>& ranks) {
    cpu_set_t cpus{};
    std::map<CpuQuota, Count> ranks_under;
    bool over_quota = false;
    for (const Introduction& rank : ranks) {
        const auto theirs = from_raw_bytes<cpu_set_t>(rank.cpu_set);
        CPU_OR(&cpus, &cpus, &theirs);
        for (const CpuQuota& quota : rank.quotas) over_quota |= ++ranks_under[quota] > quota.cpus;
    }
    return create_job_memory(static_cast<int>(ranks.size()), CPU_COUNT(&cpus), over_quota);
}

/// `ranks` are in the order of their local ranks.
void record_places(const std::vector<Introduction>& ranks, JobPage& page) {
    const auto includes = [](const Introduction& rank, int number) {
        const auto cpus = from_raw_bytes<cpu_set_t>(rank.cpu_set);
        return CPU_ISSET(number, &cpus);
    };
    std::vector<int> in_use;
    for (int number = 0; number < CPU_SETSIZE; ++number) {
        if (std::ranges::any_of(ranks, [&](const Introduction& rank) { return includes(rank, number); }))
            in_use.push_back(number);
    }
    const Cpus all = arrange(in_use);
    for (int local_rank = 0; local_rank < page.size; ++local_rank) {
        Cpus own = all;
        std::erase_if(own, [&](const Cpu& cpu) { return !includes(ranks[local_rank], cpu.number()); });
        page.state(local_rank).place = place_of(own);
    }
}

/// The launcher's process on this host, above any wrappers. Its descendants will be let into the ranks' memory.
pid_t common_ancestor(const std::vector<Introduction>& ranks) {
    for (const pid_t candidate : ranks.front().ancestors) {
        const auto descends = [&](const Introduction& rank) {
            return std::ranges::count(rank.ancestors, candidate) > 0;
        };
        if (std::ranges::all_of(ranks, descends)) return candidate;
    }
    return getppid();
}

class Seats {
public:
    Seats(const Job& job, std::optional<int> host)
        : prefix_(text("join/{:x}/{}/{}/", job.id, geteuid(), host.value_or(-1))) {
        while (!(listener_ = listen_locally(name_of(own_)))) {
            if (errno != EADDRINUSE || ++own_ == job.size) fail_system("listen for the other ranks on this machine");
        }
    }

    [[nodiscard]] int own() const { return own_; }

    /// Nothing if `seat` is empty.
    [[nodiscard]] Descriptor call(int seat) const {
        Descriptor connection = connect_locally(name_of(seat));
        if (!connection && errno != ECONNREFUSED) fail_system("reach the other ranks on this machine");
        return connection;
    }

    [[nodiscard]] Descriptor await_call() const {
        while (true) {
            if (Descriptor connection = accept_locally(*listener_)) return connection;
            if (errno != EAGAIN) fail_system("let another rank on this machine in");
            pollfd readable{.fd = *listener_, .events = POLLIN};
            poll(&readable, 1, -1);
        }
    }

private:
    [[nodiscard]] std::string name_of(int seat) const { return prefix_ + std::to_string(seat); }

    std::string prefix_;
    int own_ = 0;
    Descriptor listener_;
};

JobDirectory make_and_hand_out(const Seats& seats, Introduction own, Job& job) {
    std::vector<Descriptor> others;
    while (Descriptor connection = seats.call(static_cast<int>(others.size()) + 1))
        others.push_back(std::move(connection));
    std::vector<Introduction> ranks{std::move(own)};
    std::vector<Rank> members{job.rank};
    for (const Descriptor& connection : others) {
        const std::optional<LocalMessage> message = receive_locally(*connection);
        if (!message) fail_system("hear from another rank on this machine");
        members.push_back(ranks.emplace_back(decoded<Introduction>(message->bytes)).rank);
    }
    std::ranges::sort(members);

    JobDirectory directory({.size = job.size}, members);
    job.memory = create_memory_for(ranks);
    job.memory.page->id = job.id;
    job.memory.page->launcher = common_ancestor(ranks);
    std::ranges::sort(ranks, {}, &Introduction::rank);
    record_places(ranks, *job.memory.page);
    for (const Descriptor& connection : others) {
        if (!send_locally(*connection, "memory", *job.memory.file) ||
            !send_locally(*connection, "directory", directory.file()))
            fail_system("pass shared memory to another rank");
    }
    return directory;
}

JobDirectory fetch(const Seats& seats, Introduction own, Job& job) {
    const Descriptor maker = seats.await_call();
    const bool introduced = send_locally(*maker, encoded(std::move(own)));
    const auto next_file = [&] {
        std::optional<LocalMessage> reply = introduced ? receive_locally(*maker) : std::nullopt;
        if (!reply) fail_system("get the job's shared memory from another rank on this machine");
        return std::move(reply->attached);
    };
    job.memory = open_job_memory(next_file());
    return JobDirectory(next_file());
}

}  // namespace

JobDirectory share_node_memory(ProcessManager& manager, Job& job) {
    const Seats seats(job, manager.host());
    Introduction own = introduce(job.rank);
    manager.fence();
    JobDirectory directory =
        seats.own() == 0 ? make_and_hand_out(seats, std::move(own), job) : fetch(seats, std::move(own), job);
    job.oversubscribed = job.memory.page->oversubscribed;
    return directory;
}

}  // namespace chorus
