// Outliving another library's call of abort().
#pragma once

#include <functional>

namespace chorus {

/// Runs `work` on a thread of its own, which ends where it stands if it calls abort(). Says whether it has. Whatever
/// it had locked or allocated then stays so. Only one call may be under way, and `work` must not throw.
bool aborts(const std::function<void()>& work);

}  // namespace chorus
