// Reading and writing: every one of MPI's forms runs the same task.
#pragma once

#include "io/file.hpp"

namespace chorus {

/// Where an access starts. `ordered` is the shared pointer, taken by all ranks in the order of their ranks.
enum class Positioning : std::uint8_t { explicit_offset, individual, shared, ordered };

struct AccessForm {
    Direction direction;
    Positioning positioning;
    bool collective;
};

/// Moves the pointer that `form` uses, or else takes `offset`, and starts the access.
Ref<Request> start_access(File& file, AccessForm form, Count offset, const Array& memory);

/// The same, and waits for it.
Status access_now(File& file, AccessForm form, Count offset, const Array& memory);

}  // namespace chorus
