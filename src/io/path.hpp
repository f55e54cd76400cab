// Files' names, and errno turned into MPI's error classes.
#pragma once

#include <string>
#include <string_view>

namespace chorus {

/// Without a prefix such as "ufs:", by which other MPIs choose a file system's driver.
std::string path_of(std::string_view filename);

/// An NFS client trusts what it has cached about a name, even that there is no such file, until it notices that the
/// folder has changed, which can take a minute. This makes it look at each folder on the way now.
void revalidate_folders(const std::string& path);

bool folder_is_on_nfs(const std::string& path);

void delete_file(const std::string& path);

/// Fails with "cannot <action> '<path>': <what errno says>".
[[noreturn]] void fail_to(const char* action, const std::string& path);

}  // namespace chorus
