#include "tools/profile/report/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"

namespace chorus::launcher {
namespace {

/// Some file systems mark every file as executable, so the content counts too.
bool is_program(const std::string& path) {
    struct stat facts{};
    if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode) || (facts.st_mode & S_IXUSR) == 0) return false;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    char first = 0;
    return read(*file, &first, 1) == 1 && first != '<' && first != '{';
}

}  // namespace

OutputFile::OutputFile(std::string path, std::string_view flag) : path_(std::move(path)) {
    if (is_program(path_))
        fail(Err::arg, "{} would overwrite the program {}; give it the name of a file to write", flag, path_);
    made_here_ = access(path_.c_str(), F_OK) != 0;
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    if (!file_) fail_system(text("write {} for {}", path_, flag));
}

OutputFile::~OutputFile() {
    if (made_here_ && !written_) unlink(path_.c_str());
}

void OutputFile::append(std::string_view bytes) {
    // A pipe or a terminal has no length to cut.
    const bool emptied = std::exchange(written_, true) || ftruncate(*file_, 0) == 0 || errno == EINVAL;
    if (!emptied || !write_all(*file_, bytes)) fail_system("write " + path_);
}

bool OutputFile::is_same_as(const OutputFile& other) const {
    struct stat ours{};
    struct stat theirs{};
    return fstat(*file_, &ours) == 0 && fstat(*other.file_, &theirs) == 0 && S_ISREG(ours.st_mode) &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

}  // namespace chorus::launcher
