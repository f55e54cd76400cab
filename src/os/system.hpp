// This process's surroundings: its machine, folder, file and environment.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/basics.hpp"

namespace chorus {

std::string host_name();
std::uint64_t kernel_id();  ///< Equal for processes that share a kernel. Zero if it cannot be read.

/// What `uname -m` prints.
std::string host_architecture();

/// Whether the running kernel is older than a release such as "5.13".
bool kernel_is_before(const char* release);

/// In bytes, with swap space.
Count machine_memory();

/// Empty if the directory has been removed.
std::string current_directory();

/// The same file, whatever the working directory is later.
std::string absolute(const std::string& path);

/// The absolute path of this program.
std::string own_executable();

/// The content of a file that the user has named, as the `what`. Fails if it is unreadable or past the limit.
std::string read_users_file(const std::string& path, std::string_view what);
inline constexpr std::size_t largest_users_file_in_mib = 64;

/// Each NAME=value of this process's environment, which may be none at all after clearenv.
std::vector<std::string_view> own_environment();

/// Empty if it is not set.
std::string_view value_of_variable(const char* name);

/// Also empties the variable, to hide it from our children. Unlike unsetenv, that is safe while other threads read it.
std::string take_variable(const char* name);

/// A child's arguments or environment, as exec takes them.
std::vector<char*> pointers_to(std::span<const std::string> words);

}  // namespace chorus
