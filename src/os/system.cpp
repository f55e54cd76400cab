#include "os/system.hpp"

#include <fcntl.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "base/basics.hpp"
#include "base/error.hpp"
#include "os/descriptor.hpp"

namespace chorus {
namespace {

utsname system_names() {
    utsname names{};
    uname(&names);
    return names;
}

}  // namespace

std::string host_name() { return system_names().nodename; }
std::string host_architecture() { return system_names().machine; }
bool kernel_is_before(const char* release) { return strverscmp(system_names().release, release) < 0; }

std::uint64_t kernel_id() { return fingerprint_of(read_file("/proc/sys/kernel/random/boot_id").value_or("")); }

Count machine_memory() {
    struct sysinfo machine{};
    sysinfo(&machine);
    return static_cast<Count>((machine.totalram + machine.totalswap) * machine.mem_unit);
}

std::string current_directory() {
    std::array<char, PATH_MAX> path{};
    return getcwd(path.data(), path.size()) != nullptr ? path.data() : "";
}

std::string absolute(const std::string& path) {
    const std::string folder = path.starts_with('/') ? "" : current_directory();
    return folder.empty() ? path : text("{}/{}", folder, path);
}

std::string own_executable() {
    std::array<char, PATH_MAX> path{};
    if (readlink("/proc/self/exe", path.data(), path.size() - 1) < 0) fail_system("find this program's file in /proc");
    return path.data();
}

std::string read_users_file(const std::string& path, std::string_view what) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string content;
    std::array<char, 4 * KiB> block{};
    while (const ssize_t size = file ? read(*file, block.data(), block.size()) : -1) {
        if (size < 0 && errno != EINTR) fail_system(text("read the {} {}", what, path), Err::arg);
        if (size > 0) content.append(block.data(), size);
        if (content.size() > largest_users_file_in_mib * MiB)
            fail(Err::arg, "the {} {} is larger than {} MiB, which is the limit", what, path,
                 largest_users_file_in_mib);
    }
    return content;
}

std::vector<std::string_view> own_environment() {
    std::vector<std::string_view> assignments;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) assignments.emplace_back(*entry);
    return assignments;
}

std::string_view value_of_variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::string take_variable(const char* name) {
    char* value = std::getenv(name);
    if (value == nullptr) return {};
    std::string taken = value;
    *value = '\0';
    return taken;
}

std::vector<char*> pointers_to(std::span<const std::string> words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

}  // namespace chorus
