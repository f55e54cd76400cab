#include "launcher/debugger/process_table.hpp"

#include <sys/epoll.h>
#include <unistd.h>

#include "base/encoding.hpp"
#include "launcher/processes/keeper.hpp"

extern "C" {
#include "launcher/debugger/mpir.h"
}

namespace chorus::launcher {

ProcessTable::ProcessTable(JobMap& map) : map_(map), file_(create_shared_file("chorus-processes")) {
    map.spec.awaits_debugger = MPIR_being_debugged != 0;
}

void ProcessTable::show() {
    std::string bytes(lseek(*file_, 0, SEEK_END), '\0');
    if (bytes.empty()) return;  // The call has not come from the front end.
    if (pread(*file_, bytes.data(), bytes.size(), 0) == std::ssize(bytes)) {
        MPIR_proctable_size = 0;  // A debugger may attach at any moment.
        std::atomic_signal_fence(std::memory_order_seq_cst);
        shown_ = decoded<std::vector<Processes>>(bytes);
        if (MPIR_proctable == nullptr) MPIR_proctable = new MPIR_PROCDESC[map_.spec.placements.size()];
        for (Processes& some : shown_) {
            for (std::size_t i = 0; const Rank rank : some.ranks) {
                std::string& host = map_.hosts[map_.spec.placements[rank].host].name;
                MPIR_proctable[rank] = {host.data(), some.file.data(), some.pids[i++]};
            }
        }
        std::atomic_signal_fence(std::memory_order_seq_cst);
        MPIR_proctable_size = static_cast<int>(map_.spec.placements.size());
        if (MPIR_debug_state == MPIR_NULL) {
            MPIR_debug_state = MPIR_DEBUG_SPAWNED;
            MPIR_Breakpoint();
        }
    }
    write_all(*receipts_.theirs, "r");
}

ProcessTable::Writer::Writer(ProcessTable& table, EventLoop& loop, std::function<void()> resume)
    : table_(table),
      resume_(table.map_.spec.awaits_debugger ? std::move(resume) : nullptr),
      receipts_(loop, std::move(table.receipts_.ours), EPOLLIN, [this](std::uint32_t /*events*/) {
          if (std::string receipt; read_some(*receipts_, receipt).value_or(0) == 0) return false;
          keeper_is_reading_ = false;
          if (resume_) std::exchange(resume_, nullptr)();
          write();
          return true;
      }) {}

void ProcessTable::Writer::hear(Processes processes) {
    ranks_heard_ += processes.ranks.size();
    heard_.push_back(std::move(processes));
    write();
}

void ProcessTable::Writer::begin_again() {
    heard_.clear();
    ranks_heard_ = 0;
}

void ProcessTable::Writer::write() {
    if (keeper_is_reading_ || ranks_heard_ < table_.map_.spec.placements.size()) return;
    const std::string bytes = encoded(std::move(heard_));
    begin_again();
    keeper_is_reading_ = pwrite(*table_.file_, bytes.data(), bytes.size(), 0) == std::ssize(bytes);
    if (keeper_is_reading_) {
        call_keeper();
    } else if (resume_) {
        fail_system("write the table of processes for the debugger");
    }
}

}  // namespace chorus::launcher
