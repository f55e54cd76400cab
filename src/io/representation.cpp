#include "io/representation.hpp"

#include <algorithm>
#include <list>

#include "datatype/external32.hpp"
#include "datatype/parts.hpp"
#include "io/state.hpp"

namespace chorus {
namespace {

using Pieces = Datatype::Pieces;

Buffer external_bytes(const Array& memory, std::byte* filed) {
    return {filed, memory.count * memory.type->external32_size()};
}

void read_external32(const Array& memory, Count bytes, std::byte* filed) {
    from_external32(external_bytes(memory, filed), memory, bytes);
}

void write_external32(const Array& memory, Count /*bytes*/, std::byte* filed) {
    to_external32(memory, external_bytes(memory, filed));
}

std::list<Representation>& representations() {
    std::list<Representation>& all = process.files->representations;
    if (all.empty())
        all = {{"native"}, {"internal"}, {"external32", &Datatype::external32_size, read_external32, write_external32}};
    return all;
}

/// `type` as it lies in a file, given how its `parts` do.
Ref<Datatype> laid_out(const Datatype& type, const ByPart<Ref<Datatype>>& parts, const Representation& representation) {
    using enum Combiner;
    // Values are rows of bytes, so nothing is padded for alignment.
    if (type.basic() != nullptr) return make<Datatype>(Pieces{{datatype(Basic::byte), representation.size_of(type)}});
    const Combiner combiner = type.recipe.combiner;
    const bool array = combiner == subarray || combiner == darray;
    const bool in_elements = array || combiner == vector || combiner == indexed || combiner == indexed_block;

    std::optional<Datatype::Markers> markers;
    if (combiner == resized || type.predefined()) markers = type.markers();
    Pieces pieces = type.pieces();
    pieces.insert(pieces.end(), type.empty_pieces().begin(), type.empty_pieces().end());
    PoolVector<Block> blocks = type.listed_blocks();
    for (Datatype::Piece& piece : pieces) {
        const Aint unit = piece.type->extent();
        piece.type = parts.at(piece.type.get());
        if (!in_elements) continue;
        const auto scale = [&](Aint bytes) {
            return unit != 0 ? checked_product(bytes / unit, piece.type->extent()) : 0;
        };
        piece.displacement = scale(piece.displacement);
        piece.stride = scale(piece.stride);
        for (Block& block : blocks) block.displacement = scale(block.displacement);
        if (array) markers = Datatype::Bounds{0, scale(type.extent())};
    }
    if (!blocks.empty()) {
        const Datatype& element = *pieces.front().type;
        return make<Datatype>(element,
                              BlockList(std::ssize(blocks), element.extent(), [&](Count i) { return blocks[i]; }));
    }
    const bool pair = (combiner == named || combiner == value_index) && pieces.size() == 2;
    if (pair) pieces.back().displacement = pieces.front().type->size();
    return make<Datatype>(std::move(pieces), markers);
}

}  // namespace

const Representation& Representation::named(std::string_view name) {
    std::vector<std::string_view> names;
    for (const Representation& known : representations()) {
        if (known.name == name) return known;
        names.emplace_back(known.name);
    }
    fail(Err::unsupported_datarep, "datarep is '{}', but must be one of {}", name, join(names, ", "));
}

void Representation::add(Representation representation) {
    if (std::ranges::count(representations(), representation.name, &Representation::name) > 0)
        fail(Err::dup_datarep, "datarep is '{}', which exists already", representation.name);
    representations().push_back(std::move(representation));
}

Ref<const Datatype> Representation::in_file(const Datatype& type) const {
    if (native()) return type;
    const Ref<const Datatype> held(type);  // The program may free it while its callback runs.
    const auto lay_out = [&](const Datatype& part, const auto& parts) { return laid_out(part, parts, *this); };
    const Ref<Datatype> filed = for_each_part<Ref<Datatype>>(type, lay_out).at(&type);
    filed->commit();
    return filed;
}

Count size_in_memory(const Datatype& type, const Datatype& filed, Count bytes) {
    if (bytes == 0) return 0;
    // The two trees have the same shape, down to the values.
    Count size = 0;
    for (auto [native, stored] = std::pair(&type, &filed);;) {
        size += bytes / stored->size() * native->size();
        bytes %= stored->size();
        if (bytes == 0 || native->basic() != nullptr) return size;
        auto own = native->pieces().begin();
        auto piece = stored->pieces().begin();
        for (; bytes >= piece->blocks * piece->length * piece->type->size(); ++piece, ++own) {
            bytes -= piece->blocks * piece->length * piece->type->size();
            size += own->blocks * own->length * own->type->size();
        }
        native = own->type.get();
        stored = piece->type.get();
    }
}

}  // namespace chorus
