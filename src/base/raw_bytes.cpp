#include "base/raw_bytes.hpp"

namespace chorus {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

}  // namespace

std::string to_hex(std::string_view bytes) {
    std::string digits;
    for (const unsigned char byte : bytes) digits += {hex_digits[byte >> 4], hex_digits[byte & 15]};
    return digits;
}

std::optional<std::string> from_hex(std::string_view digits) {
    if (digits.size() % 2 != 0 || digits.find_first_not_of(hex_digits) != std::string_view::npos) return std::nullopt;
    std::string bytes;
    for (; !digits.empty(); digits.remove_prefix(2)) {
        bytes += static_cast<char>(hex_digits.find(digits[0]) << 4 | hex_digits.find(digits[1]));
    }
    return bytes;
}

}  // namespace chorus
