#include "base/soft_set.hpp"

#include <algorithm>

#include "base/basics.hpp"
#include "base/error.hpp"

namespace chorus {

std::optional<int> largest_in_set(std::string_view set, int most) {
    std::optional<int> largest;
    for (const std::string_view triplet : split(set, ',')) {
        std::vector<Count> parts;
        for (const std::string_view part : split(triplet, ':'))
            parts.push_back(parse_integer(trimmed(part)).value_or(INT64_MAX));
        const Count step = parts.size() == 3 ? parts[2] : 1;
        if (parts.empty() || parts.size() > 3 || step == 0 || !std::ranges::all_of(parts, std::in_range<int, Count>)) {
            fail(Err::info_value, "soft has '{}', not A, A:B or A:B:STEP", triplet);
        }
        const Count first = parts[0];
        const Count last = parts[parts.size() == 1 ? 0 : 1];
        const Count stride = std::abs(step);
        Count size = std::min<Count>(step > 0 ? last : first, most);
        size -= ((size - first) % stride + stride) % stride;
        if (size >= std::max<Count>(step > 0 ? first : last, 0)) largest = std::max<Count>(largest.value_or(0), size);
    }
    return largest;
}

}  // namespace chorus
