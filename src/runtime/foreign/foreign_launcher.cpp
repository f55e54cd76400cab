#include "runtime/foreign/foreign_launcher.hpp"

#include <sys/stat.h>

#include <cstdlib>
#include <mutex>

#include "base/encoding.hpp"
#include "base/raw_bytes.hpp"
#include "os/system.hpp"
#include "process/log.hpp"
#include "runtime/foreign/node_memory.hpp"
#include "runtime/foreign/pmi.hpp"
#include "runtime/foreign/pmix.hpp"
#include "runtime/job_directory.hpp"

namespace chorus {
namespace {

/// A rank's children inherit the launcher's variables, and with this one they know that the place is taken.
constexpr const char* taken_variable = "CHORUS_JOB_TAKEN";

/// The job's id and its secret.
using Identity = std::array<std::uint64_t, 3>;

int number_in(const char* name) { return static_cast<int>(parse_integer(value_of_variable(name)).value_or(-1)); }

/// Differs if a rank has run a launcher of its own.
std::string place_in_job() {
    std::string place;
    for (const char* name : {"PMI_FD", "PMI_RANK", "PMI_SIZE", "PMIX_NAMESPACE", "PMIX_RANK", "SLURM_STEP_ID"}) {
        place.append(value_of_variable(name)).push_back(':');
    }
    return place;
}

bool is_socket(int descriptor) {
    struct stat status{};
    return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode);
}

/// Carrying on would make every process rank 0 of a job of one. `own_size` is what our mpiexec has put in the size
/// variables of the other launchers, which promises nothing to a program that one of its ranks starts.
void refuse_promises(std::string_view obstacle, std::string_view own_size = "") {
    for (const std::string name :
         {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "PMIX_RANK", "PMI_PORT"}) {
        const std::string_view value = value_of_variable(name.c_str());
        const bool ours = name.ends_with("_SIZE") && value == own_size;
        const bool alone = value.empty() || ours || value == (name == "PMIX_RANK" ? "0" : "1");
        if (!alone)
            fail(Err::other, "{}={} says that this process is one rank of several, but {}", name, value, obstacle);
    }
}

std::unique_ptr<ProcessManager> find_launcher() {
    if (is_socket(number_in("PMI_FD"))) {
        return connect_pmi(Descriptor(number_in("PMI_FD")), number_in("PMI_RANK"), number_in("PMI_SIZE"));
    }
    if (value_of_variable(taken_variable) == place_in_job()) return nullptr;
    if (!value_of_variable("PMI_FD").empty()) {
        refuse_promises(
            text("the launcher's descriptor, PMI_FD={}, has been closed on the way here", value_of_variable("PMI_FD")));
    } else if (!value_of_variable("PMIX_NAMESPACE").empty()) {
        try {
            return connect_pmix();
        } catch (const Error& error) {
            refuse_promises(error.what());
            // PMIx itself sets no variable with the job's size, so only another's can show that it is one.
            if (number_in("OMPI_COMM_WORLD_SIZE") != 1 && number_in("SLURM_STEP_NUM_TASKS") != 1) throw;
        }
    } else {
        refuse_promises("its launcher offers neither PMI_FD nor PMIx; use mpiexec, srun --mpi=pmix or srun --mpi=pmi2",
                        value_of_variable(size_variable));
    }
    return nullptr;
}

/// Each node's first rank publishes who is on it. The lowest rank that no list so far has named must be the first of
/// another node, so it takes one request a node to read them all.
void find_other_nodes(ProcessManager& manager, const JobDirectory& directory, Job& job) {
    const std::span<const Rank> nodes = directory.nodes();
    const bool is_first = nodes[job.rank] == job.rank;
    if (is_first) manager.put("node", encoded(directory.members()));
    manager.fence();
    for (Rank rank = 0; is_first && rank < job.size; ++rank) {
        if (nodes[rank] >= 0) continue;
        directory.add_node(decoded<std::vector<Rank>>(manager.get(rank, "node")));
        if (nodes[rank] != rank) fail(Err::other, "the launcher has damaged the list of rank {}'s node", rank);
    }
    directory.await_nodes();
    directory.lend_places_to(job);
}

/// A node publishes its addresses as one batch. The first rank here to need a batch fetches it for this whole node,
/// over its own line to the launcher. So no rank depends on another, which may be computing or have exited.
class ForeignLauncher final : public Launcher {
public:
    ForeignLauncher(std::unique_ptr<ProcessManager> manager, JobDirectory directory)
        : manager_(std::move(manager)), directory_(std::move(directory)) {}

    bool publish(std::string_view address) override {
        directory_.publish(manager_->rank, address);
        if (directory_.local_rank_of(manager_->rank) == 0) {
            directory_.await_members();
            manager_->put("addresses", directory_.own_batch());
        }
        manager_->fence();
        return published_ = true;
    }

    std::string address_of(Rank rank) override {
        fetch_batch_of(rank);
        return directory_.address(rank);
    }

    /// The program may yet open a session, and reach for any rank. So this is the last chance to fetch what is missing.
    void leave() override {
        try {
            for (Rank rank = 0; published_ && rank < manager_->size; ++rank) {
                if (directory_.nodes()[rank] == rank) fetch_batch_of(rank);
            }
        } catch (const Error& error) {
            why_missing_ = error.what();  // It does no harm until such an address is needed.
        }
        manager_->leave();
    }

    void abort(int status) override { manager_->abort(status); }

private:
    void fetch_batch_of(Rank rank) {
        const std::lock_guard only_thread(fetching_);
        directory_.need_batch(rank, [&](Rank first) {
            if (!why_missing_.empty()) fail(Err::other, "the address of rank {} is unknown: {}", rank, why_missing_);
            return manager_->get(first, "addresses");
        });
    }

    std::unique_ptr<ProcessManager> manager_;
    JobDirectory directory_;
    bool published_ = false;
    std::mutex fetching_;  ///< A thread that agrees on the network needs addresses too.
    std::string why_missing_;
};

}  // namespace

std::unique_ptr<ProcessManager> connect_to_foreign_launcher() {
    std::unique_ptr<ProcessManager> manager = find_launcher();
    if (!manager) return nullptr;
    setenv(taken_variable, place_in_job().c_str(), 1);
    set_speaker(manager->rank);
    return manager;
}

void meet_other_ranks(ProcessManager& manager) {
    if (manager.rank == 0) manager.put("identity", raw_bytes(draw_random<Identity>()));
    manager.fence();
}

Job join_foreign_launcher(std::unique_ptr<ProcessManager> manager) {
    Job job{.rank = manager->rank, .size = manager->size, .app_number = manager->app_number};
    const auto identity = from_raw_bytes<Identity>(manager->get(0, "identity"));
    job.id = identity[0];
    job.secret = {identity[1], identity[2]};
    JobDirectory directory = share_node_memory(*manager, job);
    job.state = &job.memory.page->state(directory.local_rank_of(job.rank));
    if (job.memory.page->size < job.size) find_other_nodes(*manager, directory, job);
    job.launcher = std::make_unique<ForeignLauncher>(std::move(manager), std::move(directory));
    return job;
}

}  // namespace chorus
