#if __has_include(<rdma/fabric.h>)
#include "transport/ofi/library.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "process/parameters.hpp"
#include "transport/tcp/sockets.hpp"

namespace chorus {
namespace {

/// Later releases keep the behaviour of the version that is asked for.
constexpr std::uint32_t interface_version = FI_VERSION(1, 11);

bool drives_hardware(const fi_info& offer) {
    constexpr std::string_view providers[] = {"verbs", "efa", "cxi", "opx", "psm2", "psm3"};
    return std::ranges::count(providers, split(offer.fabric_attr->prov_name, ';').front()) > 0;
}

bool on_allowed_interface(const fi_info& offer) {
    const bool on_ip =
        offer.addr_format == FI_SOCKADDR || offer.addr_format == FI_SOCKADDR_IN || offer.addr_format == FI_SOCKADDR_IN6;
    if (!on_ip || parameter("interfaces").value.empty()) return true;
    const std::optional<IpAddress> address = IpAddress::in(static_cast<const sockaddr*>(offer.src_addr));
    return address && std::ranges::count(own_addresses(), *address) > 0;
}

}  // namespace

FabricLibrary FabricLibrary::load() {
    void* handle = dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) fail(Err::other, "cannot load libfabric: {}", dlerror());
    const auto find = [&]<class Function>(Function& function, const char* name) {
        function = reinterpret_cast<Function>(dlsym(handle, name));
        if (function == nullptr) fail(Err::other, "libfabric has no {}", name);
    };
    FabricLibrary library{};
    find(library.getinfo, "fi_getinfo");
    find(library.dupinfo, "fi_dupinfo");
    find(library.freeinfo, "fi_freeinfo");
    find(library.fabric, "fi_fabric");
    find(library.strerror, "fi_strerror");
    return library;
}

FabricInfo choose_provider(const FabricLibrary& library, const FabricNeeds& needs) {
    const FabricInfo hints(library.dupinfo(nullptr), library.freeinfo);
    if (!hints) throw std::bad_alloc();
    // No ordering is asked for: it would not extend to completions, so packets are numbered anyway.
    hints->caps = FI_MSG | FI_RMA | FI_SEND | FI_RECV | FI_READ | FI_REMOTE_READ;
    if (needs.other_machines) hints->caps |= FI_LOCAL_COMM | FI_REMOTE_COMM;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;

    fi_info* first = nullptr;
    const int result = library.getinfo(interface_version, nullptr, nullptr, 0, hints.get(), &first);
    const FabricInfo offers(result == 0 ? first : nullptr, library.freeinfo);
    for (const fi_info* offer = offers.get(); offer != nullptr; offer = offer->next) {
        if (offer->ep_attr->max_msg_size < static_cast<std::size_t>(needs.message_size)) continue;
        if ((needs.hardware && !drives_hardware(*offer)) || !on_allowed_interface(*offer)) continue;
        if (FabricInfo chosen{library.dupinfo(offer), library.freeinfo}) return chosen;
    }
    const char* named = std::getenv("FI_PROVIDER");
    fail(Err::other, "libfabric has no {}provider with reliable messages and RMA reads{}{}{}",
         needs.hardware ? "hardware " : "", needs.other_machines ? " between machines" : "",
         named != nullptr ? " under FI_PROVIDER=" : "", named != nullptr ? named : "");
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

}  // namespace chorus
#endif
