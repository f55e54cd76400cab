#include "tools/check/footprint.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <limits>

#include "datatype/device_staging.hpp"
#include "tools/check/reporting.hpp"
#include "tools/check/state.hpp"

namespace chorus::tools {
namespace {

/// What one pass over the runs of some buffers shows, without listing their pieces.
struct Outline {
    explicit Outline(std::span<const Buffer> buffers) {
        Aint first = 0;
        Aint end = std::numeric_limits<Aint>::min();
        for (const Buffer& buffer : buffers) {
            buffer.for_each_stretch([&](Aint address, Count bytes, Count repeats, Aint stride) {
                if (pieces == 0) first = address;
                pieces += repeats;
                ascending = ascending && address >= end && (repeats == 1 || stride >= bytes);
                end = address + (repeats - 1) * stride + bytes;
                shape = mix(mix(mix(mix(shape, address - first), bytes), repeats), stride);
            });
        }
    }

    Count pieces = 0;
    bool ascending = true;    ///< Each piece lies after the one before.
    std::uint64_t shape = 0;  ///< The same for the same layout at any address.
};

bool page_is_mapped(Aint address) {
    const Aint page_size = sysconf(_SC_PAGESIZE);
    unsigned char resident = 0;
    return mincore(displace(nullptr, address & -page_size), 1, &resident) == 0 || errno != ENOMEM;
}

}  // namespace

AddressRange bounds_of(const Buffer& buffer) {
    AddressRange bounds{std::numeric_limits<Aint>::max(), std::numeric_limits<Aint>::min()};
    buffer.for_each_stretch([&](Aint address, Count bytes, Count repeats, Aint stride) {
        const Aint last = address + (repeats - 1) * stride;
        bounds = {std::min({bounds.start, address, last}), std::max({bounds.end, address + bytes, last + bytes})};
    });
    return bounds;
}

std::vector<AddressRange> ranges_of(std::span<const Buffer> buffers, Count limit) {
    const Outline outline(buffers);
    if (outline.pieces > limit) return {};
    std::vector<AddressRange> ranges;
    ranges.reserve(outline.pieces);
    for (const Buffer& buffer : buffers) {
        buffer.for_each_stretch([&](Aint address, Count bytes, Count repeats, Aint stride) {
            for (Count repeat = 0; repeat < repeats; ++repeat)
                ranges.push_back({address + repeat * stride, address + repeat * stride + bytes});
        });
    }
    if (!outline.ascending) std::ranges::sort(ranges, {}, &AddressRange::start);
    return ranges;
}

void check_written_once(std::span<const Buffer> buffers, std::string_view what) {
    const Outline outline(buffers);
    // Programs use a few layouts over and over, and sorting the pieces takes far longer than filling them.
    auto& sound = process.check->layouts_without_overlap;
    if (outline.ascending || sound.contains(outline.shape)) return;
    const std::vector<AddressRange> ranges = ranges_of(buffers);
    const auto before = std::ranges::adjacent_find(ranges, [](auto one, auto next) { return next.start < one.end; });
    if (before == ranges.end()) {
        if (constexpr std::size_t most_layouts = 10'000; sound.size() == most_layouts) sound.clear();
        sound.insert(outline.shape);
        return;
    }
    const std::string deed = text("would write byte {} of its {} twice", before[1].start - ranges[0].start, what);
    report_once({Mistake::self_overlap,
                 Severity::error,
                 "a buffer that is to be filled overlaps itself",
                 {own_part(current_site(), deed)}});
}

std::uint64_t digest_of(const Buffer& data) {
    std::array<std::byte, 2 * KiB> packed;
    std::uint64_t digest = 0;
    std::optional<DeviceReader> reader;
    if (data.on_device()) reader.emplace(data);
    for (Count offset = 0; offset < data.size(); offset += std::ssize(packed)) {
        const Buffer part = (reader ? reader->ahead() : data.after(offset)).first(std::ssize(packed));
        if (reader) reader->advance(part.size());
        if (!part.contiguous()) part.pack(packed.data());
        const auto* bytes = reinterpret_cast<const char*>(part.contiguous() ? part.data() : packed.data());
        digest = mix(digest, std::hash<std::string_view>()(std::string_view(bytes, part.size())));
    }
    return digest;
}

bool has_changed(const Buffer& data, std::uint64_t digest) {
    if (data.on_device() && !data.empty() && memory_type_of(data, true) == MemoryType::host) return true;  // Freed.
    // Allocators give only large blocks back at once, and asking costs two system calls.
    return (data.size() >= 64 * KiB && !is_mapped(bounds_of(data))) || digest_of(data) != digest;
}

bool is_mapped(AddressRange range) { return page_is_mapped(range.start) && page_is_mapped(range.end - 1); }

}  // namespace chorus::tools
