// Opening every connection at the start, instead of on first use.
#pragma once

namespace chorus {

class Worker;

/// All ranks call this together, before any has posted a receive.
void preconnect(Worker& worker);

}  // namespace chorus
