// The standard's definition of a datatype, taken literally: a list of basic values and their displacements.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "support/cases.hpp"

namespace test {

using Bytes = std::vector<unsigned char>;

struct TypeMap {
    struct Value {
        MPI_Aint displacement;
        int size;  ///< Also its alignment.
    };
    struct Bounds {
        MPI_Aint lower;
        MPI_Aint upper;
    };

    /// Adds `length` consecutive elements of `element`, from `displacement` on.
    void add(const TypeMap& element, MPI_Aint displacement, MPI_Count length = 1);

    [[nodiscard]] MPI_Count size() const;
    [[nodiscard]] Bounds true_bounds() const;
    [[nodiscard]] Bounds bounds() const;
    [[nodiscard]] MPI_Aint extent() const { return bounds().upper - bounds().lower; }
    /// The displacement of each byte, in packing order.
    [[nodiscard]] std::vector<MPI_Aint> bytes() const;

    std::vector<Value> values;
    std::optional<MPI_Aint> lower_marker = std::nullopt;  ///< The lowest.
    std::optional<MPI_Aint> upper_marker = std::nullopt;  ///< The highest.
    std::optional<Bounds> parts = std::nullopt;  ///< Beyond the standard: the whole also covers its parts' padding.
};

}  // namespace test
