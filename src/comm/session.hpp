// Sessions: a library's own way into MPI, independent of MPI_Init.
#pragma once

#include "engine/send_buffer.hpp"
#include "object/info.hpp"

namespace chorus {

/// The kinds of memory that buffers may be in, as sessions and what is made from them report it.
inline constexpr struct {
    const char* key = "mpi_memory_alloc_kinds";
    const char* value = "mpi,system";
} memory_kinds_hint;

struct Session : ErrorScope {
    static constexpr Kind kind = Kind::session;
    Session() : ErrorScope(kind) {}

    Hints hints;
    SendBuffer send_buffer;
};

}  // namespace chorus
