// A libfabric.so.1 that lends FI_HMEM to the real one's software providers, by taking the stand-in's device memory
// through its back door. The `sockets` provider then demands that such memory be registered (FI_MR_HMEM), and others do
// not. Like the stand-in, it proves only the library's logic.
#if __has_include(<rdma/fabric.h>)
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <string_view>

#include "gpu/stand_in/controls.hpp"
#include "network/wrapped_fabric.hpp"

extern "C" stand_in::Controls stand_in_controls;

namespace {

Patched<fi_ops_fabric> fabric_calls;
Patched<fi_ops_domain> domain_calls;
Patched<fi_ops_mr> region_calls;
Patched<fi_ops_rma> rma_calls;
Patched<fi_ops_tagged> tagged_calls;

void* reachable(const void* memory, std::size_t size) {
    void* back_door = stand_in_controls.back_door(memory);
    if (back_door != memory) stand_in_controls.bytes_by_card += static_cast<long>(size);
    return back_door;
}

void withdraw_hmem(fi_info& info) {
    info.caps &= ~FI_HMEM;
    info.domain_attr->mr_mode &= ~FI_MR_HMEM;
}

int register_region(fid* domain, const fi_mr_attr* given, std::uint64_t flags, fid_mr** region) {
    fi_mr_attr attributes = *given;
    // The tests choose device 1.
    if (given->iface != FI_HMEM_CUDA || given->device.cuda != 1) return -FI_EINVAL;
    const std::size_t size = given->mr_iov->iov_len;
    const iovec memory{reachable(given->mr_iov->iov_base, (given->access & FI_REMOTE_READ) != 0 ? size : 0), size};
    attributes.mr_iov = &memory;
    attributes.iface = FI_HMEM_SYSTEM;
    return region_calls.real.regattr(domain, &attributes, flags, region);
}

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** endpoint, void* context) {
    fi_info* plain = REAL(fi_dupinfo)(info);
    withdraw_hmem(*plain);
    const int result = domain_calls.real.endpoint(domain, plain, endpoint, context);
    if (result != 0) return result;
    rma_calls.take_over((*endpoint)->rma).read = [](fid_ep* on, void* room, std::size_t size, void* region,
                                                    auto... rest) {
        return rma_calls.real.read(on, region != nullptr ? reachable(room, size) : room, size, region, rest...);
    };
    fi_ops_tagged& tagged = tagged_calls.take_over((*endpoint)->tagged);
    tagged.send = [](fid_ep* on, const void* data, std::size_t size, auto... rest) {
        return tagged_calls.real.send(on, reachable(data, size), size, rest...);
    };
    tagged.recv = [](fid_ep* on, void* room, std::size_t size, auto... rest) {
        return tagged_calls.real.recv(on, reachable(room, size), size, rest...);
    };
    return 0;
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** domain, void* context) {
    fi_info* plain = REAL(fi_dupinfo)(info);
    withdraw_hmem(*plain);
    const int result = fabric_calls.real.domain(fabric, plain, domain, context);
    if (result != 0 || (info->caps & FI_HMEM) == 0) return result;
    domain_calls.take_over((*domain)->ops).endpoint = open_endpoint;
    region_calls.take_over((*domain)->mr).regattr = register_region;
    return 0;
}

}  // namespace

int fi_getinfo(std::uint32_t version, const char* node, const char* service, std::uint64_t flags, const fi_info* hints,
               fi_info** offers) {
    fi_info* plain = REAL(fi_dupinfo)(hints);
    withdraw_hmem(*plain);
    const int result = REAL(fi_getinfo)(version, node, service, flags, plain, offers);
    REAL(fi_freeinfo)(plain);
    if (result != 0 || (hints->caps & FI_HMEM) == 0) return result;
    if ((hints->domain_attr->mr_mode & FI_MR_HMEM) == 0) return -FI_ENODATA;
    for (fi_info* offer = *offers; offer != nullptr; offer = offer->next) {
        offer->caps |= FI_HMEM;
        if (offer->fabric_attr->prov_name == std::string_view("sockets")) offer->domain_attr->mr_mode |= FI_MR_HMEM;
    }
    return 0;
}

int fi_fabric(fi_fabric_attr* attributes, fid_fabric** fabric, void* context) {
    const int result = REAL(fi_fabric)(attributes, fabric, context);
    if (result == 0) fabric_calls.take_over((*fabric)->ops).domain = open_domain;
    return result;
}
#endif
