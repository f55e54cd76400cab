#include "launcher/drop_in/foreign_mpi.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "launcher/drop_in/linkage.hpp"
#include "launcher/processes/keeper.hpp"
#include "os/descriptor.hpp"

namespace chorus::launcher {
namespace {

bool is_named_like_mpi(std::string_view file) { return file.substr(file.rfind('/') + 1).starts_with("libmpi"); }

/// By strings that survive stripping: a setting of MPICH and its derivatives, and a file of Open MPI's messages.
bool has_foreign_mpi(const std::string& path) {
    // A program that loads its MPI has none inside, and may be large.
    if (std::ranges::any_of(linkage_of(path).libraries, is_named_like_mpi)) return false;
    // In another case here, or mpiexec would find them in itself.
    const std::array marks{upper_case("mpir_cvar_bcast_short_msg_size"), lower_case("HELP-MPI-RUNTIME.TXT")};
    constexpr Count overlap = 64;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::string block(64 * KiB, '\0');
    for (Count offset = 0;; offset += std::ssize(block) - overlap) {
        const ssize_t size = pread(*file, block.data(), block.size(), offset);
        if (size <= 0 || (offset == 0 && !block.starts_with("\177ELF"))) return false;
        for (const std::string& mark : marks) {
            if (memmem(block.data(), size, mark.data(), mark.size()) != nullptr) return true;
        }
    }
}

/// The process's program, which is mapped first, and its MPI libraries unless the audit module has seen those.
void add_suspects(pid_t pid, Words& files) {
    const std::string maps = read_file(text("/proc/{}/maps", pid)).value_or("");
    const bool audited = maps.find("/chorus/redirect.so") != std::string::npos;
    for (bool first = true; const std::string_view line : split(maps, '\n')) {
        if (line.find('/') == std::string_view::npos) continue;
        const std::string_view file = line.substr(line.find('/'));
        if (std::exchange(first, false) || (!audited && is_named_like_mpi(file))) files.emplace_back(file);
    }
}

}  // namespace

std::optional<std::string> ForeignMpiWatch::look(const std::string& program, pid_t pid) {
    if (found_) return std::nullopt;
    Words files{program};
    if (pid != 0 && now() >= next_search_) {
        // Ever more rarely, because a job that uses no MPI should not pay for this.
        next_search_ = now() + (now() - started_) / 4;
        add_suspects(pid, files);
        for (const ProcessStatus& process : descendants_of(std::array{pid})) add_suspects(process.pid, files);
    }
    for (const std::string& file : files) {
        found_ = examined_.insert(file).second && has_foreign_mpi(file);
        if (found_) return file;
    }
    return std::nullopt;
}

}  // namespace chorus::launcher
