#include "os/installation.hpp"

#include <charconv>
#include <cstdint>

#include "base/text.hpp"
#include "os/descriptor.hpp"

namespace chorus {

std::optional<std::string> installation_folder() {
    // The kernel is asked, because the loader may know this library by the name of the MPI whose place it has taken.
    const auto here = reinterpret_cast<std::uintptr_t>(&installation_folder);
    const std::string maps = read_file("/proc/self/maps").value_or("");
    for (const std::string_view line : split(maps, '\n')) {
        std::uintptr_t end = 0;
        const std::string_view digits = line.substr(line.find('-') + 1);
        std::from_chars(digits.data(), digits.data() + digits.size(), end, 16);
        if (end <= here) continue;
        std::string_view path = line.substr(std::min(line.find('/'), line.size()));
        const auto go_up = [&] { path = path.substr(0, path.rfind('/')); };
        go_up();
        if (path.ends_with("/lib/chorus/mpich") || path.ends_with("/lib/chorus/openmpi")) {
            go_up();
            go_up();
        }
        go_up();
        return std::string(path);
    }
    return std::nullopt;
}

}  // namespace chorus
