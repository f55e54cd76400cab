// The addresses of one node's ranks as one short value. They differ in few bytes, such as a rank and a port, so each
// after the first is written as its differences from the first.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace chorus {

/// There is at least one address. Any may be empty.
std::string batch_of(std::span<const std::string> addresses);

/// Fails if `batch` is damaged, or has too few.
std::string address_in_batch(std::string_view batch, int index);

}  // namespace chorus
