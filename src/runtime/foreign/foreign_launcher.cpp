#include "runtime/foreign/foreign_launcher.hpp"

#include <sys/stat.h>

#include <cstdlib>

#include "base/error.hpp"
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

std::unique_ptr<ForeignLauncher> find_launcher() {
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

void agree_on_identity(ForeignLauncher& launcher, Job& job) {
    using Identity = std::array<std::uint64_t, 3>;
    Identity identity = draw_random<Identity>();
    if (launcher.rank == 0) launcher.put("identity", raw_bytes(identity));
    launcher.fence();
    identity = from_raw_bytes<Identity>(launcher.get(0, "identity"));
    job.id = identity[0];
    job.secret = {identity[1], identity[2]};
}

}  // namespace

std::vector<std::string> ForeignLauncher::gather(const std::string& key, std::string_view value) {
    put(key, value);
    fence();
    std::vector<std::string> values;
    values.reserve(size);
    for (Rank owner = 0; owner < size; ++owner) values.push_back(get(owner, key));
    return values;
}

std::optional<Job> join_foreign_launcher() {
    std::unique_ptr<ForeignLauncher> launcher = find_launcher();
    if (!launcher) return std::nullopt;
    setenv(taken_variable, place_in_job().c_str(), 1);
    set_speaker(launcher->rank);
    Job job{.rank = launcher->rank, .size = launcher->size, .app_number = launcher->app_number};
    agree_on_identity(*launcher, job);
    share_node_memory(*launcher, job);
    job.launcher = std::move(launcher);
    return job;
}

}  // namespace chorus
