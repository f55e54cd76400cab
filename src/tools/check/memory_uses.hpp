// What calls that fill, expose or free the program's memory tell `mpiexec --check`. Call these only if
// process.checking.
#pragma once

#include "datatype/buffer.hpp"

namespace chorus {
class Window;
}

namespace chorus::tools {

/// The call in progress is to fill `buffer`.
void check_receive_buffer(const Buffer& buffer);

// These come after the call has succeeded.

void note_allocation(const void* base, Count size);
void note_deallocation(const void* base);
void note_attachment(const Window& window, const void* base, Count size);
void note_detachment(const Window& window, const void* base);

}  // namespace chorus::tools
