// The datatype and error handler calls that MPI 3.0 removed, which many Fortran programs still make. Their addresses
// and displacements are default INTEGERs.
#include <vector>

#include "fortran/callbacks.hpp"
#include "fortran/errors.hpp"

using namespace chorus::fortran;

namespace {

std::vector<MPI_Aint> widened(const MPI_Fint* values, int count) { return {values, values + std::max(count, 0)}; }

struct Bounds {
    Bounds(MPI_Fint datatype, MPI_Fint* ierror) {
        *ierror = PMPI_Type_get_extent(Type::to_c(datatype), &lower, &extent);
    }
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
};

Handles<Type> new_type(MPI_Fint* handle) { return {handle, 1, Direction::out}; }

void narrow(MPI_Aint whole, MPI_Fint* result, MPI_Fint* ierror, const char* complaint) {
    *result = static_cast<MPI_Fint>(whole);
    if (*result != whole) *ierror = raise_error(error_code(MPI_ERR_VALUE_TOO_LARGE, complaint));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// The low half of the address is enough for the difference between two that are near each other.
void pmpi_address_(void* location, MPI_Fint* address, MPI_Fint* ierror) {
    MPI_Aint whole = 0;
    *ierror = PMPI_Get_address(buffer_at(location), &whole);
    *address = static_cast<MPI_Fint>(whole);
}
CHORUS_ALIAS(mpi_address_, pmpi_address_);

void pmpi_type_extent_(const MPI_Fint* datatype, MPI_Fint* extent, MPI_Fint* ierror) {
    narrow(Bounds(*datatype, ierror).extent, extent, ierror,
           "MPI_Type_extent: the extent does not fit an INTEGER; call MPI_Type_get_extent");
}
CHORUS_ALIAS(mpi_type_extent_, pmpi_type_extent_);

void pmpi_type_lb_(const MPI_Fint* datatype, MPI_Fint* displacement, MPI_Fint* ierror) {
    narrow(Bounds(*datatype, ierror).lower, displacement, ierror,
           "MPI_Type_lb: the bound does not fit an INTEGER; call MPI_Type_get_extent");
}
CHORUS_ALIAS(mpi_type_lb_, pmpi_type_lb_);

void pmpi_type_ub_(const MPI_Fint* datatype, MPI_Fint* displacement, MPI_Fint* ierror) {
    const Bounds bounds(*datatype, ierror);
    narrow(bounds.lower + bounds.extent, displacement, ierror,
           "MPI_Type_ub: the bound does not fit an INTEGER; call MPI_Type_get_extent");
}
CHORUS_ALIAS(mpi_type_ub_, pmpi_type_ub_);

void pmpi_type_hvector_(const int* count, const int* blocklength, const MPI_Fint* stride, const MPI_Fint* oldtype,
                        MPI_Fint* newtype, MPI_Fint* ierror) {
    *ierror = PMPI_Type_create_hvector(*count, *blocklength, *stride, Type::to_c(*oldtype), new_type(newtype).data());
}
CHORUS_ALIAS(mpi_type_hvector_, pmpi_type_hvector_);

void pmpi_type_hindexed_(const int* count, const int* blocklengths, const MPI_Fint* displacements,
                         const MPI_Fint* oldtype, MPI_Fint* newtype, MPI_Fint* ierror) {
    *ierror = PMPI_Type_create_hindexed(*count, blocklengths, widened(displacements, *count).data(),
                                        Type::to_c(*oldtype), new_type(newtype).data());
}
CHORUS_ALIAS(mpi_type_hindexed_, pmpi_type_hindexed_);

void pmpi_type_struct_(const int* count, const int* blocklengths, const MPI_Fint* displacements, MPI_Fint* types,
                       MPI_Fint* newtype, MPI_Fint* ierror) {
    *ierror = PMPI_Type_create_struct(*count, blocklengths, widened(displacements, *count).data(),
                                      Handles<Type>(types, *count, Direction::in).data(), new_type(newtype).data());
}
CHORUS_ALIAS(mpi_type_struct_, pmpi_type_struct_);

void pmpi_errhandler_create_(Procedure function, MPI_Fint* errhandler, MPI_Fint* ierror) {
    *ierror = create_errhandler<Comm>(PMPI_Comm_create_errhandler, function,
                                      Handles<Errhandler>(errhandler, 1, Direction::out).data());
}
CHORUS_ALIAS(mpi_errhandler_create_, pmpi_errhandler_create_);

void pmpi_errhandler_get_(const MPI_Fint* comm, MPI_Fint* errhandler, MPI_Fint* ierror) {
    *ierror = PMPI_Comm_get_errhandler(Comm::to_c(*comm), Handles<Errhandler>(errhandler, 1, Direction::out).data());
}
CHORUS_ALIAS(mpi_errhandler_get_, pmpi_errhandler_get_);

void pmpi_errhandler_set_(const MPI_Fint* comm, const MPI_Fint* errhandler, MPI_Fint* ierror) {
    *ierror = PMPI_Comm_set_errhandler(Comm::to_c(*comm), Errhandler::to_c(*errhandler));
}
CHORUS_ALIAS(mpi_errhandler_set_, pmpi_errhandler_set_);
}
#pragma GCC visibility pop
