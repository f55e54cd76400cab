// The binary interface, and what a Fortran binding tells it.
#include "api/entry.hpp"
#include "api/state.hpp"

namespace chorus::api {
namespace {

int checked_logical_size(int size) {
    if (size < 1 || size > 16 || (size & (size - 1)) != 0)
        fail(Err::arg, "logical_size is {}, but must be 1, 2, 4, 8 or 16", size);
    return size;
}

void abi_get_version(int& version, int& subversion) {
    version = Abi::version;
    subversion = Abi::subversion;
}

void abi_get_info(HandleOut<Info> info) {
    info.set(make<Info>(Hints{{"mpi_aint_size", std::to_string(sizeof(MPI_Aint))},
                              {"mpi_count_size", std::to_string(sizeof(MPI_Count))},
                              {"mpi_offset_size", std::to_string(sizeof(MPI_Offset))}}));
}

void abi_get_fortran_info(HandleOut<Info> info) {
    const std::optional<Hints>& hints = process.api->fortran_hints;
    info.set(hints ? make<Info>(*hints) : nullptr);
}

void abi_set_fortran_info(const Info& info) {
    if (process.api->fortran_hints) fail(Err::abi, "the Fortran properties have been set already");
    constexpr std::pair<const char*, const char*> fixed_sizes[] = {{"mpi_logical_size", "4"},
                                                                   {"mpi_integer_size", "4"},
                                                                   {"mpi_real_size", "4"},
                                                                   {"mpi_double_precision_size", "8"}};
    for (const auto& [key, size] : fixed_sizes) {
        const std::string_view given = info.hints.get(key).value_or(size);
        if (given != size) fail(Err::abi, "info has {} {}, but Chorus supports only {}", key, given, size);
    }
    process.api->fortran_hints = info.hints;
}

void abi_get_fortran_booleans(int size, Memory true_value, Memory false_value, int& is_set) {
    const auto found = process.api->fortran_booleans.find(checked_logical_size(size));
    is_set = found != process.api->fortran_booleans.end();
    if (is_set == 0) return;
    found->second.true_bytes.copy(&required(reinterpret_cast<char*>(true_value.address), true_value.name), size);
    found->second.false_bytes.copy(&required(reinterpret_cast<char*>(false_value.address), false_value.name), size);
}

void abi_set_fortran_booleans(int size, void* true_value, void* false_value) {
    const auto bytes = [&](void* value, const char* name) {
        return std::string(&required(static_cast<char*>(value), name), checked_logical_size(size));
    };
    const ApiState::FortranBooleans values{bytes(true_value, "logical_true"), bytes(false_value, "logical_false")};
    if (!process.api->fortran_booleans.emplace(size, values).second)
        fail(Err::abi, "the values of a {}-byte LOGICAL have been set already", size);
}

}  // namespace
}  // namespace chorus::api

#include "generated/abi.inc"
