// Another MPI's library joins a job only if it finds a way to its launcher, in PMI_FD, PMI_PORT or the variables of
// PMIx. None of those is set, so a program that does not run on Chorus is a job of one, as it is when run by hand.
#include "launcher/processes/rank_variables.hpp"

#include "base/text.hpp"
#include "runtime/job_directory.hpp"

namespace chorus::launcher {
namespace {

void set_each(Environment& environment, std::initializer_list<const char*> names, Count value) {
    for (const char* name : names) environment.set(name, std::to_string(value));
}

}  // namespace

void forget_outer_job(Environment& environment) {
    constexpr std::string_view prefixes =
        "PMI_ PMIX_RANK= PMIX_NAMESPACE= PMIX_ID= PMIX_SERVER_ PMIX_DSTORE_ PMIX_GDS_MODULE= "
        "OMPI_COMM_WORLD_ OMPI_UNIVERSE_SIZE= OMPI_APP_CTX_NUM_PROCS= OMPI_NUM_APP_CTX= OMPI_FIRST_RANKS= "
        "OMPI_MCA_ess OMPI_MCA_pmix= OMPI_MCA_orte_ess_ OMPI_MCA_orte_hnp_uri= OMPI_MCA_orte_local_daemon_uri= "
        "OMPI_MCA_orte_launch= OMPI_MCA_orte_jobfam_session_dir= OMPI_MCA_orte_top_session_dir= "
        "MV2_COMM_WORLD_ SLURM_STEP_NUM_TASKS=";
    for (const std::string_view prefix : split(prefixes, ' ')) environment.remove_all(prefix);
}

void set_job_sizes(Environment& environment, Count size, Count local_size) {
    set_each(environment, {size_variable, "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}, size);
    set_each(environment, {"CHORUS_JOB_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}, local_size);
}

void set_ranks(Environment& environment, Rank rank, int local_rank) {
    set_each(environment, {rank_variable, "OMPI_COMM_WORLD_RANK", "PMI_RANK"}, rank);
    set_each(environment,
             {"CHORUS_JOB_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK", "MPI_LOCALRANKID"},
             local_rank);
    // Slurm has numbered the task that runs mpiexec or its agent. Programs that see Slurm count on finding these.
    if (environment.get("SLURM_PROCID")) set_each(environment, {"SLURM_PROCID"}, rank);
    if (environment.get("SLURM_LOCALID")) set_each(environment, {"SLURM_LOCALID"}, local_rank);
}

}  // namespace chorus::launcher
