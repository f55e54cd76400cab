// Suppressions files, as people write them.
#pragma once

#include "launcher/common/messages.hpp"
#include "tools/check/records.hpp"

namespace chorus::launcher {

/// Puts the files' entries into the environment, for class Suppressions. Fails for a bad line, which it names.
void load_suppressions(const Words& files);

/// A line for such a file that silences the mistake there. It has no line numbers, addresses, folders or versions.
std::string suppression_for(Mistake mistake, const CallSite& site);

}  // namespace chorus::launcher
