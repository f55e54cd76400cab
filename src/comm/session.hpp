// Sessions: a library's own way into MPI, independent of MPI_Init.
#pragma once

#include "engine/request/send_buffer.hpp"
#include "object/info.hpp"

namespace chorus {

struct Session : ErrorScope {
    static constexpr Kind kind = Kind::session;
    Session() : ErrorScope(kind) {}

    Hints hints;
    SendBuffer send_buffer;
};

}  // namespace chorus
