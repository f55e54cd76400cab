// Atomic mode on stand-ins for file systems whose locks are refused, or keep nobody out.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>

#include "scratch.hpp"

using namespace test;

namespace {

enum class Locks { real, refused, local } locks = Locks::real;

}  // namespace

extern "C" int fcntl(int descriptor, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void* argument = va_arg(rest, void*);
    va_end(rest);
    if (locks == Locks::real || (command != F_OFD_GETLK && command != F_OFD_SETLK && command != F_OFD_SETLKW))
        return static_cast<int>(syscall(SYS_fcntl, descriptor, command, argument));
    if (locks == Locks::refused) return errno = ENOSYS, -1;
    if (command == F_OFD_GETLK) static_cast<struct flock*>(argument)->l_type = F_UNLCK;
    return 0;
}

CASE(atomic_mode_needs_no_locks_from_the_file_system) {
    constexpr int blocks = 100;
    constexpr int spacing = 10'000;  // Each block takes a system call.
    for (const Locks kind : {Locks::refused, Locks::local}) {
        locks = kind;
        ScratchFile scratch;
        MPI_File file = scratch.open();
        MPI_File_set_view(file, 0, MPI_CHAR, make_type(MPI_Type_create_resized, MPI_CHAR, 0, spacing), "native",
                          MPI_INFO_NULL);
        for (const int atomic : {1, 0, 1}) MPI_File_set_atomicity(file, atomic);
        for (int turn = 0; turn < 30; ++turn) {
            MPI_Offset bytes = 0;
            MPI_File_get_size(file, &bytes);
            CHECK(bytes == 0 || bytes == (blocks - 1) * spacing + 1);
            const std::string own(blocks, static_cast<char>(turn * size + rank));
            MPI_Request pending = MPI_REQUEST_NULL;
            if (turn % 3 == 2) MPI_File_iwrite_at_all(file, 0, own.data(), blocks, MPI_CHAR, &pending);
            MPI_File_write_at(file, 0, own.data(), blocks, MPI_CHAR, MPI_STATUS_IGNORE);
            std::string seen(blocks, '?');
            MPI_File_read_at(file, 0, seen.data(), blocks, MPI_CHAR, MPI_STATUS_IGNORE);
            CHECK(seen == std::string(blocks, seen[0]));
            MPI_Wait(&pending, MPI_STATUS_IGNORE);
        }
    }
    locks = Locks::real;
}
