#include "os/users_file.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace chorus {

std::vector<std::string_view> lines_of(std::string_view content, std::string_view file_name) {
    if (content.find('\0') != std::string_view::npos)
        fail(Err::arg, "{} is not plain text; save it as UTF-8", file_name);
    std::vector<std::string_view> lines;
    while (!content.empty()) {
        // Files that were joined with `cat` have such a mark on later lines too.
        if (constexpr std::string_view mark = "\xEF\xBB\xBF"; content.starts_with(mark))
            content.remove_prefix(mark.size());
        lines.push_back(content.substr(0, content.find_first_of("\r\n")));
        content.remove_prefix(lines.back().size());
        content.remove_prefix(content.starts_with("\r\n") ? 2 : std::min<std::size_t>(content.size(), 1));
    }
    return lines;
}

}  // namespace chorus
