// Intel MPI's variables for pinning. They hold only if nothing else has said how to bind, and a form that has no
// counterpart gets a remark, since sites set these for all their users.
#pragma once

#include "launcher/options/parser.hpp"

namespace chorus::launcher {

/// I_MPI_PIN_DOMAIN, in the order of I_MPI_PIN_ORDER.
void pin_to_domains(Parser& parser, std::string_view value);

/// I_MPI_PIN_PROCESSOR_LIST
void pin_to_processors(Parser& parser, std::string_view value);

}  // namespace chorus::launcher
