// Type signatures, in a few words whatever their length, so that they can be sent and compared.
#pragma once

#include <array>
#include <string>

#include "datatype/parts.hpp"

namespace chorus::tools {

class Signature {
public:
    Signature() = default;

    /// Of the first `bytes` bytes of an array of `type`.
    Signature(const Datatype& type, Count bytes);

    [[nodiscard]] Count bytes() const { return bytes_; }

    /// Equal for the same sequence of predefined types, however it was put together.
    [[nodiscard]] std::uint64_t fingerprint() const { return hash_; }

    /// It holds MPI_PACKED or MPI_BYTE, which may stand for anything.
    [[nodiscard]] bool untyped() const { return untyped_; }

    /// "2 MPI_INT, 1 MPI_DOUBLE"
    [[nodiscard]] std::string spelled() const;

private:
    struct Stretch {
        Basic type;
        Count values;
    };

    static Signature of_element(const Datatype& type, const ByPart<Signature>& parts);
    void append(Signature more, Count times = 1);
    void append_once(const Signature& more);

    Count bytes_ = 0;
    std::uint64_t hash_ = 0;   ///< A polynomial with the types as its coefficients, so two can be joined.
    std::uint64_t shift_ = 1;  ///< Its variable, to the power of the number of values.
    std::array<Stretch, 4> start_{};
    std::size_t stretches_ = 0;
    bool goes_on_ = false;  ///< Beyond `start_`.
    bool untyped_ = false;
};

}  // namespace chorus::tools
