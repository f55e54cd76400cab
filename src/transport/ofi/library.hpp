// Loading libfabric, and keeping the process as it was while that starts.
#pragma once

#include <rdma/fabric.h>

#include <array>
#include <csignal>
#include <memory>
#include <string>
#include <vector>

#include "base/basics.hpp"

namespace chorus {

/// The few functions that libfabric exports. The rest are inline, and go through its objects.
struct FabricLibrary {
    /// Fails if there is no libfabric. It is never unloaded.
    static FabricLibrary load();

    decltype(&fi_version) version;
    decltype(&fi_getinfo) getinfo;
    decltype(&fi_dupinfo) dupinfo;
    decltype(&fi_freeinfo) freeinfo;
    decltype(&fi_fabric) fabric;
    const char* (*strerror)(int);
};

using FabricInfo = std::unique_ptr<fi_info, void (*)(fi_info*)>;

/// Some providers install signal handlers when they are loaded or opened. This puts the program's own back.
class SignalsPreserved : Pinned {
public:
    SignalsPreserved();
    ~SignalsPreserved();

private:
    std::array<struct sigaction, 32> actions_{};
};

/// Settings that libfabric takes only from the environment. They are removed again, because they would be wrong for a
/// job that this one starts.
class DefaultVariables : Pinned {
public:
    ~DefaultVariables();

    /// Unless the user has set it.
    void set(const char* name, const std::string& value);

private:
    std::vector<const char*> names_;
};

}  // namespace chorus
