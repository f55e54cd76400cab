// Making and freeing windows, which all their ranks do together.
#pragma once

#include "rma/window.hpp"

namespace chorus::rma {

struct Exposure {
    std::byte* base = nullptr;  ///< Only for MPI_Win_create.
    Count size = 0;
    Aint unit = 1;
    Count alignment = 1;  ///< Only for the flavours that allocate.
    bool on_device = false;
};

/// If any rank cannot get its memory or its progress thread, all fail.
Ref<Window> create_window(Comm& parent, WindowFlavor flavor, const Exposure& exposure, const Hints& hints);

/// Returns once every rank has its hints in force. If any cannot start the progress thread that they call for, all
/// fail.
void set_hints(Window& window, const Hints& hints);

/// Afterwards no other rank uses this one's part. No epoch may be open, except a fence's.
/// Says whether any rank `needs_it_again`. All then have to call this once more.
bool retire(Window& window, bool needs_it_again = false);

}  // namespace chorus::rma
