#if __has_include(<rdma/fabric.h>)
#include "transport/ofi/offers.hpp"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "os/cpus.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"
#include "transport/ofi/nearest_card.hpp"

namespace chorus {
namespace {

/// Later releases keep the behaviour of the version that is asked for. Before 1.18, that is no RDMA on early EFA cards.
constexpr std::uint32_t oldest_interface = FI_VERSION(1, 11);
constexpr std::uint32_t newest_interface = FI_VERSION(1, 18);

std::string_view name_or_empty(const char* name) { return name != nullptr ? name : ""; }

/// The network card of an offer.
struct Device {
    explicit Device(const fi_info& offer);

    /// Whether it is as good a way to the other nodes as `first`. Cards on another subnet may well lead elsewhere.
    [[nodiscard]] bool can_replace(const Device& first) const;

    const fi_info* offer;
    std::vector<std::string> names;  ///< Of the device, and of the network interfaces that belong to it.
    std::optional<IpAddress> address;
    std::string bus_id;  ///< On PCI, as "0000:3b:00.0".
    bool is_rdma_device = false;
};

Device::Device(const fi_info& offer) : offer(&offer) {
    if (offer.addr_format == FI_SOCKADDR || offer.addr_format == FI_SOCKADDR_IN || offer.addr_format == FI_SOCKADDR_IN6)
        address = IpAddress::in(static_cast<const sockaddr*>(offer.src_addr));
    // When psm3 is told to use several cards together, it calls them "autoselect:mlx5_0;mlx5_1".
    std::string_view domain = name_or_empty(offer.domain_attr->name);
    if (domain.starts_with("autoselect:")) domain.remove_prefix(domain.find(':') + 1);
    for (const std::string_view name : split(domain, ';')) names.emplace_back(name);
    if (const fid_nic* nic = offer.nic) {
        if (nic->device_attr != nullptr && nic->device_attr->name != nullptr)
            names.emplace_back(nic->device_attr->name);
        if (nic->bus_attr != nullptr && nic->bus_attr->bus_type == FI_BUS_PCI) {
            const fi_pci_attr& pci = nic->bus_attr->attr.pci;
            bus_id = pci_bus_id(pci.domain_id, pci.bus_id, pci.device_id, pci.function_id);
        }
    }
    for (const std::string& name : names) {
        const std::string device = "/sys/class/infiniband/" + name;
        if (name.empty() || access(device.c_str(), F_OK) != 0) continue;
        is_rdma_device = true;
        std::array<char, PATH_MAX> path{};
        if (bus_id.empty() && realpath((device + "/device").c_str(), path.data()) != nullptr)
            bus_id = basename(path.data());
    }
    // An offer with an IP address names its interface by that, which matters on a card with several.
    if (address || bus_id.empty()) return;
    glob_t interfaces{};
    glob(text("/sys/bus/pci/devices/{}/net/*", bus_id).c_str(), 0, nullptr, &interfaces);
    for (const char* path : std::span(interfaces.gl_pathv, interfaces.gl_pathc)) names.emplace_back(basename(path));
    globfree(&interfaces);
}

bool Device::can_replace(const Device& first) const {
    const fi_fabric_attr& ours = *offer->fabric_attr;
    const fi_fabric_attr& theirs = *first.offer->fabric_attr;
    return name_or_empty(ours.prov_name) == name_or_empty(theirs.prov_name) &&
           name_or_empty(ours.name) == name_or_empty(theirs.name) && offer->addr_format == first.offer->addr_format &&
           (!first.address || (address && is_on_subnet_of(*first.address, *address)));
}

bool drives_hardware(const Device& card) {
    // psm3 also runs on ordinary sockets.
    return has_core_provider(*card.offer, {"verbs", "efa", "cxi", "opx", "psm2"}) ||
           (has_core_provider(*card.offer, {"psm3"}) && card.is_rdma_device);
}

bool is_usable(const fi_info& offer, const FabricNeeds& needs) {
    // efa-direct sends no more than an MTU, although it states the limit of its RMA as max_msg_size.
    if (name_or_empty(offer.fabric_attr->name) == "efa-direct") return false;
    // This leaves the choice to psm3. Each of its cards is also offered by itself.
    if (name_or_empty(offer.domain_attr->name).starts_with("autoselect_one:")) return false;
    if (offer.nic != nullptr && offer.nic->link_attr != nullptr && offer.nic->link_attr->state == FI_LINK_DOWN)
        return false;
    return offer.ep_attr->max_msg_size >= static_cast<std::size_t>(needs.message_size);
}

FabricInfo list_offers(const FabricLibrary& library, const FabricNeeds& needs, std::uint64_t more_capabilities) {
    const FabricInfo hints(library.dupinfo(nullptr), library.freeinfo);
    if (!hints) throw std::bad_alloc();
    // No ordering is asked for: it would not extend to completions, so packets are numbered anyway.
    hints->caps = FI_MSG | FI_TAGGED | FI_RMA | FI_SEND | FI_RECV | FI_READ | FI_REMOTE_READ | more_capabilities;
    // Asked for the first alone, EFA leaves out its own shared memory.
    if (needs.other_machines) hints->caps |= FI_REMOTE_COMM | (needs.same_machine ? FI_LOCAL_COMM : 0);
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    if ((more_capabilities & FI_HMEM) != 0) hints->domain_attr->mr_mode |= FI_MR_HMEM;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;

    const std::uint32_t version = std::clamp(library.version(), oldest_interface, newest_interface);
    fi_info* first = nullptr;
    const int result = library.getinfo(version, nullptr, nullptr, 0, hints.get(), &first);
    return {result == 0 ? first : nullptr, library.freeinfo};
}

[[noreturn]] void fail_for_lack_of_offers(const FabricNeeds& needs, const std::string& left_out) {
    if (!left_out.empty()) {
        fail(Err::other, "CHORUS_INTERFACES={} allows none of the cards that libfabric offers: {}",
             parameter("interfaces").value, left_out);
    }
    const std::string_view named = value_of_variable("FI_PROVIDER");
    fail(Err::other, "libfabric has no {}provider with reliable messages and RMA{}{}{}",
         needs.hardware ? "hardware " : "", needs.other_machines ? " between machines" : "",
         named.empty() ? "" : " under FI_PROVIDER=", named);
}

}  // namespace

bool has_core_provider(const fi_info& offer, std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, split(offer.fabric_attr->prov_name, ';').front()) > 0;
}

