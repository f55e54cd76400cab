// An event loop by the manual's rule. A lost wake-up fails a check.
#pragma once

#include <poll.h>

#include "extensions/ring.hpp"

namespace test {

inline int armed_descriptor() {
    int descriptor = -1;
    MPIX_Get_event_fd(&descriptor);
    return descriptor;
}

inline bool turns_readable(int descriptor, int milliseconds = 60'000) {
    pollfd wanted{descriptor, POLLIN, 0};
    return poll(&wanted, 1, milliseconds) == 1;
}

inline void wait_by_polling(MPI_Request& request) {
    for (int descriptor = armed_descriptor(); !is_done(request); descriptor = armed_descriptor())
        CHECK(turns_readable(descriptor));
}

}  // namespace test
