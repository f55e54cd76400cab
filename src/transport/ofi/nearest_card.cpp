#include "transport/ofi/nearest_card.hpp"

#include <dlfcn.h>
#include <hwloc.h>

#include <algorithm>
#include <vector>

#include "base/text.hpp"

namespace chorus {
namespace {

/// For each card, how deep in hwloc's tree the smallest part is that has both it and the CPUs. The machine is at 0.
std::vector<int> depths_shared(std::span<const std::string> bus_ids, std::span<const int> cpus) {
    std::vector<int> depths(bus_ids.size());
    void* library = dlopen("libhwloc.so.15", RTLD_NOW | RTLD_LOCAL);
#define HWLOC(name) reinterpret_cast<decltype(&hwloc_##name)>(dlsym(library, "hwloc_" #name))
    hwloc_topology_t topology = nullptr;
    // set_components is the newest of these functions, from 2.1.
    if (library == nullptr || HWLOC(topology_set_components) == nullptr || HWLOC(topology_init)(&topology) != 0)
        return depths;
    // That component would run this thread on every CPU in turn.
    HWLOC(topology_set_components)(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    HWLOC(topology_set_flags)(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    HWLOC(topology_set_type_filter)(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    const bool loaded = HWLOC(topology_load)(topology) == 0;
    const auto is_set = HWLOC(bitmap_isset);
    const auto has_cpus = [&](hwloc_obj_t part) {
        return part->cpuset != nullptr && std::ranges::all_of(cpus, [&](int cpu) { return is_set(part->cpuset, cpu); });
    };
    for (hwloc_obj_t device = loaded ? HWLOC(get_obj_by_depth)(topology, HWLOC_TYPE_DEPTH_PCI_DEVICE, 0) : nullptr;
         device != nullptr; device = device->next_cousin) {
        const auto& pci = device->attr->pcidev;
        const auto card = std::ranges::find(bus_ids, pci_bus_id(pci.domain, pci.bus, pci.dev, pci.func));
        if (card == bus_ids.end()) continue;
        hwloc_obj_t part = device;
        while (part->parent != nullptr && !has_cpus(part)) part = part->parent;
        depths[card - bus_ids.begin()] = part->depth;
    }
    HWLOC(topology_destroy)(topology);
#undef HWLOC
    return depths;
}

}  // namespace

std::string pci_bus_id(unsigned domain, unsigned bus, unsigned device, unsigned function) {
    return text("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function);
}

std::size_t nearest_card(std::span<const std::string> bus_ids, std::span<const int> cpus, int local_rank) {
    if (bus_ids.size() == 1) return 0;
    const std::vector<int> depths = depths_shared(bus_ids, cpus);
    const int deepest = std::ranges::max(depths);
    std::vector<std::size_t> nearest;
    for (std::size_t card = 0; card < depths.size(); ++card) {
        if (depths[card] == deepest) nearest.push_back(card);
    }
    return nearest[local_rank % nearest.size()];
}

}  // namespace chorus
