#include "process/open_mpi_parameters.hpp"

#include "base/text.hpp"

namespace chorus {
namespace {

struct Renaming {
    std::string_view theirs;
    std::string_view ours;
};

constexpr Renaming renamings[] = {
    {"btl_tcp_if_include", "tcp_interfaces"},
    {"coll_basic_crossover", "coll_crossover"},
    {"coll_basic_priority", "coll_general_priority"},
    {"mpi_ft_enable", "fault_tolerance"},
    {"mpi_preconnect_all", "preconnect"},
    {"mpi_preconnect_mpi", "preconnect"},
};

/// A value of coll_tuned_<operation>_algorithm, which Open MPI takes by number or by name.
struct TunedAlgorithm {
    std::string_view operation;
    std::string_view number;
    std::string_view theirs;
    std::string_view ours;
};

constexpr TunedAlgorithm tuned_algorithms[] = {
    {"allgather", "2", "bruck", "bruck"},
    {"allgather", "4", "ring", "ring"},
    {"allgatherv", "2", "bruck", "bruck"},
    {"allgatherv", "3", "ring", "ring"},
    {"allreduce", "2", "nonoverlapping", "reduce_bcast"},
    {"allreduce", "3", "recursive_doubling", "recursive_doubling"},
    {"allreduce", "4", "ring", "ring"},
    {"allreduce", "6", "rabenseifner", "reduce_scatter_allgather"},
    {"alltoall", "1", "linear", "linear"},
    {"alltoall", "2", "pairwise", "pairwise"},
    {"alltoall", "3", "modified_bruck", "bruck"},
    {"alltoall", "4", "linear_sync", "windowed"},
    {"alltoallv", "1", "basic_linear", "linear"},
    {"alltoallv", "2", "pairwise", "pairwise"},
    {"barrier", "1", "linear", "linear"},
    {"barrier", "4", "bruck", "dissemination"},
    {"bcast", "1", "basic_linear", "linear"},
    {"bcast", "3", "pipeline", "pipeline"},
    {"bcast", "6", "binomial", "binomial"},
    {"bcast", "9", "scatter_allgather_ring", "scatter_allgather"},
    {"exscan", "1", "linear", "pipeline"},
    {"exscan", "2", "recursive_doubling", "recursive_doubling"},
    {"gather", "1", "basic_linear", "linear"},
    {"gather", "2", "binomial", "binomial"},
    {"reduce", "1", "linear", "linear"},
    {"reduce", "3", "pipeline", "pipeline"},
    {"reduce", "5", "binomial", "binomial"},
    {"reduce", "7", "rabenseifner", "reduce_scatter_gather"},
    {"reduce_scatter", "1", "non-overlapping", "reduce_scatterv"},
    {"reduce_scatter_block", "1", "basic_linear", "reduce_scatterv"},
    {"scan", "1", "linear", "pipeline"},
    {"scan", "2", "recursive_doubling", "recursive_doubling"},
    {"scatter", "1", "basic_linear", "linear"},
    {"scatter", "2", "binomial", "binomial"},
};

}  // namespace

std::optional<Setting> translate_open_mpi_parameter(std::string_view name, std::string_view value) {
    for (const Renaming& renaming : renamings) {
        if (name == renaming.theirs) return Setting{std::string(renaming.ours), std::string(value)};
    }
    if (name == "btl_tcp_if_exclude") return Setting{"tcp_interfaces", "^" + join(split(value, ','), ",^")};
    std::optional<Setting> setting;
    for (const TunedAlgorithm& algorithm : tuned_algorithms) {
        if (name != text("coll_tuned_{}_algorithm", algorithm.operation)) continue;
        // A value that we have no algorithm for is passed on, to get the usual warning that lists ours.
        const bool automatic = value == "0" || value == "ignore";
        if (!setting) setting = {text("coll_{}", algorithm.operation), std::string(automatic ? "auto" : value)};
        if (value == algorithm.number || value == algorithm.theirs) setting->value = algorithm.ours;
    }
    return setting;
}

}  // namespace chorus
