#include "base/printable.hpp"

#include <bit>

#include "base/text.hpp"

namespace chorus {
namespace {

/// The bytes of the first character, or 0 if it is malformed or a control.
std::size_t harmless_length(std::string_view rest) {
    const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(rest[i]); };
    if (byte(0) < 0x80) return byte(0) >= ' ' && byte(0) != 0x7f ? 1 : 0;
    const auto length = static_cast<std::size_t>(std::countl_one(byte(0)));
    if (length < 2 || length > 4 || length > rest.size()) return 0;
    char32_t code = byte(0) & (0x7f >> length);
    for (std::size_t i = 1; i < length; ++i) {
        if (byte(i) >> 6 != 2) return 0;
        code = code << 6 | (byte(i) & 0x3f);
    }
    const bool reorders_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < 0xa0 || reorders_text ? 0 : length;
}

}  // namespace

std::string printable(std::string_view original) {
    std::string safe;
    while (!original.empty()) {
        const std::size_t length = harmless_length(original);
        safe += length > 0 ? original.substr(0, length) : text("\\x{:02x}", static_cast<unsigned char>(original[0]));
        original.remove_prefix(length > 0 ? length : 1);
    }
    return safe;
}

std::string abridged(std::string_view message) {
    constexpr std::size_t kept = 400;
    if (message.size() <= 4 * kept) return std::string(message);
    return text("{} [...] {}", printable(message.substr(0, kept)), printable(message.substr(message.size() - kept)));
}

}  // namespace chorus
