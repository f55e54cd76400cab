// The variables of other launchers, and the parameters of Open MPI's, that stand for flags.
#pragma once

#include "launcher/options/parser.hpp"

namespace chorus::launcher {

/// Whether `--mca name` is one of them.
bool stands_for_flag(std::string_view name);

/// For after the whole command line: fills in what that has left open.
void apply_variables(Parser& parser);

}  // namespace chorus::launcher
