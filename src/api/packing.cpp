// Packing, in the machine's own representation and in external32.
#include "api/entry.hpp"
#include "datatype/external32.hpp"
#include "engine/request/staging.hpp"
#include "process/log.hpp"

namespace chorus::api {
namespace {

/// The next `size` bytes of a packed buffer. Moves `position` past them.
template <class Position>
Buffer advance(Memory packed, Count capacity, Position& position, Count size) {
    if (position < 0 || position > capacity)
        fail(Err::arg, "position is {}, but {} has {} bytes", position, packed.name, capacity);
    if (size > capacity - position) {
        fail(Err::truncate, "the data takes {} bytes, but {} has only {} from position {} on", size, packed.name,
             capacity - position, position);
    }
    if (size > 0) required(packed.address, packed.name, Err::buffer);
    return packed.bytes(size, std::exchange(position, static_cast<Position>(position + size)));
}

void pack(const Data& data, Memory packed, Count capacity, auto& position, const Comm& /*comm*/) {
    const Buffer buffer = data.checked().buffer;
    copy(buffer, advance(packed, capacity, position, buffer.size()));
}

void unpack(Memory packed, Count capacity, auto& position, const Data& data, const Comm& /*comm*/) {
    const Buffer buffer = data.checked().buffer;
    copy(advance(packed, capacity, position, buffer.size()), buffer);
}

void pack_size(Count count, const Datatype& type, const Comm& /*comm*/, auto& size) {
    set_or_undefined(size, checked_product(count, type.size()));
}

Count external_size(std::string_view representation, Count count, const Datatype& type) {
    if (representation != "external32")
        fail(Err::unsupported_datarep, "datarep is '{}', but must be 'external32'", representation);
    return checked_product(count, type.external32_size());
}

void pack_external(std::string_view representation, const Data& data, Memory packed, Count capacity, Aint& position) {
    const Typed typed = data.checked();
    const Count size = external_size(representation, data.count.value, *typed.type);
    to_external32(data.array_of(typed), advance(packed, capacity, position, size));
}

void unpack_external(std::string_view representation, Memory packed, Count capacity, Aint& position, const Data& data) {
    const Typed typed = data.checked();
    const Count size = external_size(representation, data.count.value, *typed.type);
    from_external32(advance(packed, capacity, position, size), data.array_of(typed));
}

void pack_external_size(std::string_view representation, Count count, const Datatype& type, Aint& size) {
    size = external_size(representation, count, type);
}

}  // namespace
}  // namespace chorus::api

bool chorus_copy_on_device(void* to, const void* from, std::size_t size) {
    using namespace chorus;
    const Call call(__func__);
    if (process.lifecycle.users == 0) return false;  // The call that this is for will say so.
    try {
        const Buffer source = api::Memory::in(from, "an array section").bytes(size);
        const Buffer target = api::Memory::out(to, "an array section").bytes(size);
        if (!source.on_device() && !target.on_device()) return false;
        copy(source, target);
        return true;
    } catch (const gpu::Failure& failure) {
        abort_job(1, text("{}copying an array section: {}", speaker(), failure.what()), RankState::Phase::aborted,
                  false);
    }
}

#include "generated/packing.inc"
