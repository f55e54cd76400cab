// Loading libfabric, and choosing among its providers.
#pragma once

#include <rdma/fabric.h>

#include <csignal>

#include "transport/ofi/fabric.hpp"

namespace chorus {

/// The few functions that libfabric exports. The rest are inline, and go through its objects.
struct FabricLibrary {
    /// Fails if there is no libfabric. It is never unloaded.
    static FabricLibrary load();

    decltype(&fi_getinfo) getinfo;
    decltype(&fi_dupinfo) dupinfo;
    decltype(&fi_freeinfo) freeinfo;
    decltype(&fi_fabric) fabric;
    const char* (*strerror)(int);
};

using FabricInfo = std::unique_ptr<fi_info, void (*)(fi_info*)>;

/// The best that libfabric offers among those whose rules we follow.
FabricInfo choose_provider(const FabricLibrary& library, const FabricNeeds& needs);

/// Some providers install signal handlers when they are loaded or opened. This puts the program's own back.
class SignalsPreserved : Pinned {
public:
    SignalsPreserved();
    ~SignalsPreserved();

private:
    std::array<struct sigaction, 32> actions_{};
};

}  // namespace chorus
