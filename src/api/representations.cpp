// Data representations of the program's own.
#include "api/file_handles.hpp"

namespace chorus::api {
namespace {

void check_conversion(int result, const char* function, std::string_view datarep) {
    if (result != MPI_SUCCESS) fail(Err::conversion, "{} of datarep '{}' returned {}", function, datarep, result);
}

template <class Length>
Representation::Conversion conversion(Named<int (*)(void*, MPI_Datatype, Length, void*, MPI_Offset, void*)> function,
                                      const std::string& datarep, void* state, Direction direction) {
    if (function.value == nullptr) return {};
    return [=](const Array& memory, Count bytes, std::byte* filed) {
        const Count values = memory.type->values_in(bytes).value_or(0);
        if (!std::in_range<Length>(values))
            fail(Err::value_too_large, "{} values need a datarep from MPI_Register_datarep_c", values);
        if (values == 0) return;
        const LentHandle type(*memory.type);
        // The program's function gets host memory.
        const ScratchArray staged(memory.on_device() ? memory : Array{});
        if (direction == Direction::write) copy(memory, staged);
        std::byte* base = memory.on_device() ? staged.base : memory.base;
        check_conversion(call_back(function.value, base, handle_for<Datatype>(type.number()),
                                   static_cast<Length>(values), filed, MPI_Offset{0}, state),
                         function.name, datarep);
        if (direction == Direction::read) copy(Buffer(staged).first(bytes), memory);
    };
}

void register_datarep(Named<const char*> datarep, auto read, auto write, Named<MPI_Datarep_extent_function*> extent,
                      void* state) {
    raise_on_null_file();
    const std::string name(String::in(datarep.value, datarep.name));
    if (name.empty() || name.size() >= MPI_MAX_DATAREP_STRING)
        fail(Err::arg, "datarep has {} characters, but must have 1 to {}", name.size(), MPI_MAX_DATAREP_STRING - 1);
    required(extent.value, extent.name);
    const auto size_of = [=](const Datatype& type) {
        const LentHandle lent(type);
        MPI_Aint size = 0;
        check_conversion(call_back(extent.value, handle_for<Datatype>(lent.number()), &size, state), extent.name, name);
        if (size < 1) {
            fail(size == MPI_UNDEFINED ? Err::value_too_large : Err::conversion,
                 "{} of datarep '{}' gives {} the extent {}", extent.name, name, name_of(type.basic()->id), size);
        }
        return Count{size};
    };
    Representation::add({name, size_of, conversion(read, name, state, Direction::read),
                         conversion(write, name, state, Direction::write)});
}

}  // namespace
}  // namespace chorus::api

#include "generated/representations.inc"
