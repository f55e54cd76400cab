// Structures as bytes, for another process of the same release and byte order. A structure is made of scalars,
// strings, vectors and other structures, and lists its members in `fields`.
#pragma once

#include <string>
#include <string_view>
#include <tuple>

#include "base/basics.hpp"
#include "base/error.hpp"

namespace chorus {

using EncodedLength = std::uint32_t;

template <class T>
concept Sequence = requires(T sequence) { sequence.resize(0); };

template <class T>
void encode(std::string& to, T& value) {
    if constexpr (std::is_scalar_v<T>) {
        to.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (Sequence<T>) {
        auto length = static_cast<EncodedLength>(value.size());
        encode(to, length);
        if constexpr (std::is_same_v<T, std::string>) {
            to += value;
        } else {
            for (auto& element : value) encode(to, element);
        }
    } else {
        std::apply([&](auto&... fields) { (encode(to, fields), ...); }, value.fields());
    }
}

inline std::string_view take_bytes(std::string_view& from, std::size_t size) {
    if (size > from.size()) fail(Err::other, "a message is cut short");
    return std::exchange(from, from.substr(size)).substr(0, size);
}

template <class T>
void decode(std::string_view& from, T& value) {
    if constexpr (std::is_scalar_v<T>) {
        value = load<T>(take_bytes(from, sizeof value).data());
    } else if constexpr (Sequence<T>) {
        EncodedLength length = 0;
        decode(from, length);
        if constexpr (std::is_same_v<T, std::string>) {
            value = take_bytes(from, length);
        } else {
            while (value.size() < length) decode(from, value.emplace_back());
        }
    } else {
        std::apply([&](auto&... fields) { (decode(from, fields), ...); }, value.fields());
    }
}

template <class T>
std::string encoded(T value) {
    std::string bytes;
    encode(bytes, value);
    return bytes;
}

template <class T>
T decoded(std::string_view bytes) {
    T value{};
    decode(bytes, value);
    return value;
}

}  // namespace chorus
