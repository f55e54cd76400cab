// Where Chorus is installed. Nothing is compiled in, so an installation can be moved.
#pragma once

#include <optional>
#include <string>

namespace chorus {

/// The folder with the bin/ or lib/ that this code was loaded from. Nothing without /proc.
std::optional<std::string> installation_folder();

}  // namespace chorus
