// Versions, memory, timers, the binary interface, and handles as integers.
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstring>

#include "inspect.hpp"

using namespace test;

CASE(versions_and_names) {
    int version = 0;
    int subversion = -1;
    MPI_Get_version(&version, &subversion);
    CHECK(version == 5 && subversion == 0);

    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    char host[MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    MPI_Get_library_version(text, &length);
    CHECK(std::string(text).starts_with("Chorus ") && text[length] == '\0');
    MPI_Get_processor_name(text, &length);
    gethostname(host, sizeof host);
    CHECK_EQ(std::string(text, length), host);
    CHECK_EQ(MPI_Pcontrol(1, "ignored"), MPI_SUCCESS);
}

CASE(time_passes_in_seconds) {
    const auto began = std::chrono::steady_clock::now();
    const double before = MPI_Wtime();
    usleep(2000);
    const double elapsed = MPI_Wtime() - before;
    const std::chrono::duration<double> around = std::chrono::steady_clock::now() - began;
    CHECK(elapsed >= 0.002 && elapsed <= around.count() + 1e-6);
    CHECK(MPI_Wtick() > 0 && MPI_Wtick() <= 0.01);
}

CASE(allocated_memory_is_aligned_as_asked) {
    for (const MPI_Aint bytes : {0, 1, 1 << 20}) {
        void* memory = nullptr;
        MPI_Alloc_mem(bytes, Info("mpi_minimum_memory_alignment", "8192").handle, &memory);
        CHECK(memory != nullptr && reinterpret_cast<std::uintptr_t>(memory) % 8192 == 0);
        std::memset(memory, 1, bytes);
        MPI_Free_mem(memory);
    }
}

CASE(binary_interface) {
    int version = 0;
    int subversion = -1;
    Info info;
    MPI_Abi_get_version(&version, &subversion);
    MPI_Abi_get_info(&info.handle);
    CHECK(version == MPI_ABI_VERSION && subversion == MPI_ABI_SUBVERSION);
    CHECK_EQ(value_in(info.handle, "mpi_aint_size"), show(sizeof(MPI_Aint)));
}

CASE(fortran_properties_are_set_once) {
    const ErrorsReturn errors_return(MPI_COMM_SELF);
    const Info given("mpi_integer_size", "4");
    Info info;
    MPI_Abi_get_fortran_info(&info.handle);
    CHECK(info.handle == MPI_INFO_NULL);
    CHECK_ERROR(MPI_Abi_set_fortran_info(Info("mpi_real_size", "8").handle), MPI_ERR_ABI, "mpi_real_size 8");
    CHECK_EQ(MPI_Abi_set_fortran_info(given.handle), MPI_SUCCESS);
    CHECK_ERROR(MPI_Abi_set_fortran_info(given.handle), MPI_ERR_ABI, "set already");
    MPI_Abi_get_fortran_info(&info.handle);
    CHECK_EQ(value_in(info.handle, "mpi_integer_size"), "4");

    int values[] = {-1, 0};
    int got[] = {7, 7};
    int is_set = 1;
    MPI_Abi_get_fortran_booleans(4, &got[0], &got[1], &is_set);
    CHECK_EQ(is_set, 0);
    MPI_Abi_set_fortran_booleans(4, &values[0], &values[1]);
    CHECK_ERROR(MPI_Abi_set_fortran_booleans(4, &got[0], &got[1]), MPI_ERR_ABI, "set already");
    MPI_Abi_get_fortran_booleans(4, &got[0], &got[1], &is_set);
    CHECK(is_set == 1 && got[0] == -1 && got[1] == 0);
}

CASE(handles_as_integers) {
    const auto check = [](auto to_int, auto from_int, auto... handles) {
        CHECK(((from_int(to_int(handles)) == handles) && ...));
    };
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Type_dup(MPI_INT, &type);
    check(MPI_Comm_toint, MPI_Comm_fromint, MPI_COMM_NULL, MPI_COMM_WORLD, comm);
    check(MPI_Type_toint, MPI_Type_fromint, MPI_DATATYPE_NULL, MPI_INT, type);
    check(MPI_Group_toint, MPI_Group_fromint, MPI_GROUP_NULL, MPI_GROUP_EMPTY, Group(comm).handle);
    check(MPI_Info_toint, MPI_Info_fromint, MPI_INFO_NULL, MPI_INFO_ENV, Info("key", "value").handle);
    check(MPI_Errhandler_toint, MPI_Errhandler_fromint, MPI_ERRHANDLER_NULL, MPI_ERRORS_ABORT);
    check(MPI_Op_toint, MPI_Op_fromint, MPI_OP_NULL, MPI_SUM);
    check(MPI_Message_toint, MPI_Message_fromint, MPI_MESSAGE_NULL, MPI_MESSAGE_NO_PROC);
    // The standard fixes the integers of predefined handles.
    CHECK(MPI_Comm_toint(MPI_COMM_WORLD) == 0x101 && MPI_Type_toint(MPI_INT) == 0x209);
    MPI_Comm_free(&comm);
    MPI_Type_free(&type);
}
