// A collective's buffer, with everything that describes it, for any count and datatype of one signature.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "support/cases.hpp"

namespace test {

/// All data is made of these. Their 12 bytes divide no segment or cell, so algorithms have to cut through them.
using Unit = std::array<unsigned, 3>;

/// The unit at each index of a block.
using Content = std::function<Unit(int)>;

/// The same on every rank.
unsigned hash(std::initializer_list<unsigned> parts);

/// One way to lay units out in memory.
struct Layout {
    MPI_Datatype type;
    int elements;                ///< Of `type`, in a unit.
    int stride;                  ///< From one unit to the next, in words.
    std::array<int, 3> offsets;  ///< Of a unit's words.

    /// The first is plain MPI_UNSIGNED. Others have gaps, and lower bounds on either side of zero.
    static const std::vector<Layout>& all();
    static const Layout& pick(unsigned choice) { return all()[choice % all().size()]; }

    [[nodiscard]] Unit load(const void* base, MPI_Count index) const;
    void store(void* base, MPI_Count index, const Unit& unit) const;
};

/// An array that passes for int in the usual functions, and for MPI_Count or MPI_Aint in the large-count ones.
class Numbers {
public:
    void add(int number) {
        narrow_.push_back(number);
        wide_.push_back(number);
    }
    operator const int*() const { return narrow_.data(); }
    operator const std::int64_t*() const { return wide_.data(); }

private:
    std::vector<int> narrow_;
    std::vector<std::int64_t> wide_;
};

/// The send or receive side of a call. By default it is not significant, and its arguments are invalid.
class Side {
public:
    enum Shape {
        array,    ///< For reductions: blocks one after another, in the layout's own datatype.
        uniform,  ///< The same, but a block may be one element of a datatype of its own, even one of no size.
        spread,   ///< Blocks last to first, with gaps between them.
        mixed,    ///< The same, each in another layout, with displacements in bytes.
    };

    Side() = default;
    /// `lengths` counts units. `choice` picks the layout.
    Side(Shape shape, const std::vector<int>& lengths, unsigned choice);
    static Side in_place();

    /// Sets all memory, gaps too, to a marker.
    void clear();
    /// Writes a block. Unless `expect` says otherwise, it has to stay so.
    void fill(int block, const Content& content);
    void expect(int block, const Content& content);
    /// All memory, gaps too, is as expected.
    void check() const;
    /// Lets a block hold anything from unit `first` on.
    void ignore(int block, int first);
    /// Pending and persistent calls must not depend on the handle.
    void free_own_type();

    void* buffer = nullptr;
    int count = -1;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    Numbers counts;
    Numbers displacements;
    std::vector<MPI_Datatype> types;

private:
    struct Block {
        const Layout* layout;
        int start;  ///< In words.
        int length;
    };

    void write(std::vector<unsigned>& image, int block, const Content& content) const;

    std::vector<Block> blocks_;
    std::vector<unsigned> memory_;
    std::vector<unsigned> expected_;
    bool owns_type_ = false;
};

}  // namespace test
