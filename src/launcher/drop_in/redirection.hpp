// Making a program that was built with another MPI load Chorus's libraries instead.
#pragma once

#include "launcher/processes/child.hpp"

namespace chorus::launcher {

/// The assignments to add to `environment` for the program in `file`. With no file, they suit any program.
Words redirection_for(const std::string& file, const Environment& environment);

}  // namespace chorus::launcher
