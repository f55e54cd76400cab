// What the generated procedures convert arguments with. A temporary gives C its `data`, and writes the result back to
// Fortran as it ends. A LOGICAL needs nothing: C takes any value but 0 as true, and every compiler takes 1 as true.
#pragma once

#include <interface.hpp>
#include <string>

#include "fortran/handles.hpp"

namespace chorus::fortran {

using Procedure = void (*)();
using Range = int[3];

/// In mpi_f08, ierror is optional.
inline void report(MPI_Fint* ierror, int error) {
    if (ierror != nullptr) *ierror = error;
}

// Fortran's sentinels are variables in common blocks, and are known by their addresses.

inline void* buffer_at(void* address) {
    if (address == sentinel::bottom) return MPI_BOTTOM;
    if (address == sentinel::in_place) return MPI_IN_PLACE;
    return address == sentinel::buffer_automatic ? MPI_BUFFER_AUTOMATIC : address;
}

/// Every binary interface lays out Fortran's status as it does C's.
inline MPI_Status* status_at(MPI_Fint* address) {
    static_assert(sizeof(MPI_Status) == sizeof(Status));
    const bool ignored = address == sentinel::status_ignore || address == sentinel::statuses_ignore;
    return ignored ? MPI_STATUS_IGNORE : reinterpret_cast<MPI_Status*>(address);
}

inline int* weights_at(int* address) {
    return address == sentinel::unweighted      ? MPI_UNWEIGHTED
           : address == sentinel::weights_empty ? MPI_WEIGHTS_EMPTY
                                                : address;
}

inline int* codes_at(int* address) { return address == sentinel::errcodes_ignore ? MPI_ERRCODES_IGNORE : address; }

/// A string, padded with blanks; or the first in an array of them.
struct Text {
    const char* characters;
    std::size_t length;

    [[nodiscard]] Text operator[](std::size_t index) const { return {characters + index * length, length}; }
    /// Without blanks at the end.
    [[nodiscard]] std::string trimmed() const;
    /// Without blanks at either end.
    [[nodiscard]] std::string stripped() const;
};

/// Leaves the program's string alone if C writes none.
class TextOut {
public:
    TextOut(char* destination, std::size_t length);
    ~TextOut();
    char* data() { return written_.data(); }

private:
    char* destination_;
    std::size_t length_;
    std::string written_;
};

/// The room in a string, and then the room needed. C counts a terminator in both.
class TextLength {
public:
    explicit TextLength(int* length) : length_(length), in_c_(*length > 0 ? *length + 1 : *length) {}
    ~TextLength() { *length_ = in_c_ > 0 ? in_c_ - 1 : in_c_; }
    int* data() { return &in_c_; }

private:
    int* length_;
    int in_c_;
};

/// Places in an array of requests, which Fortran counts from 1.
class Indices {
public:
    explicit Indices(int* index) : indices_(index) { *index = MPI_UNDEFINED; }
    Indices(int* indices, int* count) : indices_(indices), count_(count) { *count = 0; }
    ~Indices();
    int* data() { return indices_; }

private:
    int* indices_;
    int* count_ = nullptr;
};

/// The address of a buffer that has been detached. Only mpi_f08 has a type for it, so elsewhere nothing is written.
class Detached {
public:
    Detached(void* destination, bool written)
        : destination_(written ? static_cast<const void**>(destination) : nullptr) {}
    ~Detached() {
        if (destination_ != nullptr)
            *destination_ = in_c_ == MPI_BUFFER_AUTOMATIC ? sentinel::f08_buffer_automatic : in_c_;
    }
    void* data() { return &in_c_; }

private:
    const void** destination_;
    void* in_c_ = nullptr;
};

/// How many datatypes an MPI_Alltoallw reads for `buffer`, and how many an MPI_Neighbor_alltoallw does.
int partners(MPI_Fint comm, void* buffer, bool sending);
int neighbors(MPI_Fint comm, void* buffer, bool sending);

}  // namespace chorus::fortran

// A second name for a procedure in the same file. It is weak, so that a profiler may define it.
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared.
#define CHORUS_ALIAS(name, original) [[gnu::weak, gnu::alias(#original)]] decltype(original) name
