// A libfabric.so.1 that passes the real one's `tcp` off as the provider in PRETENDED, after an offer of efa-direct, and
// prints what it is asked for. It stands in for cards that the tests cannot have, and shows only what they would be
// told. With ABORT_ON_CONNECT it ends as psm2 and psm3 do when a peer is out of reach.
#if __has_include(<rdma/fabric.h>)
#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "network/wrapped_fabric.hpp"

namespace {

Patched<fi_ops_fabric> fabric_calls;
Patched<fi_ops_domain> domain_calls;
Patched<fi_ops_av> table_calls;
std::string real_provider;

void set_name(char*& name, const char* to) {
    std::free(name);
    name = strdup(to);
}

/// It is never freed.
fi_info* unmasked(const fi_info* offer) {
    fi_info* real = REAL(fi_dupinfo)(offer);
    set_name(real->fabric_attr->prov_name, real_provider.c_str());
    return real;
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** domain, void* context) {
    const int result = fabric_calls.real.domain(fabric, unmasked(info), domain, context);
    if (result != 0) return result;
    fi_ops_domain& calls = domain_calls.take_over((*domain)->ops);
    calls.endpoint = [](fid_domain* in, fi_info* offer, auto... rest) {
        return domain_calls.real.endpoint(in, unmasked(offer), rest...);
    };
    calls.av_open = [](fid_domain* in, fi_av_attr* attributes, fid_av** table, void* own) {
        std::printf("peers=%zu\n", attributes->count);
        const int opened = domain_calls.real.av_open(in, attributes, table, own);
        if (std::getenv("ABORT_ON_CONNECT") != nullptr)
            table_calls.take_over((*table)->ops).insert = [](fid_av*, const void*, std::size_t, fi_addr_t*,
                                                             std::uint64_t, void*) -> int { std::abort(); };
        return opened;
    };
    calls.cq_open = [](fid_domain* in, fi_cq_attr* queue, auto... rest) {
        std::printf("descriptor=%d\n", queue->wait_obj == FI_WAIT_FD);
        return domain_calls.real.cq_open(in, queue, rest...);
    };
    return 0;
}

}  // namespace

int fi_getinfo(std::uint32_t version, const char* node, const char* service, std::uint64_t flags, const fi_info* hints,
               fi_info** offers) {
    for (const char* name : {"FI_UNIVERSE_SIZE", "FI_PSM2_UUID", "FI_PSM3_UUID", "FI_OPX_UUID"})
        std::printf("%s=%s\n", name, std::getenv(name));
    std::printf("interface=%u\nrelease=%u\n", version, REAL(fi_version)());
    const int result = REAL(fi_getinfo)(version, node, service, flags, hints, offers);
    if (result != 0) return result;
    real_provider = (*offers)->fabric_attr->prov_name;
    for (fi_info* offer = *offers; offer != nullptr; offer = offer->next)
        set_name(offer->fabric_attr->prov_name, std::getenv("PRETENDED"));
    fi_info* direct = REAL(fi_dupinfo)(*offers);
    set_name(direct->fabric_attr->name, "efa-direct");
    direct->next = std::exchange(*offers, direct);
    return 0;
}

int fi_fabric(fi_fabric_attr* attributes, fid_fabric** fabric, void* context) {
    std::printf("fabric=%s\n", attributes->name);
    fi_fabric_attr real = *attributes;
    real.prov_name = real_provider.data();
    const int result = REAL(fi_fabric)(&real, fabric, context);
    if (result == 0) fabric_calls.take_over((*fabric)->ops).domain = open_domain;
    return result;
}
#endif
