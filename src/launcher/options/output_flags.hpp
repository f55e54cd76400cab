// Open MPI's flags for the ranks' output, as patterns like Hydra's.
#pragma once

#include "launcher/options/parser.hpp"

namespace chorus::launcher {

/// --output
void output_directives(Parser& parser);

/// --output-filename
void output_folder(Parser& parser);

}  // namespace chorus::launcher
