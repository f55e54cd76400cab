// What --check and --profile do at the start and the end of each of the program's calls.
#pragma once

#include "engine/progress/call.hpp"

namespace chorus::tools {

class CallWatcher final : public CallObserver {
public:
    void entered(const Call& call) override;
    void leaving(const Call& call) override;
};

}  // namespace chorus::tools
