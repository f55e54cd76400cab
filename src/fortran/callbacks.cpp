#include "fortran/callbacks.hpp"

#include <array>
#include <bit>
#include <map>
#include <utility>

#include "fortran/errors.hpp"
#include "fortran/guarded.hpp"

// Only their addresses matter.
extern "C" [[gnu::visibility("default")]] void mpi_conversion_fn_null_() {}
extern "C" [[gnu::visibility("default")]] void mpi_conversion_fn_null_c_() {}
// Only the vendors' interfaces have these.
extern "C" [[gnu::weak, gnu::visibility("default")]] void __mpi_f08_callbacks_MOD_mpi_conversion_fn_null();
extern "C" [[gnu::weak, gnu::visibility("default")]] void __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c();

namespace chorus::fortran {
namespace {

constexpr std::size_t stock_size = 256;

/// An entry is written once, before its function is handed out.
std::pair<Relay*, Procedure> targets[stock_size];

template <std::size_t index>
void stock_function(void* first, void* second, void* third, void* fourth) {
    targets[index].first(targets[index].second, first, second, third, fourth);
}

constexpr auto stock = []<std::size_t... index>(std::index_sequence<index...>) {
    return std::array{stock_function<index>...};
}(std::make_index_sequence<stock_size>());

Procedure function_for(std::pair<Relay*, Procedure> target) {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    for (std::size_t i = 0; i < stock_size; ++i) {
        if (targets[i].first == nullptr) targets[i] = target;
        if (targets[i] == target) return reinterpret_cast<Procedure>(stock[i]);
    }
    return nullptr;
}

/// The callbacks get the program's own variable as extra_state, as in other MPIs, and may change it.
struct Grequest {
    Procedure on_query;
    Procedure on_free;
    Procedure on_cancel;
    MPI_Aint* state;

    static int query(void* self, MPI_Status* status) {
        const auto& request = *static_cast<Grequest*>(self);
        return result_of(request.on_query, request.state, status);
    }

    static int free(void* self) {
        const Grequest request = *static_cast<Grequest*>(self);
        delete static_cast<Grequest*>(self);
        return result_of(request.on_free, request.state);
    }

    static int cancel(void* self, int complete) {
        const auto& request = *static_cast<Grequest*>(self);
        return result_of(request.on_cancel, request.state, &complete);
    }
};

}  // namespace

Closure* kept(const Closure& closure) {
    using Words = std::array<std::uintptr_t, 4>;
    return &Guarded<std::map<Words, Closure>>()->emplace(std::bit_cast<Words>(closure), closure).first->second;
}

int take_function(Relay* relay, Procedure procedure, Procedure& function) {
    function = function_for({relay, procedure});
    if (function != nullptr) return MPI_SUCCESS;
    return raise_error(error_code(MPI_ERR_OTHER, "a program may use at most " + std::to_string(stock_size) +
                                                     " different Fortran procedures as operations and error handlers"));
}

int start_grequest(decltype(PMPI_Grequest_start) start, Procedure query, Procedure free, Procedure cancel,
                   MPI_Aint* state, MPI_Request* request) {
    auto* callbacks = new Grequest{query, free, cancel, state};
    const int error = start(Grequest::query, Grequest::free, Grequest::cancel, callbacks, request);
    if (error != MPI_SUCCESS) delete callbacks;
    return error;
}

bool converts_nothing(Procedure conversion) {
    return conversion == mpi_conversion_fn_null_ || conversion == mpi_conversion_fn_null_c_ ||
           conversion == __mpi_f08_callbacks_MOD_mpi_conversion_fn_null ||
           conversion == __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c;
}

int datarep_extent(MPI_Datatype datatype, MPI_Aint* extent, void* closure) {
    Closure datarep = *static_cast<Closure*>(closure);
    MPI_Fint type = Type::to_fortran(datatype);
    return result_of(datarep.procedures[2], &type, extent, &datarep.state);
}

}  // namespace chorus::fortran
