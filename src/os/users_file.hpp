// Files that users write.
#pragma once

#include <string_view>
#include <vector>

namespace chorus {

/// Without a byte-order mark and line ends of any convention. Fails for UTF-16 and other binary data.
std::vector<std::string_view> lines_of(std::string_view content, std::string_view file_name);

}  // namespace chorus
