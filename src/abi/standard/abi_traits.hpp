// The MPI 5.0 standard ABI. src/api/ is compiled once for each binary interface, with its traits and its mpi.h.
// The core uses this interface's numbers, so here every conversion is a cast or nothing.
#pragma once

#include <mpi.h>

#include "engine/operation.hpp"
#include "object/object.hpp"

namespace chorus::api {

struct Abi {
    static constexpr std::string_view name = "standard";
    static constexpr int version = MPI_ABI_VERSION;
    static constexpr int subversion = MPI_ABI_SUBVERSION;

    /// The kind is given because some interfaces have one C type for all handles.
    template <Kind kind, class Handle>
    static Number number_of(Handle handle) {
        const auto value = reinterpret_cast<std::uintptr_t>(handle);
        return __builtin_expect(value == static_cast<Number>(value), 1) ? static_cast<Number>(value) : 0;
    }

    template <Kind kind, class Handle>
    static Handle handle_for(Number number) {
        return reinterpret_cast<Handle>(std::uintptr_t{number});
    }

    /// A handle as Fortran has it.
    template <Kind kind, class Handle>
    static int to_int(Handle handle) {
        return static_cast<int>(number_of<kind>(handle));
    }

    template <Kind kind, class Handle>
    static Handle from_int(int value) {
        return handle_for<kind, Handle>(static_cast<Number>(value));
    }

    /// The name of a predefined handle that Chorus has no object for, or null.
    static const char* name_if_lacking(std::uintptr_t /*handle*/) { return nullptr; }

    /// Between this interface's values for a family of constants and the core's. Other values pass unchanged.
    template <class Family>
    static constexpr int to_core(int value) {
        return value;
    }

    template <class Family>
    static constexpr int from_core(int value) {
        return value;
    }

    /// The code whose message MPI_Error_string gives for `code`.
    static ErrorCode code_with_message(ErrorCode code) { return code; }

    /// The parts of a status that the standard leaves to the implementation.
    static Count bytes_in(const MPI_Status& status) { return load<Count>(status.MPI_internal); }
    static bool cancelled_in(const MPI_Status& status) { return status.MPI_internal[2] != 0; }
    static void set_bytes(MPI_Status& status, Count bytes) { store(status.MPI_internal, bytes); }
    static void set_cancelled(MPI_Status& status, bool cancelled) { status.MPI_internal[2] = cancelled ? 1 : 0; }
};

}  // namespace chorus::api
