// Which of a node's network cards a rank takes.
#pragma once

#include <span>
#include <string>

namespace chorus {

/// As Linux writes it: "0000:3b:00.0".
std::string pci_bus_id(unsigned domain, unsigned bus, unsigned device, unsigned function);

/// The index of the card that shares the smallest part of the machine with all of `cpus`. A node's ranks take cards
/// that are equally near in turn, as they do if there is no hwloc to ask. That is loaded only if there are several
/// cards.
std::size_t nearest_card(std::span<const std::string> bus_ids, std::span<const int> cpus, int local_rank);

}  // namespace chorus
