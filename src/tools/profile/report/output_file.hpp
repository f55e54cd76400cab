// A file that mpiexec writes for a job. It is opened before the job starts, so that a bad name wastes no run, and what
// it held is kept until there is something to put in its place.
#pragma once

#include <string>
#include <string_view>

#include "base/basics.hpp"
#include "os/descriptor.hpp"

namespace chorus::launcher {

class OutputFile : Pinned {
public:
    /// Fails if it cannot be written, or is a program: its name may have been meant as the one to run.
    OutputFile(std::string path, std::string_view flag);
    ~OutputFile();

    /// Fails if the bytes cannot be written.
    void append(std::string_view bytes);

    [[nodiscard]] bool is_same_as(const OutputFile& other) const;
    [[nodiscard]] const std::string& path() const { return path_; }

private:
    std::string path_;
    Descriptor file_;
    bool made_here_ = false;
    bool written_ = false;
};

}  // namespace chorus::launcher
