// Where the elements of an array section are.
#pragma once

#include <mpi.h>

#include <cstddef>

namespace chorus::fortran {

/// Runs of adjacent bytes, repeated along each dimension that has gaps.
struct SectionShape {
    struct Dimension {
        MPI_Count extent;
        MPI_Aint stride;
    };

    /// From what the compiler passes for an argument of assumed rank.
    static SectionShape of(void* descriptor);

    [[nodiscard]] bool contiguous() const { return rank == 0; }
    [[nodiscard]] MPI_Count bytes() const;

    /// Calls `visit` with the address of each run, in the order of the array's elements.
    void for_each_run(auto visit) const { walk(first, rank, visit); }

    /// A committed datatype for the first `count` items in the section, or MPI_DATATYPE_NULL if they would straddle
    /// its gaps. `extent` is that of `item`.
    [[nodiscard]] MPI_Datatype datatype_for(MPI_Count count, MPI_Datatype item, MPI_Aint extent) const;

    std::byte* first;
    MPI_Aint run;
    int rank;
    Dimension dimensions[15];

private:
    void walk(std::byte* address, int depth, auto& visit) const {
        if (depth == 0) return visit(address);
        const auto [extent, stride] = dimensions[depth - 1];
        for (MPI_Count i = 0; i < extent; ++i) walk(address + i * stride, depth - 1, visit);
    }
};

}  // namespace chorus::fortran
