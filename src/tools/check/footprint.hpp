// Which memory a buffer takes up, and what is in it.
#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "datatype/buffer.hpp"

namespace chorus::tools {

struct AddressRange {
    Aint start = 0;
    Aint end = 0;

    [[nodiscard]] Count size() const { return end - start; }
    [[nodiscard]] bool holds(AddressRange other) const { return start <= other.start && other.end <= end; }

    /// Its size is not positive if they share nothing.
    [[nodiscard]] AddressRange shared_with(AddressRange other) const {
        return {std::max(start, other.start), std::min(end, other.end)};
    }

    bool operator==(const AddressRange&) const = default;
    auto fields() { return std::tie(start, end); }
};

/// From the lowest to the highest byte of a buffer that is not empty.
AddressRange bounds_of(const Buffer& buffer);

/// Listing more pieces than this would take too much memory, so buffers that have more are not compared.
inline constexpr Count most_ranges = 4'000'000;

/// The pieces of the buffers, by their starts. Empty if there are more than `limit`.
std::vector<AddressRange> ranges_of(std::span<const Buffer> buffers, Count limit = most_ranges);

/// Reports it if the call in progress would write some byte twice by filling the buffers. `what` names them.
void check_written_once(std::span<const Buffer> buffers, std::string_view what = "receive buffer");

/// A hash of the data, which does not depend on how that is laid out.
std::uint64_t digest_of(const Buffer& data);

/// Whether the data no longer has that digest, or its memory has gone back to the system.
bool has_changed(const Buffer& data, std::uint64_t digest);

/// Looks only at the first and the last byte.
bool is_mapped(AddressRange range);

}  // namespace chorus::tools
