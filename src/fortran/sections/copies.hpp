// Copies of array sections, for calls whose datatype cannot step over the gaps.
#pragma once

#include <vector>

#include "fortran/arguments.hpp"
#include "fortran/sections/section_shape.hpp"

namespace chorus::fortran {

/// How long MPI uses the buffers of a call.
enum class Until { returned, completed, freed, synchronized };

/// A section's elements, next to each other.
class Copy {
public:
    Copy(const SectionShape& shape, Direction direction);
    void* data() { return bytes_.data(); }
    [[nodiscard]] bool written() const { return written_; }
    void fill();
    void write_back() const;

private:
    void write_back_on_device() const;

    SectionShape shape_;
    bool written_;
    bool on_device_ = true;  ///< Until the first run turns out not to be.
    std::vector<std::byte> bytes_;
    std::vector<std::byte>
        original_;  ///< The program, or another request, may change the elements that this call does not.
};

/// Leaves `copies` to a new request, which fills them and writes them back.
void give_to_request(MPI_Fint handle, std::vector<Copy> copies, bool active);

}  // namespace chorus::fortran
