// Copies of the program's data that a binding has given MPI in its place, as Fortran does for some array sections.
#pragma once

#include <cstddef>

namespace chorus {

/// It belongs to a request, so it works whichever language starts and completes that.
class Staging {
public:
    virtual ~Staging() = default;

    /// Before each start of a persistent request.
    virtual void fill() = 0;

    /// Whenever the program learns that the request is complete, which may be more than once for each start.
    virtual void write_back() = 0;

    /// Whether there is anything to write back.
    [[nodiscard]] virtual bool receives() const = 0;
};

}  // namespace chorus

/// Gives `staging` to the request with this integer handle. The Fortran library calls it, across the libraries' border.
extern "C" [[gnu::visibility("default")]] void chorus_stage_request(int request, chorus::Staging* staging);

/// For the same library. If either side is in a GPU's memory, this copies the bytes; otherwise it returns false. A
/// failure of the driver ends the job, because the copy is not inside the call that it is for.
extern "C" [[gnu::visibility("default")]] bool chorus_copy_on_device(void* to, const void* from, std::size_t size);
