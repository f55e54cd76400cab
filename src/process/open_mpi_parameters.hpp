// The parameters of Open MPI (`--mca`, OMPI_MCA_ variables) that have a counterpart here.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace chorus {

inline constexpr std::string_view open_mpi_variable_prefix = "OMPI_MCA_";

struct Setting {
    std::string name;
    std::string value;
};

/// Our setting with the same effect, if there is one.
std::optional<Setting> translate_open_mpi_parameter(std::string_view name, std::string_view value);

}  // namespace chorus
