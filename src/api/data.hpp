// Buffer arguments, with their counts and datatypes. They are checked on demand, because many are significant only at
// a root, or only when not in place.
#pragma once

#include "api/arguments.hpp"
#include "gpu/driver.hpp"
#include "startup/driver_watch.hpp"

namespace chorus::api {

struct Memory {
    std::byte* address;
    const char* name;

    static Memory in(const void* address, const char* name) { return {displace(address, 0), name}; }
    static Memory out(const void* address, const char* name) { return in(address, name); }
    static Memory inout(const void* address, const char* name) { return in(address, name); }

    [[nodiscard]] bool in_place() const { return address == MPI_IN_PLACE; }

    [[nodiscard]] bool ordinary() const { return address != nullptr && !in_place(); }

    /// `count` elements, `offset` bytes in. A null address is MPI_BOTTOM, for datatypes that hold addresses.
    [[nodiscard]] Array array(Count count, const Datatype& type, Aint offset = 0) const {
        Array elements = as_if_on_host(count, type, offset);
        if (gpu::may_be_present()) [[unlikely]]
            elements.memory = classify(elements.base, count, type, address == nullptr);
        return elements;
    }

    [[nodiscard]] Array as_if_on_host(Count count, const Datatype& type, Aint offset) const {
        if (__builtin_expect(!ordinary(), 0)) {
            if ((in_place() || offset + type.true_bounds().lower == 0) && count > 0 && type.size() > 0)
                fail(Err::buffer, "{} is {}", name,
                     in_place() ? "MPI_IN_PLACE, which is not allowed here" : "a null pointer");
        }
        return {displace(address, offset), count, &type};
    }

    /// The same for plain bytes, unchecked.
    [[nodiscard]] Buffer bytes(Count size, Aint offset = 0) const {
        std::byte* base = displace(address, offset);
        return {base, size,
                gpu::may_be_present() ? classify(base, size, datatype(Basic::byte), false) : MemoryType::host};
    }
};

/// A checked buffer. Holding the datatype lets another thread free it meanwhile.
struct Typed {
    Ref<const Datatype> type;
    Buffer buffer;
};

struct Data {
    Memory memory;
    Named<Count> count;
    Named<MPI_Datatype> type;

    /// For `blocks` times the count.
    [[nodiscard]] Typed checked(Count blocks = 1) const {
        not_negative(count.value, count.name, Err::count);
        // Programs written for MPICH give no datatype where there is no data.
        const bool untyped = is_null<Datatype>(type.value) && count.value == 0;
        const Datatype& committed = CommittedType::in(untyped ? MPI_BYTE : type.value, type.name);
        Count elements = 0;
        Count bytes = 0;
        if (__builtin_mul_overflow(count.value, blocks, &elements) ||
            __builtin_mul_overflow(elements, committed.size(), &bytes)) {
            fail(Err::count, "{} is {}, which makes a buffer whose size overflows 64 bits", count.name, count.value);
        }
        // The driver comes last, so that the datatype's size need not be read and multiplied again after that call.
        Typed typed{committed, memory.as_if_on_host(elements, committed, 0)};
        if (gpu::may_be_present()) [[unlikely]]
            typed.buffer = typed.buffer.in(classify(memory.address, elements, committed, memory.address == nullptr));
        return typed;
    }

    /// The elements that checked() has made `typed` of.
    [[nodiscard]] Array array_of(const Typed& typed) const {
        return {memory.address, count.value, typed.type.get(),
                typed.buffer.on_device() ? MemoryType::device : MemoryType::host};
    }
};

/// A buffer with a count and a displacement for each rank. `Types` is one datatype, or an array of them.
template <class CountType, class Displacement, class Types>
struct Spread {
    Memory memory;
    ArrayArgument<const CountType> counts;
    ArrayArgument<const Displacement> displacements;
    Named<Types> types;
};

template <class Pointee, std::integral CountType>
Data bundle(Named<Pointee> address, Named<CountType> count, Named<MPI_Datatype> type) {
    return {Memory::in(address.value, address.name), {count.value, count.name}, type};
}

template <class Pointee, class CountType, class Displacement, class Types>
Spread<CountType, Displacement, Types> bundle(Named<Pointee> address, Named<const CountType*> counts,
                                              Named<const Displacement*> displacements, Named<Types> types) {
    return {Memory::in(address.value, address.name),
            {counts.value, counts.name},
            {displacements.value, displacements.name},
            types};
}

}  // namespace chorus::api
