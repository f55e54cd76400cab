#if __has_include(<rdma/fabric.h>)
#include "transport/ofi/library.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "base/error.hpp"

namespace chorus {

FabricLibrary FabricLibrary::load() {
    void* handle = dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) fail(Err::other, "cannot load libfabric: {}", dlerror());
    const auto find = [&]<class Function>(Function& function, const char* name) {
        function = reinterpret_cast<Function>(dlsym(handle, name));
        if (function == nullptr) fail(Err::other, "libfabric has no {}", name);
    };
    FabricLibrary library{};
    find(library.version, "fi_version");
    find(library.getinfo, "fi_getinfo");
    find(library.dupinfo, "fi_dupinfo");
    find(library.freeinfo, "fi_freeinfo");
    find(library.fabric, "fi_fabric");
    find(library.strerror, "fi_strerror");
    return library;
}

SignalsPreserved::SignalsPreserved() {
    for (int signal = 1; signal < std::ssize(actions_); ++signal) sigaction(signal, nullptr, &actions_[signal]);
}

SignalsPreserved::~SignalsPreserved() {
    for (int signal = 1; signal < std::ssize(actions_); ++signal) {
        // Setting a signal to be ignored, even again, would discard one that is pending.
        struct sigaction current{};
        if (sigaction(signal, nullptr, &current) == 0 && current.sa_handler != actions_[signal].sa_handler)
            sigaction(signal, &actions_[signal], nullptr);
    }
}

DefaultVariables::~DefaultVariables() {
    for (const char* name : names_) unsetenv(name);
}

void DefaultVariables::set(const char* name, const std::string& value) {
    if (std::getenv(name) != nullptr) return;
    names_.push_back(name);
    setenv(name, value.c_str(), 1);
}

}  // namespace chorus
#endif
