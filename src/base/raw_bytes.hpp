// Plain values as bytes: drawn at random, passed to other processes, and spelled in hexadecimal.
#pragma once

#include <sys/random.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/basics.hpp"
#include "base/error.hpp"

namespace chorus {

template <class T>
T draw_random() {
    T value{};
    if (getrandom(&value, sizeof value, 0) != sizeof value) fail_system("draw a random number");
    return value;
}

template <class T>
std::string_view raw_bytes(const T& value) {
    static_assert(std::has_unique_object_representations_v<T>);
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
T from_raw_bytes(std::string_view bytes) {
    if (bytes.size() != sizeof(T))
        fail(Err::other, "another process sent {} bytes instead of {}", bytes.size(), sizeof(T));
    return load<T>(bytes.data());
}

std::string to_hex(std::string_view bytes);

/// Nothing unless `digits` is what to_hex writes.
std::optional<std::string> from_hex(std::string_view digits);

}  // namespace chorus
