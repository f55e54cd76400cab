#include "io/path.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "base/error.hpp"

namespace chorus {
namespace {

Err class_of_errno() {
    switch (errno) {
        case ENOENT: return Err::no_such_file;
        case EEXIST: return Err::file_exists;
        case EACCES:
        case EPERM: return Err::access;
        case EROFS: return Err::read_only;
        case ENOSPC:
        case EFBIG: return Err::no_space;
        case EDQUOT: return Err::quota;
        case EBUSY:
        case ETXTBSY: return Err::file_in_use;
        case EISDIR:
        case ELOOP:
        case ENAMETOOLONG:
        case ENOTDIR: return Err::bad_file;
        default: return Err::io;
    }
}

}  // namespace

std::string path_of(std::string_view filename) {
    constexpr std::string_view prefixes[] = {
        "beegfs:", "daos:", "gpfs:", "ime:", "lustre:", "nfs:", "panfs:", "pvfs2:", "quobyte:", "ufs:", "xfs:"};
    const std::size_t length = filename.find(':') + 1;
    const bool prefixed = std::ranges::count(prefixes, lower_case(filename.substr(0, length))) > 0;
    return std::string(prefixed ? filename.substr(length) : filename);
}

void revalidate_folders(const std::string& path) {
    const std::string whole = path.starts_with('/') ? path : "./" + path;
    for (std::size_t slash = whole.find('/'); slash < PATH_MAX; slash = whole.find('/', slash + 1)) {
        // Whatever is wrong with the path is reported by the call that uses it.
        struct statx facts{};
        statx(AT_FDCWD, whole.substr(0, slash + 1).c_str(), AT_STATX_FORCE_SYNC, STATX_MTIME, &facts);
    }
}

bool folder_is_on_nfs(const std::string& path) {
    const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
    struct statfs system{};
    return statfs(folder.c_str(), &system) == 0 && system.f_type == NFS_SUPER_MAGIC;
}

void delete_file(const std::string& path) {
    revalidate_folders(path);
    if (unlink(path.c_str()) != 0) fail_to("delete", path);
}

void fail_to(const char* action, const std::string& path) {
    fail_system(text("{} '{}'", action, path), class_of_errno());
}

}  // namespace chorus
