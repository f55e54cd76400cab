// Run-time parameters. One row of the table in parameter_table.cpp gives a parameter its CHORUS_ variable,
// its name for `mpiexec --set`, its entry in `chorus info` and its line in the manual.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace chorus {

struct Parameter {
    enum class Type : std::uint8_t { flag, integer, bytes, duration, choice, choices, text };

    std::string name;
    Type type;
    std::string_view default_value;
    std::string help;
    std::string_view options = {};  ///< For a choice or choices: the valid words, separated by commas.
    std::int64_t least = 0;
    std::int64_t most = std::numeric_limits<std::int64_t>::max();

    std::string_view category = {};  ///< For MPI_T.

    std::string value = {};   ///< As given; for a choice or choices, in lower case.
    std::int64_t number = 0;  ///< 0 or 1, the integer, bytes, or nanoseconds.
    std::string origin = {};  ///< "default", or the variable, flag or line of a file that set it.

    [[nodiscard]] std::string variable() const;

    /// Fails, naming the nearest valid value, if `wanted` is not one.
    void set(std::string_view wanted, std::string_view from);
};

/// The origin of what a tool has set, which the environment does not override.
inline constexpr std::string_view tool_origin = "MPI_T_cvar_write";

/// Each has a parameter that forces its algorithm.
inline constexpr std::string_view collective_names[] = {"barrier",
                                                        "bcast",
                                                        "gather",
                                                        "gatherv",
                                                        "scatter",
                                                        "scatterv",
                                                        "allgather",
                                                        "allgatherv",
                                                        "alltoall",
                                                        "alltoallv",
                                                        "alltoallw",
                                                        "reduce",
                                                        "allreduce",
                                                        "reduce_scatter",
                                                        "reduce_scatter_block",
                                                        "scan",
                                                        "exscan",
                                                        "neighbor_allgather",
                                                        "neighbor_allgatherv",
                                                        "neighbor_alltoall",
                                                        "neighbor_alltoallv",
                                                        "neighbor_alltoallw"};

std::vector<Parameter> make_parameter_table();
std::span<Parameter> parameters();

/// Takes the name in any case, with or without CHORUS_. Fails, naming the nearest parameter, if there is none.
Parameter& parameter(std::string_view name);

/// Reads the CHORUS_ variables, those of Open MPI that we honour, and the settings files. Fails on a bad value.
/// Returns a warning for each name that is no parameter's.
std::vector<std::string> read_parameters_from_environment();

/// Variables that begin so are the launcher's messages to its ranks, not parameters.
inline constexpr std::string_view launcher_variable_prefix = "CHORUS_JOB";

/// Lists, separated by commas, the parameters whose variables come from `mpiexec --set`.
inline constexpr const char* set_by_launcher_variable = "CHORUS_JOB_SET";

}  // namespace chorus
