// Between Fortran's handles, which are integers, and C's.
#pragma once

#include <mpi.h>

#include <cstddef>

namespace chorus::fortran {

// A type for each kind of handle, because some binary interfaces have one C type for all.
#define CHORUS_HANDLE_KIND(Kind, CType, null_handle)                                 \
    struct Kind {                                                                    \
        using C = CType;                                                             \
        static C null() { return null_handle; }                                      \
        static C to_c(MPI_Fint handle) { return PMPI_##Kind##_fromint(handle); }     \
        static MPI_Fint to_fortran(C handle) { return PMPI_##Kind##_toint(handle); } \
    }

CHORUS_HANDLE_KIND(Comm, MPI_Comm, MPI_COMM_NULL);
CHORUS_HANDLE_KIND(Errhandler, MPI_Errhandler, MPI_ERRHANDLER_NULL);
CHORUS_HANDLE_KIND(File, MPI_File, MPI_FILE_NULL);
CHORUS_HANDLE_KIND(Group, MPI_Group, MPI_GROUP_NULL);
CHORUS_HANDLE_KIND(Info, MPI_Info, MPI_INFO_NULL);
CHORUS_HANDLE_KIND(Message, MPI_Message, MPI_MESSAGE_NULL);
CHORUS_HANDLE_KIND(Op, MPI_Op, MPI_OP_NULL);
CHORUS_HANDLE_KIND(Request, MPI_Request, MPI_REQUEST_NULL);
CHORUS_HANDLE_KIND(Session, MPI_Session, MPI_SESSION_NULL);
CHORUS_HANDLE_KIND(Type, MPI_Datatype, MPI_DATATYPE_NULL);
CHORUS_HANDLE_KIND(Win, MPI_Win, MPI_WIN_NULL);

enum class Direction { in, out, inout };

/// C's view of one handle or an array of them, for the length of a call.
template <class Kind>
class Handles {
public:
    using C = typename Kind::C;

    [[gnu::noinline]] Handles(MPI_Fint* given, MPI_Count count, Direction direction)
        : given_(given), count_(count), direction_(direction), converted_(count > few ? new C[count] : few_) {
        for (MPI_Count i = 0; i < count; ++i)
            converted_[i] = direction == Direction::out ? Kind::null() : Kind::to_c(given[i]);
    }

    /// A handle that has not changed is not written, since another thread may be reading it.
    [[gnu::noinline]] ~Handles() {
        for (MPI_Count i = 0; i < count_ && direction_ != Direction::in; ++i) {
            const MPI_Fint result = Kind::to_fortran(converted_[i]);
            if (direction_ == Direction::out || result != given_[i]) given_[i] = result;
        }
        if (converted_ != few_) delete[] converted_;
    }

    Handles(const Handles&) = delete;
    Handles& operator=(const Handles&) = delete;

    C* data() { return converted_; }

private:
    static constexpr MPI_Count few = 64;

    MPI_Fint* given_;
    MPI_Count count_;
    Direction direction_;
    C* converted_;
    C few_[few];
};

}  // namespace chorus::fortran
