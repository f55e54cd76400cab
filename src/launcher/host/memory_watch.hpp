// A rank that the kernel kills for lack of memory shows only SIGKILL. The count in our control group tells why.
#pragma once

#include <optional>
#include <string>

#include "base/text.hpp"
#include "os/control_groups.hpp"

namespace chorus::launcher {

class MemoryWatch {
public:
    /// What to tell the user, if there have been such kills since the last look.
    std::optional<std::string> look(std::string_view host) {
        const Count before = std::exchange(kills_, oom_kills());
        if (kills_ <= before) return std::nullopt;
        const std::optional<Count> limit = memory_limit();
        return text("out of memory on {}: the kernel has killed {} process{} in the job's control group, which {}",
                    host, kills_ - before, kills_ - before == 1 ? "" : "es",
                    limit ? text("is limited to {} MiB", divide_up(*limit, MiB)) : "has no limit but the machine's");
    }

private:
    Count kills_ = oom_kills();
};

}  // namespace chorus::launcher
