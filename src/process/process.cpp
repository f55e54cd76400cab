#include "process/process.hpp"

namespace chorus {

alignas(cache_line) constinit Process process;

}  // namespace chorus