bool runs_on_sockets(const fi_info& offer) {
    return has_core_provider(offer, {"tcp", "net", "udp", "sockets", "psm3"}) && !drives_hardware(Device(offer));
}

/// The other providers have the target's CPU do the work, as our own frames do at less cost.
bool offloads_windows(const fi_info& offer) {
    const std::string& wish = parameter("rma_offload").value;
    // An iWARP card calls a write complete before it has arrived, whatever it is asked.
    const std::string type = text("/sys/class/infiniband/{}/node_type", name_or_empty(offer.domain_attr->name));
    if (read_file(type).value_or("").find("RNIC") != std::string::npos) return false;
    return wish == "always" || (wish == "auto" && has_core_provider(offer, {"verbs", "efa", "cxi"}));
}

namespace {

FabricInfo copy_of(const FabricLibrary& library, const fi_info& offer) {
    FabricInfo copy(library.dupinfo(&offer), library.freeinfo);
    if (!copy) throw std::bad_alloc();
    return copy;
}

FabricInfo choose_among(const FabricLibrary& library, const FabricInfo& offers, const FabricNeeds& needs) {
    std::vector<Device> cards;
    std::vector<std::string_view> left_out;
    for (const fi_info* offer = offers.get(); offer != nullptr; offer = offer->next) {
        if (!is_usable(*offer, needs)) continue;
        Device card(*offer);
        if (needs.hardware && !drives_hardware(card)) continue;
        if (!has_core_provider(*offer, {"shm", "sm2"}) && !is_allowed_card(card.names, card.address)) {
            const std::string_view name = name_or_empty(offer->domain_attr->name);
            if (std::ranges::count(left_out, name) == 0) left_out.push_back(name);
        } else if (cards.empty() ||
                   (!cards.front().bus_id.empty() && !card.bus_id.empty() && card.can_replace(cards.front()) &&
                    std::ranges::count(cards, card.bus_id, &Device::bus_id) == 0)) {
            cards.push_back(std::move(card));
        }
    }
    if (cards.empty()) fail_for_lack_of_offers(needs, join(left_out, ", "));

    std::vector<std::string> bus_ids(cards.size());
    std::ranges::transform(cards, bus_ids.begin(), &Device::bus_id);
    const auto local_rank = static_cast<int>(needs.job.state - &needs.job.memory.page->state(0));
    return copy_of(library, *cards[nearest_card(bus_ids, allowed_cpus(), local_rank)].offer);
}

}  // namespace

FabricInfo choose_offer(const FabricLibrary& library, const FabricNeeds& needs) {
    std::uint64_t granted = FI_WRITE | FI_REMOTE_WRITE;
    FabricInfo chosen = choose_among(library, list_offers(library, needs, granted), needs);
    // Takes the same card with more capabilities, if it has them.
    const auto try_for = [&](std::uint64_t more) {
        const FabricInfo offers = list_offers(library, needs, granted | more);
        const Device wanted(*chosen);
        for (const fi_info* offer = offers.get(); offer != nullptr; offer = offer->next) {
            if (!is_usable(*offer, needs)) continue;
            const Device card(*offer);
            if (!card.can_replace(wanted) || card.names != wanted.names) continue;
            chosen = copy_of(library, *offer);
            granted |= more;
            return;
        }
    };
    // Only Slingshot's cards do all atomic operations themselves. Ranks of one node would reach each other so, too.
    if (offloads_windows(*chosen) && (parameter("rma_offload").value != "auto" || has_core_provider(*chosen, {"cxi"})))
        try_for(FI_ATOMIC | (needs.other_machines ? FI_LOCAL_COMM : 0));
    if (needs.device_memory) try_for(FI_HMEM);
    return chosen;
}

}  // namespace chorus
#endif
