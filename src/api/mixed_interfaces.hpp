// Notices a program whose parts were built for different binary interfaces, as when one built with our mpicc links to
// a distribution's FFTW. One MPI library answers all of its calls, and cannot read the other parts' handles.
#pragma once

#include <cstdint>
#include <string>

#include "object/object.hpp"

namespace chorus::api {

/// Goes by the MPI libraries that the program and its libraries ask for. Some never call theirs, so it only warns.
void warn_of_mixed_interfaces();

/// What to add to the refusal of a handle that is predefined in another interface; otherwise nothing.
std::string advice_on_foreign_handle(Kind kind, std::uintptr_t value);

}  // namespace chorus::api
