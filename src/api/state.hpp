// What the entry points keep for the whole process.
#pragma once

#include <array>
#include <climits>
#include <map>
#include <optional>

#include "api/handles.hpp"
#include "object/info.hpp"

namespace chorus {

struct ApiState {
    /// The values of the predefined attributes, which the program gets pointers to.
    struct BuiltinAttributes {
        int largest_tag = INT_MAX;
        int host = MPI_PROC_NULL;
        int io = MPI_ANY_SOURCE;
        int clocks_agree = 0;
        int last_class = 0;
        int app_number = 0;
        int fault_tolerant = 0;
        int universe_size = 0;  ///< Zero until a program first asks for a communicator's attribute.
        std::array<int, 4> window_flavors{MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC,
                                          MPI_WIN_FLAVOR_SHARED};
        int window_model = MPI_WIN_UNIFIED;
    };

    struct FortranBooleans {
        std::string true_bytes;
        std::string false_bytes;
    };

    BuiltinAttributes attributes;
    const Hints no_hints = {};  ///< What MPI_INFO_NULL stands for.

    // What a Fortran binding has told the library.
    std::optional<Hints> fortran_hints;
    std::map<int, FortranBooleans> fortran_booleans;  ///< By the size of the LOGICAL.
};

}  // namespace chorus
