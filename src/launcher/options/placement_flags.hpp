// The flags that say where ranks run. Each takes its value from the parser, and fills in the Mapping and the Binding.
#pragma once

#include "launcher/options/parser.hpp"

namespace chorus::launcher {

// These have the values of both Open MPI and Hydra.
void map_by(Parser& parser);
void bind_to(Parser& parser);

void rank_by(Parser& parser);
void cpu_set(Parser& parser);
void rank_file(Parser& parser);
void host_file(Parser& parser);
void display(Parser& parser);

/// Cray's.
void cpu_bind(Parser& parser);

}  // namespace chorus::launcher
