// Choosing among what libfabric offers: a provider, and a network card.
#pragma once

#include "transport/ofi/fabric.hpp"
#include "transport/ofi/library.hpp"

namespace chorus {

/// The best provider among those whose rules we follow, on the allowed card that is nearest to this rank.
FabricInfo choose_offer(const FabricLibrary& library, const FabricNeeds& needs);

/// Whether the provider that drives the network, under any layer such as ofi_rxm, is one of `names`.
bool has_core_provider(const fi_info& offer, std::initializer_list<std::string_view> names);

/// Whether the provider sends through the kernel's sockets, and drives no card itself.
bool runs_on_sockets(const fi_info& offer);

/// Whether accesses to windows should be its RMA operations.
bool offloads_windows(const fi_info& offer);

}  // namespace chorus
