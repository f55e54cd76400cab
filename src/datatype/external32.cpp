#include "datatype/external32.hpp"

#include <bit>

#include "datatype/device_staging.hpp"
#include "datatype/wide_types.hpp"

namespace chorus {
namespace {

static_assert(std::endian::native == std::endian::little);

/// How far the conversion of `count` elements of a derived type, `stride` apart, has come.
struct Cursor {
    const Datatype* type;
    std::byte* element;
    Count count;
    Aint stride;
    std::size_t piece = 0;
    Count block = 0;
};

/// Calls convert(address, format, native size, external size) for each number, in type-map order.
template <class Convert>
void for_each_number(std::byte* base, Count count, const Datatype& type, Convert& convert) {
    std::vector<Cursor> unfinished;
    const auto begin = [&](std::byte* first, Count elements, const Datatype& wrapped) {
        const auto [inner, displacement] = wrapped.unwrapped();
        first = displace(first, displacement);
        const BasicType* basic = inner->basic();
        if (basic == nullptr) return unfinished.push_back({inner, first, elements, wrapped.extent()});
        const Aint size = basic->size / basic->parts();
        for (; elements > 0; --elements, first = displace(first, wrapped.extent())) {
            for (Aint at = 0; at < basic->size; at += size)
                convert(displace(first, at), basic->format, size, basic->external_size / basic->parts());
        }
    };
    if (count > 0 && type.size() > 0) begin(base, count, type);
    while (!unfinished.empty()) {
        Cursor& at = unfinished.back();
        const Datatype::Piece& piece = at.type->pieces()[at.piece];
        const Block block = at.type->block_of(piece, at.block);
        std::byte* first = displace(at.element, block.displacement);
        if (++at.block == at.type->blocks_in(piece)) {
            at.block = 0;
            if (++at.piece == at.type->pieces().size()) {
                at.piece = 0;
                at.element = displace(at.element, at.stride);
                if (--at.count == 0) unfinished.pop_back();
            }
        }
        begin(first, block.length, *piece.type);
    }
}

/// Here and in decode(), the numbers are at `packed` instead of in `memory`, unless that is null.
void encode(const Array& memory, const std::byte* packed, std::byte* external) {
    auto convert = [&](const std::byte* native, Format format, Aint size, int external_size) {
        if (packed != nullptr) native = std::exchange(packed, packed + size);
        Float128 widened = 0;
        if (format == Format::long_double) {
            widened = load<long double>(native);
            native = reinterpret_cast<const std::byte*>(&widened);
        }
        // An integer that is narrower outside loses its high bytes, as the standard says.
        external = std::reverse_copy(native, native + external_size, external);
    };
    for_each_number(memory.base, memory.count, *memory.type, convert);
}

void decode(const std::byte* external, const Array& memory, std::byte* packed, Count most_bytes) {
    auto convert = [&](std::byte* native, Format format, Aint size, int external_size) {
        most_bytes -= size;
        if (most_bytes < 0) return;
        if (packed != nullptr) native = std::exchange(packed, packed + size);
        const bool negative = format == Format::signed_integer && (external[0] & std::byte{0x80}) != std::byte{0};
        std::fill(native + external_size, native + size, negative ? std::byte{0xff} : std::byte{0});
        std::reverse_copy(external, external + external_size, native);
        if (format == Format::long_double) store(native, static_cast<long double>(load<Float128>(native)));
        external += external_size;
    };
    for_each_number(memory.base, memory.count, *memory.type, convert);
}

/// Calls convert(elements, their external bytes, host memory for them packed, and for those bytes), piece by piece.
void for_each_staged_piece(const Array& memory, const Buffer& external, auto convert) {
    const Count size = memory.type->size();
    const Count external_size = memory.type->external32_size();
    const Count step = std::clamp<Count>(DoubleBuffer::piece_bytes / size, 1, memory.count);
    const Scratch packed(step * size);
    const Scratch converted(step * external_size);
    for (Count first = 0; first < memory.count; first += step) {
        convert(memory.part(first, step), external.slice(first * external_size, step * external_size), packed.data(),
                converted.data());
    }
}

}  // namespace

void to_external32(const Array& memory, const Buffer& external) {
    if (!memory.on_device() && !external.on_device()) return encode(memory, nullptr, external.data());
    const auto convert = [](const Array& piece, const Buffer& place, std::byte* packed, std::byte* converted) {
        Buffer(piece).pack(packed);
        encode(piece, packed, converted);
        place.unpack(converted);
    };
    for_each_staged_piece(memory, external, convert);
}

void from_external32(const Buffer& external, const Array& memory, Count most_bytes) {
    if (!memory.on_device() && !external.on_device()) return decode(external.data(), memory, nullptr, most_bytes);
    const auto convert = [&](const Array& piece, const Buffer& source, std::byte* packed, std::byte* converted) {
        const Buffer place = Buffer(piece).first(most_bytes);
        source.pack(converted);
        decode(converted, piece, packed, place.size());
        place.unpack(packed);
        most_bytes -= place.size();
    };
    for_each_staged_piece(memory, external, convert);
}

}  // namespace chorus
