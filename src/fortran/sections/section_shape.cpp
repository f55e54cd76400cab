#include "fortran/sections/section_shape.hpp"

#include <ISO_Fortran_binding.h>

#include <cstdio>
#include <cstring>
#include <vector>

using chorus::fortran::SectionShape;

// Each compiler has a descriptor of its own. describe.f90 takes that, and calls back with the standard one.
extern "C" void chorus_describe_(void* descriptor, SectionShape* shape);

extern "C" void chorus_read_descriptor(const CFI_cdesc_t* array, SectionShape* shape) {
    shape->first = static_cast<std::byte*>(array->base_addr);
    shape->run = static_cast<MPI_Aint>(array->elem_len);
    shape->rank = 0;
    for (const CFI_dim_t* dimension = array->dim; dimension != array->dim + array->rank; ++dimension) {
        if (dimension->extent <= 0 || shape->run == 0) {  // It is empty, or of assumed size.
            shape->rank = 0;
            return;
        }
        if (shape->rank == 0 && dimension->sm == shape->run) {
            shape->run *= dimension->extent;
        } else if (dimension->extent > 1) {
            shape->dimensions[shape->rank++] = {dimension->extent, dimension->sm};
        }
    }
}

namespace chorus::fortran {

#ifdef CHORUS_GFORTRAN
/// A program that Intel's compiler built for MPICH's interface calls the same symbols, with a descriptor that would be
/// misread. It has flags where gfortran has a version and then a type, and gfortran never sets the one without the
/// other.
static void require_own_descriptor(const void* descriptor) {
    struct {
        std::size_t before[3];
        int version;
        char rank;
        char type;
    } head{};
    std::memcpy(&head, descriptor, sizeof head);
    if (head.version == 0 || head.type != 0) return;
    std::fputs(
        "chorus: this program uses mpi_f08 but was not compiled by gfortran, so its buffers cannot be read; "
        "rebuild it with Chorus's mpifort\n",
        stderr);
    PMPI_Abort(MPI_COMM_WORLD, 1);
}
#endif

SectionShape SectionShape::of(void* descriptor) {
#ifdef CHORUS_GFORTRAN
    require_own_descriptor(descriptor);
#endif
    SectionShape shape;
    chorus_describe_(descriptor, &shape);
    return shape;
}

MPI_Count SectionShape::bytes() const {
    MPI_Count total = run;
    for (int i = 0; i < rank; ++i) total *= dimensions[i].extent;
    return total;
}

MPI_Datatype SectionShape::datatype_for(MPI_Count count, MPI_Datatype item, MPI_Aint extent) const {
    MPI_Aint lower = 0;
    MPI_Aint reach = 0;
    PMPI_Type_get_true_extent(item, &lower, &reach);
    if (extent <= 0 || run % extent != 0 || lower < 0 || lower + reach > extent) return MPI_DATATYPE_NULL;

    // Written with the extents as its bases, the count says how many items, runs, planes and so on to take. The
    // smaller pieces come after the larger, so each piece made so far moves along by the next.
    MPI_Datatype whole = item;  // One step along the dimension at hand.
    std::vector<MPI_Datatype> made;
    std::vector<MPI_Datatype> pieces;
    std::vector<MPI_Aint> offsets;
    for (int i = 0; i <= rank; ++i) {
        const auto [steps, stride] = i == 0 ? Dimension{run / extent, extent} : dimensions[i - 1];
        const MPI_Count taken = i < rank ? count % steps : count;
        count /= steps;
        for (MPI_Aint& offset : offsets) offset += taken * stride;
        if (taken > 0) {
            PMPI_Type_create_hvector_c(taken, 1, stride, whole, &made.emplace_back());
            pieces.insert(pieces.begin(), made.back());
            offsets.insert(offsets.begin(), 0);
        }
        if (count == 0) break;
        PMPI_Type_create_hvector_c(steps, 1, stride, whole, &made.emplace_back());
        whole = made.back();
    }

    MPI_Datatype result = MPI_DATATYPE_NULL;
    const std::vector<int> once(pieces.size(), 1);
    PMPI_Type_create_struct(static_cast<int>(pieces.size()), once.data(), offsets.data(), pieces.data(), &result);
    PMPI_Type_commit(&result);
    for (MPI_Datatype& type : made) PMPI_Type_free(&type);
    return result;
}

}  // namespace chorus::fortran
