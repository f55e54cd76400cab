#include "process/code_place.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <string_view>

#include "base/basics.hpp"

namespace chorus {
namespace {

const link_map* module_at(const void* address) {
#ifdef DLFO_EH_SEGMENT_TYPE  // From glibc 2.35 on. dladdr1 also searches the symbols, which a profile cannot afford.
    dl_find_object found{};
    return _dl_find_object(const_cast<void*>(address), &found) == 0 ? found.dlfo_link_map : nullptr;
#else
    Dl_info symbol{};
    void* module = nullptr;
    return dladdr1(address, &symbol, &module, RTLD_DL_LINKMAP) != 0 ? static_cast<link_map*>(module) : nullptr;
#endif
}

/// The Fortran and C++ bindings of every MPI, which call this library, have names that begin alike.
bool is_mpi_library(const link_map* module) {
    const link_map* own = module_at(reinterpret_cast<const void*>(&module_at));
    if (module == nullptr) return false;
    const std::string_view path = module->l_name;
    const std::string_view name = path.substr(path.rfind('/') + 1);
    return module == own || name.starts_with("libmpi") || name.starts_with("libchorus");
}

}  // namespace

CodePlace place_of(const void* return_address) {
    const void* call = displace(return_address, -1);
    const link_map* module = module_at(call);
    if (module == nullptr) return {};
    const char* name = *module->l_name != '\0' ? module->l_name : "/proc/self/exe";
    std::array<char, PATH_MAX> path{};
    return {realpath(name, path.data()) != nullptr ? path.data() : name,
            reinterpret_cast<std::uintptr_t>(call) - module->l_addr};
}

const void* return_address_of_caller() {
    const void* found = nullptr;
    const auto visit = [](_Unwind_Context* frame, void* result) {
        const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
        const link_map* module = module_at(address);
        if (is_mpi_library(module)) return _URC_NO_REASON;
        *static_cast<const void**>(result) = address;
        return _URC_END_OF_STACK;
    };
    _Unwind_Backtrace(visit, static_cast<void*>(&found));
    return found;
}

}  // namespace chorus
