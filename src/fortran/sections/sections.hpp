// The buffers of mpi_f08, which may be array sections. A call treats one as if its elements were next to each other.
// Where a datatype can step over the gaps, nothing is copied. Otherwise the call works on a copy.
#pragma once

#include <vector>

#include "fortran/sections/copies.hpp"

namespace chorus::fortran {

inline void* first_element(void* descriptor) { return SectionShape::of(descriptor).first; }

/// Lives for one call, and gives it an address for each descriptor.
class Sections {
public:
    Sections(const char* function, Until until, const MPI_Fint* request = nullptr)
        : function_(function), until_(until), request_(request) {}
    ~Sections();

    Sections(const Sections&) = delete;
    Sections& operator=(const Sections&) = delete;

    /// For memory that MPI keeps.
    void* contiguous(void* descriptor, const char* name);

    void* copied(void* descriptor, const char* name, Direction direction);

    /// For a buffer that has a count and a datatype to itself. It may point those at others.
    template <class Count>
    void* typed(void* descriptor, const char* name, Direction direction, Count*& count, MPI_Fint*& datatype) {
        static Count one = 1;
        const MPI_Fint* given = datatype;
        void* address = typed(descriptor, name, direction, MPI_Count{*count}, datatype);
        if (datatype != given) count = &one;
        return address;
    }

    /// Why the call must not be made, or MPI_SUCCESS.
    [[nodiscard]] int error() const { return error_; }

private:
    void* typed(void* descriptor, const char* name, Direction direction, MPI_Count count, MPI_Fint*& datatype);
    void* copy(const SectionShape& shape, const char* name, Direction direction);
    void* refuse(int error_class, const char* name, const char* reason);

    const char* function_;
    Until until_;
    const MPI_Fint* request_;
    int error_ = MPI_SUCCESS;
    int type_count_ = 0;
    MPI_Fint types_[2] = {};
    std::vector<Copy> copies_;
};

}  // namespace chorus::fortran
