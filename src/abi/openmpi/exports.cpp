// The objects and callbacks that Open MPI's mpi.h makes programs refer to.
#include <abi_traits.hpp>

#include "abi/vendor/extensions.hpp"

namespace {

/// A program copies the objects that it names into itself, and the loader warns if it has left too little room.
template <class Handle>
constexpr int object_size = 512;
template <>
constexpr int object_size<MPI_Errhandler> = 1024;
template <>
constexpr int object_size<MPI_File> = 1536;
template <>
constexpr int object_size<MPI_Group> = 256;
template <>
constexpr int object_size<MPI_Info> = 256;
template <>
constexpr int object_size<MPI_Message> = 256;
template <>
constexpr int object_size<MPI_Op> = 2048;
template <>
constexpr int object_size<MPI_Request> = 256;

int copy_none(int* flag) {
    *flag = 0;
    return MPI_SUCCESS;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

#include <objects.inc>

// Handles that Chorus lacks. A program may name one without using it.
char ompi_mpi_2cplex[object_size<MPI_Datatype>];
char ompi_mpi_2dblcplex[object_size<MPI_Datatype>];
char ompi_mpi_c_short_float_complex[object_size<MPI_Datatype>];
char ompi_mpi_cxx_sfltcplex[object_size<MPI_Datatype>];
char ompi_mpi_ldblcplex[object_size<MPI_Datatype>];
char ompi_mpi_errors_throw_exceptions[object_size<MPI_Errhandler>];

// Fortran's common blocks. Only their addresses matter.
MPI_Fint mpi_fortran_status_ignore_[2];
MPI_Fint mpi_fortran_statuses_ignore_[2];
MPI_Fint* MPI_F_STATUS_IGNORE = mpi_fortran_status_ignore_;
MPI_Fint* MPI_F_STATUSES_IGNORE = mpi_fortran_statuses_ignore_;
MPI_Fint* MPI_F08_STATUS_IGNORE = mpi_fortran_status_ignore_;
MPI_Fint* MPI_F08_STATUSES_IGNORE = mpi_fortran_statuses_ignore_;

// clang-format off
int OMPI_C_MPI_COMM_DUP_FN(MPI_Comm, int, void*, void* in, void* out, int* flag) { return chorus::api::copy_attribute(in, out, flag); }
int OMPI_C_MPI_TYPE_DUP_FN(MPI_Datatype, int, void*, void* in, void* out, int* flag) { return chorus::api::copy_attribute(in, out, flag); }
int OMPI_C_MPI_WIN_DUP_FN(MPI_Win, int, void*, void* in, void* out, int* flag) { return chorus::api::copy_attribute(in, out, flag); }
int OMPI_C_MPI_DUP_FN(MPI_Comm, int, void*, void* in, void* out, int* flag) { return chorus::api::copy_attribute(in, out, flag); }
int OMPI_C_MPI_COMM_NULL_COPY_FN(MPI_Comm, int, void*, void*, void*, int* flag) { return copy_none(flag); }
int OMPI_C_MPI_TYPE_NULL_COPY_FN(MPI_Datatype, int, void*, void*, void*, int* flag) { return copy_none(flag); }
int OMPI_C_MPI_WIN_NULL_COPY_FN(MPI_Win, int, void*, void*, void*, int* flag) { return copy_none(flag); }
int OMPI_C_MPI_NULL_COPY_FN(MPI_Comm, int, void*, void*, void*, int* flag) { return copy_none(flag); }
int OMPI_C_MPI_COMM_NULL_DELETE_FN(MPI_Comm, int, void*, void*) { return MPI_SUCCESS; }
int OMPI_C_MPI_TYPE_NULL_DELETE_FN(MPI_Datatype, int, void*, void*) { return MPI_SUCCESS; }
int OMPI_C_MPI_WIN_NULL_DELETE_FN(MPI_Win, int, void*, void*) { return MPI_SUCCESS; }
int OMPI_C_MPI_NULL_DELETE_FN(MPI_Comm, int, void*, void*) { return MPI_SUCCESS; }
// clang-format on

// Open MPI 4's header makes every C++ program refer to these parts of the C++ bindings, which MPI 3.0 removed.
void ompi_mpi_cxx_op_intercept() { chorus::api::refuse_extension("MPI::Op"); }
void ompi_op_set_cxx_callback() { chorus::api::refuse_extension("MPI::Op::Init"); }
}

namespace MPI {

struct Comm {
    Comm();
};
struct Datatype {
    void Free();
};
struct Win {
    void Free();
};

Comm::Comm() { chorus::api::refuse_extension("MPI::Comm"); }
void Datatype::Free() { chorus::api::refuse_extension("MPI::Datatype::Free"); }
void Win::Free() { chorus::api::refuse_extension("MPI::Win::Free"); }

}  // namespace MPI
#pragma GCC visibility pop

const char* chorus::api::Abi::name_if_lacking(HandleBits bits) {
    const std::pair<const char*, const char*> lacking[] = {
        {ompi_mpi_2cplex, "MPI_2COMPLEX"},
        {ompi_mpi_2dblcplex, "MPI_2DOUBLE_COMPLEX"},
        {ompi_mpi_c_short_float_complex, "MPIX_C_SHORT_FLOAT_COMPLEX"},
        {ompi_mpi_cxx_sfltcplex, "MPIX_CXX_SHORT_FLOAT_COMPLEX"},
        {ompi_mpi_ldblcplex, "MPI_LONG_DOUBLE_COMPLEX"},
        {ompi_mpi_errors_throw_exceptions, "MPI::ERRORS_THROW_EXCEPTIONS"},
    };
    for (const auto& [object, name] : lacking) {
        if (bits == reinterpret_cast<HandleBits>(object)) return name;
    }
    return nullptr;
}
