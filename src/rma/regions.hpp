// The memory that a process exposes in a window, and lists of places in it.
#pragma once

#include <map>
#include <span>

#include "base/basics.hpp"

namespace chorus::rma {

/// `repeats` blocks of `size` bytes, `stride` apart.
struct Stretch {
    Aint address;
    Count size;
    Count repeats;
    Aint stride;
};

/// Stretches of this process's memory as a frame lists them, with as much of a Buffer's interface as updates need.
class Stretches {
public:
    /// Fails unless the list holds `size` bytes. Its addresses count from `base`.
    Stretches(std::span<const std::byte> list, Count size, Aint base, bool may_be_on_device = false);

    [[nodiscard]] Count size() const { return size_; }
    void pack(std::byte* packed) const;
    void unpack(const std::byte* packed) const;

    template <class Visit>
    void for_each_stretch(Visit visit) const {
        for (std::size_t at = 0; at < list_.size(); at += sizeof(Stretch)) {
            const auto stretch = load<Stretch>(&list_[at]);
            visit(base_ + stretch.address, stretch.size, stretch.repeats, stretch.stride);
        }
    }

private:
    std::span<const std::byte> list_;
    Count size_;
    Aint base_;
    bool may_be_on_device_;
};

/// They may overlap. The standard forbids that, but MPICH allows it and programs have come to do it.
class Regions {
public:
    void add(Aint address, Count size);

    /// Says whether one began there. Of several, it removes one of the shortest.
    bool remove(Aint address);

    /// Whether every byte of a Buffer, or of Stretches, is in some region.
    template <class Place>
    [[nodiscard]] bool cover(const Place& place) const {
        bool covered = true;
        place.for_each_stretch([&](Aint address, Count size, Count repeats, Aint stride) {
            covered = covered && cover_stretch({address, size, repeats, stride});
        });
        return covered;
    }

private:
    [[nodiscard]] bool cover_stretch(const Stretch& stretch) const;
    [[nodiscard]] bool cover_range(Aint address, Count size) const;

    /// How many bytes from `address` on lie in one region that holds it. Zero if none does.
    [[nodiscard]] Count reach_from(Aint address) const;

    /// Sizes, by their number of bits and then by address. So a search knows how far back a region may begin, and does
    /// not step through the many small regions that a large one may hold.
    std::map<int, std::multimap<Aint, Count>> sizes_;
};

}  // namespace chorus::rma
