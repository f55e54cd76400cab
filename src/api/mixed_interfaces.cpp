#include "api/mixed_interfaces.hpp"

#include <dlfcn.h>
#include <link.h>

#include <abi_traits.hpp>
#include <cerrno>
#include <map>

#include "base/text.hpp"
#include "process/code_place.hpp"
#include "process/log.hpp"

namespace chorus::api {
namespace {

struct Interface {
    std::string_view name;    ///< As `mpicc --abi` has it.
    std::string_view title;   ///< For messages.
    std::string_view ending;  ///< Of its libraries' names.
};

constexpr Interface standard_interface{"standard", "the standard ABI", "_abi.so.1"};
constexpr Interface mpich_interface{"mpich", "MPICH", ".so.12"};
constexpr Interface open_mpi_interface{"openmpi", "Open MPI", ".so.40"};
constexpr const Interface* all_interfaces[] = {&standard_interface, &mpich_interface, &open_mpi_interface};

/// The first file that asks for each interface's libraries.
using InterfaceUsers = std::map<const Interface*, std::string>;

template <class Visit>
void for_each_needed_library(const dl_phdr_info& file, Visit visit) {
    const std::span segments(file.dlpi_phdr, file.dlpi_phnum);
    const auto dynamic = std::ranges::find(segments, ElfW(Word){PT_DYNAMIC}, &ElfW(Phdr)::p_type);
    if (dynamic == segments.end()) return;
    const auto* entries = reinterpret_cast<const ElfW(Dyn)*>(file.dlpi_addr + dynamic->p_vaddr);
    ElfW(Addr) strings = 0;
    for (const auto* entry = entries; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
    }
    // The loader has added the file's address already, unless the dynamic section is read-only.
    if (strings < file.dlpi_addr) strings += file.dlpi_addr;
    for (const auto* entry = entries; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_NEEDED) visit(reinterpret_cast<const char*>(strings + entry->d_un.d_val));
    }
}

int note_interface_user(dl_phdr_info* file, std::size_t /*size*/, void* users) {
    const std::string_view path = *file->dlpi_name != '\0' ? file->dlpi_name : program_invocation_name;
    const std::string_view name = file_name_in(path);
    for_each_needed_library(*file, [&](std::string_view library) {
        for (const Interface* interface : all_interfaces) {
            if (library.starts_with("libmpi") && library.ends_with(interface->ending))
                static_cast<InterfaceUsers*>(users)->emplace(interface, name);
        }
    });
    return 0;
}

/// The kinds that a call is first given a predefined handle of.
struct HandleMarks {
    Kind kind;
    std::uintptr_t first_standard;
    std::uintptr_t last_standard;
    std::uintptr_t mpich_kind;  ///< Bits 26 to 29.
};

constexpr HandleMarks handle_marks[] = {{Kind::comm, 0x100, 0x102, 1},
                                        {Kind::datatype, 0x200, 0x2ff, 3},
                                        {Kind::op, 0x20, 0x3f, 6},
                                        {Kind::info, 0x130, 0x131, 7}};

const Interface* interface_of_handle(Kind kind, std::uintptr_t value) {
    Dl_info place{};
    auto* address = reinterpret_cast<void*>(value);
    if (dladdr(address, &place) != 0 && place.dli_saddr == address && place.dli_sname != nullptr)
        return std::string_view(place.dli_sname).starts_with("ompi_") ? &open_mpi_interface : nullptr;
    const auto* marks = std::ranges::find(handle_marks, kind, &HandleMarks::kind);
    if (marks == std::end(handle_marks)) return nullptr;
    if (value >= marks->first_standard && value <= marks->last_standard) return &standard_interface;
    // The two bits above MPICH's kind say how the object is stored, and the low 16 which one it is.
    return (value & ~std::uintptr_t{0xc000ffff}) == marks->mpich_kind << 26 ? &mpich_interface : nullptr;
}

}  // namespace

void warn_of_mixed_interfaces() {
    InterfaceUsers users;
    dl_iterate_phdr(note_interface_user, &users);
    if (users.size() < 2) return;
    // What was built for the standard ABI is most likely the user's own, and so can be rebuilt.
    const auto rebuilt = users.extract(users.contains(&standard_interface) ? &standard_interface : &mpich_interface);
    const auto& [interface, file] = *users.begin();
    print_line(
        text("warning: {} was built for {} but {} for {}, and their MPI handles differ; rebuild {} with --abi={} "
             "given to mpicc, mpicxx or mpifort",
             file, interface->title, rebuilt.mapped(), rebuilt.key()->title, rebuilt.mapped(), interface->name));
}

std::string advice_on_foreign_handle(Kind kind, std::uintptr_t value) {
    const Interface* other = interface_of_handle(kind, value);
    if (other == nullptr || other->name == Abi::name) return {};
    return text(" here, but is one in {}: the program mixes two binary interfaces; rebuild it with mpicc --abi={}",
                other->title, other == &standard_interface ? Abi::name : other->name);
}

}  // namespace chorus::api
