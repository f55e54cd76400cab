#include "io/representation.hpp"

#include <algorithm>
#include <list>
#include <unordered_map>

#include "datatype/external32.hpp"

namespace chorus {
namespace {

using Pieces = std::vector<Datatype::Piece>;

void read_external32(const Array& memory, Count bytes, std::byte* filed) {
    from_external32(filed, memory.base, memory.count, *memory.type, bytes);
}

void write_external32(const Array& memory, Count /*bytes*/, std::byte* filed) {
    to_external32(memory.base, memory.count, *memory.type, filed);
}

std::list<Representation>& representations() {
    static Immortal<std::list<Representation>> all(std::list<Representation>{
        {"native"}, {"internal"}, {"external32", external32_size, read_external32, write_external32}});
    return *all;
}

/// `type`, which is laid out in multiples of `element`, with `filed` in its place.
Ref<Datatype> rescaled(const Datatype& type, const Datatype& element, const Ref<Datatype>& filed, bool array) {
    const auto scale = [&](Aint bytes) {
        return element.extent() != 0 ? checked_product(bytes / element.extent(), filed->extent()) : 0;
    };
    Pieces pieces = type.pieces();
    for (Datatype::Piece& piece : pieces) {
        piece.type = piece.type.get() == &element ? filed : rescaled(*piece.type, element, filed, array);
        piece.displacement = scale(piece.displacement);
        piece.stride = scale(piece.stride);
    }
    const Datatype::Bounds whole{0, scale(type.extent())};
    return make<Datatype>(std::move(pieces), array ? std::optional(whole) : std::nullopt);
}

/// Works out each part of a datatype once, however often it occurs.
class Layout {
public:
    explicit Layout(const Representation& representation) : representation_(representation) {}

    Ref<Datatype> of(const Datatype& type) {
        Ref<Datatype>& known = known_[&type];
        if (!known) known = work_out(type);
        return known;
    }

private:
    Ref<Datatype> work_out(const Datatype& type) {
        using enum Combiner;
        // Values are rows of bytes, so nothing is padded for alignment.
        if (type.basic() != nullptr)
            return make<Datatype>(Pieces{{datatype(Basic::byte), representation_.size_of(type)}});
        const Combiner combiner = type.recipe.combiner;
        const auto& parts = type.recipe.types;
        const bool array = combiner == subarray || combiner == darray;
        if (array || combiner == vector || combiner == indexed || combiner == indexed_block)
            return rescaled(type, *parts.front(), of(*parts.front()), array);

        Pieces pieces = type.pieces();
        for (Datatype::Piece& piece : pieces) piece.type = of(*piece.type);
        const bool pair = (combiner == named || combiner == value_index) && pieces.size() == 2;
        if (pair) pieces.back().displacement = pieces.front().type->size();
        // A part without data is not among the pieces, and can only be there to set bounds.
        const bool marked = std::ranges::any_of(parts, [](const auto& part) { return part->size() == 0; });
        return make<Datatype>(std::move(pieces),
                              combiner == resized || marked ? std::optional(type.bounds()) : std::nullopt);
    }

    const Representation& representation_;
    std::unordered_map<const Datatype*, Ref<Datatype>> known_;
};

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
    const Ref<Datatype> filed = Layout(*this).of(type);
    filed->commit();
    return filed;
}

Count size_in_memory(const Datatype& type, const Datatype& filed, Count bytes) {
    if (bytes == 0) return 0;
    Count size = bytes / filed.size() * type.size();
    bytes %= filed.size();
    for (std::size_t i = 0; i < type.pieces().size() && bytes > 0; ++i) {
        const Datatype::Piece& piece = filed.pieces()[i];
        const Count taken = std::min(bytes, piece.blocks * piece.length * piece.type->size());
        size += size_in_memory(*type.pieces()[i].type, *piece.type, taken);
        bytes -= taken;
    }
    return size;
}

}  // namespace chorus
