// The binary interface, and what a Fortran binding tells it.
#include <map>

#include "api/entry.hpp"

namespace chorus::api {
namespace {

struct Booleans {
    std::string true_bytes;
    std::string false_bytes;
};

struct FortranFacts {
    std::optional<Hints> hints;
    std::map<int, Booleans> booleans;  ///< By the size of the LOGICAL.
};

FortranFacts& fortran() {
    static Immortal<FortranFacts> facts;
    return *facts;
}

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
    const std::optional<Hints>& hints = fortran().hints;
    info.set(hints ? make<Info>(*hints) : nullptr);
}

void abi_set_fortran_info(const Info& info) {
    if (fortran().hints) fail(Err::abi, "the Fortran properties have been set already");
    constexpr std::pair<const char*, const char*> fixed_sizes[] = {{"mpi_logical_size", "4"},
                                                                   {"mpi_integer_size", "4"},
                                                                   {"mpi_real_size", "4"},
                                                                   {"mpi_double_precision_size", "8"}};
    for (const auto& [key, size] : fixed_sizes) {
        const std::string_view given = info.hints.get(key).value_or(size);
        if (given != size) fail(Err::abi, "info has {} {}, but Chorus supports only {}", key, given, size);
    }
    fortran().hints = info.hints;
}

void abi_get_fortran_booleans(int size, Memory true_value, Memory false_value, int& is_set) {
    const auto found = fortran().booleans.find(checked_logical_size(size));
    is_set = found != fortran().booleans.end();
    if (is_set == 0) return;
    found->second.true_bytes.copy(&required(reinterpret_cast<char*>(true_value.address), true_value.name), size);
    found->second.false_bytes.copy(&required(reinterpret_cast<char*>(false_value.address), false_value.name), size);
}

void abi_set_fortran_booleans(int size, void* true_value, void* false_value) {
    const auto bytes = [&](void* value, const char* name) {
        return std::string(&required(static_cast<char*>(value), name), checked_logical_size(size));
    };
    const Booleans values{bytes(true_value, "logical_true"), bytes(false_value, "logical_false")};
    if (!fortran().booleans.emplace(size, values).second)
        fail(Err::abi, "the values of a {}-byte LOGICAL have been set already", size);
}

}  // namespace
}  // namespace chorus::api

#include "generated/abi.inc"
