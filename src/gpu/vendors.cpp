#include "gpu/vendors.hpp"

#include <dlfcn.h>
#include <link.h>

#include <vector>

namespace chorus::gpu {
namespace {

struct Vendor {
    std::string_view file;  ///< How the name of its driver's library begins.
    std::unique_ptr<Driver> (*bind)(void* library);
};

constexpr Vendor vendors[] = {{"libcuda.so", bind_cuda}};

struct LoadedDriver {
    const Vendor* vendor;
    std::string path;
};

/// Asking dlopen by name would search the file system whenever the answer is no.
std::vector<LoadedDriver> loaded_drivers() {
    std::vector<LoadedDriver> found;
    const auto look = [](dl_phdr_info* library, std::size_t /*size*/, void* result) {
        const std::string_view path = library->dlpi_name;
        for (const Vendor& vendor : vendors) {
            if (path.substr(path.rfind('/') + 1).starts_with(vendor.file))
                static_cast<std::vector<LoadedDriver>*>(result)->push_back({&vendor, std::string(path)});
        }
        return 0;
    };
    dl_iterate_phdr(look, &found);
    return found;
}

}  // namespace

bool driver_is_loaded() { return !loaded_drivers().empty(); }

std::unique_ptr<Driver> bind_loaded_driver() {
    for (const auto& [vendor, path] : loaded_drivers()) {
        void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
        if (library == nullptr) continue;
        if (std::unique_ptr<Driver> driver = vendor->bind(library)) return driver;
        dlclose(library);
    }
    return nullptr;
}

}  // namespace chorus::gpu
