// Running CRIU, which makes and restores the images of processes.
#pragma once

#include "launcher/common/messages.hpp"
#include "os/descriptor.hpp"

namespace chorus::launcher {

class Criu {
public:
    /// Fails if it is not installed, or if this process lacks the privileges that it needs.
    Criu();

    /// Runs `criu ACTION` on the images in that folder, and says whether that has worked. It is for a child of the
    /// process that has made this object, and passes the `inherited` descriptors on.
    [[nodiscard]] bool run(const char* action, const std::string& images, const Words& options,
                           const std::vector<int>& inherited = {}) const;

    /// What it has said, or that child, about its failure.
    [[nodiscard]] std::string complaint() const;
    void complain(std::string_view why) const;

private:
    std::string program_;
    Descriptor log_;  ///< In memory, because a full disk may be what it has to tell of.
};

}  // namespace chorus::launcher
