// Memory that holds values in the layout of some datatype, beside a model of what it should hold.
#pragma once

#include <source_location>

#include "random/step.hpp"

namespace test {

/// Where the values of one element of a datatype are. All distances are in values.
struct Layout {
    int values;
    std::array<int, 4> offsets;
    int extent;  ///< Differs between layouts.
    MPI_Datatype (*make)();

    int position(int index) const { return index / values * extent + offsets[index % values]; }
    int span(int length) const { return length / values * extent; }
};

const Layout& plain_layout();
const Layout& any_layout(Random& random, int length);  ///< One in which `length` values are whole elements.
const Layout& layout_of(MPI_Datatype type);

class Buffer {
public:
    /// Room for `length` values: its own, or else at `memory`.
    Buffer(const Layout& layout, int length, void* memory = nullptr);
    Buffer(Step& step, int length) : Buffer(any_layout(step.own, length), length) {}
    Buffer(Step& step, const Values& values) : Buffer(step, values.size()) { fill(values); }
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer();

    Value* data() const { return memory_; }
    int count() const { return elements(length_); }
    int elements(int length) const { return length / layout_.values; }
    MPI_Datatype type() const { return type_; }

    void fill(const Values& values, int at = 0);    ///< Writes the memory and the model.
    void expect(const Values& values, int at = 0);  ///< Writes the model.
    Values read() const;

    /// The memory is as the model says, including the gaps in the datatype.
    void check(std::source_location caller = std::source_location::current()) const;
    void check(const Values& values, std::source_location caller = std::source_location::current());

private:
    void scatter(const Values& values, int at, Value* to) const;

    const Layout& layout_;
    int length_;
    Values model_;
    Values storage_;
    Value* memory_;
    MPI_Datatype type_;
};

}  // namespace test

/// A buffer as three arguments of an MPI call.
#define TRIPLE(buffer) (buffer).data(), (buffer).count(), (buffer).type()
