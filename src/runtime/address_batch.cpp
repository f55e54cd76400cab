// An address is a list of runs, ended by an empty one. A run is two counts of one byte each, and then literal bytes.
// The counts say how many bytes are as in the first address, at the same place, and how many are literal.
#include "runtime/address_batch.hpp"

#include "base/encoding.hpp"

namespace chorus {
namespace {

constexpr std::size_t longest_run = UINT8_MAX;

void append_differences(std::string& batch, std::string_view address, std::string_view first) {
    std::size_t done = 0;
    const auto take_while = [&](bool alike) {
        const std::size_t start = done;
        while (done < address.size() && done - start < longest_run &&
               (done < first.size() && address[done] == first[done]) == alike)
            ++done;
        return address.substr(start, done - start);
    };
    for (bool ended = false; !ended;) {
        const std::string_view same = take_while(true);
        const std::string_view literal = take_while(false);
        batch.append({static_cast<char>(same.size()), static_cast<char>(literal.size())}).append(literal);
        ended = same.empty() && literal.empty();
    }
}

std::string take_address(std::string_view& batch, std::string_view first) {
    std::string address;
    while (true) {
        const auto same = load<std::uint8_t>(take_bytes(batch, 1).data());
        const auto literal = load<std::uint8_t>(take_bytes(batch, 1).data());
        if (same == 0 && literal == 0) return address;
        std::string_view rest_of_first = first.substr(std::min(address.size(), first.size()));
        address.append(take_bytes(rest_of_first, same)).append(take_bytes(batch, literal));
    }
}

}  // namespace

std::string batch_of(std::span<const std::string> addresses) {
    std::string batch;
    append_differences(batch, addresses.front(), "");
    for (const std::string& address : addresses.subspan(1)) append_differences(batch, address, addresses.front());
    return batch;
}

std::string address_in_batch(std::string_view batch, int index) {
    const std::string first = take_address(batch, "");
    std::string address = first;
    for (int i = 0; i < index; ++i) address = take_address(batch, first);
    return address;
}

}  // namespace chorus
