#include "engine/needs.hpp"

#include <algorithm>
#include <map>

#include "process/short_lock.hpp"

namespace chorus {

struct ExternalWaits {
    std::map<const char*, Count> by_reason;
};

ExternalWait::ExternalWait(const char* reason) : reason_(reason) {
    const ShortLock lock;
    ++process.external_waits->by_reason[reason];
}

ExternalWait::~ExternalWait() {
    const ShortLock lock;
    --process.external_waits->by_reason[reason_];
}

const char* ExternalWait::reason_now() {
    const ShortLock lock;
    const auto& counts = process.external_waits->by_reason;
    const auto live = std::ranges::find_if(counts, [](const auto& reason) { return reason.second > 0; });
    return live != counts.end() ? live->first : nullptr;
}

}  // namespace chorus
