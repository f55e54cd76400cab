// PMI_process_mapping, in which a launcher lists the host of each rank.
#pragma once

#include <optional>
#include <string_view>

#include "base/basics.hpp"

namespace chorus {

/// A mapping is "(vector,ITEM,...)", and starts over if it lists too few ranks. An item is a host's number, or
/// "(first host,hosts,ranks on each)", or "[ITEM,...]xTIMES". Nothing if `mapping` is anything else.
std::optional<int> host_in_mapping(std::string_view mapping, Rank rank);

}  // namespace chorus
