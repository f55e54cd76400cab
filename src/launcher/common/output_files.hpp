// The files that ranks' output goes to. There may be more of them than a process can hold open.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "os/descriptor.hpp"

namespace chorus::launcher {

class OutputFiles {
public:
    /// The file's number. The first call for a path empties the file, or makes it and its folders, or fails.
    /// With `appends`, it keeps what the file has.
    int create(const std::string& path, bool appends = false);

    void append(int file, std::string_view bytes);

    [[nodiscard]] std::size_t size() const { return paths_.size(); }

    /// What went wrong in the first `append` that failed; else empty.
    [[nodiscard]] const std::string& error() const { return error_; }

private:
    const Descriptor& opened(int file, int flags);

    std::vector<std::string> paths_;
    std::map<std::string, int> numbers_;
    std::map<int, Descriptor> open_;
    std::string error_;
};

}  // namespace chorus::launcher
