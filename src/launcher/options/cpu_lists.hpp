// The ways in which launchers write lists of CPUs, and Open MPI's rank files.
#pragma once

#include "launcher/common/messages.hpp"

namespace chorus::launcher {

/// "0-3,8", or with Hydra's separator "0-3+8".
CpuList parse_cpu_list(std::string_view list, bool logical, char separator = ',');

/// "0xf0" or "f0", of any length. The numbers are the kernel's.
CpuList parse_cpu_mask(std::string_view mask);

/// Both by rank.
struct RankFile {
    Words hosts;
    std::vector<CpuList> cpus;
};

/// Lines such as "rank 3=node1 slot=1:0-2", for cores 0 to 2 of socket 1, in any order.
RankFile parse_rank_file(std::string_view content, std::string_view file_name);

}  // namespace chorus::launcher
