// Copies of the program's data that a binding has given MPI in its place, as Fortran does for some array sections.
#pragma once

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
