// Shows a parallel debugger which process is which rank (mpir.h). The front end hears that from the hosts, but a
// debugger looks in the keeper. So this is made before the keeper forks, and has a side for each of the two.
#pragma once

#include <optional>

#include "launcher/common/job_map.hpp"
#include "launcher/processes/child.hpp"
#include "os/event_loop.hpp"

namespace chorus::launcher {

class ProcessTable : Pinned {
public:
    /// Has the ranks wait if a debugger has started mpiexec.
    explicit ProcessTable(JobMap& map);

    /// The keeper's side, for when it is called. Returns once any debugger has let it go on.
    void show();

    /// The front end's side.
    class Writer : Pinned {
    public:
        /// `resume` is called if the ranks wait for a debugger, once it has attached.
        Writer(ProcessTable& table, EventLoop& loop, std::function<void()> resume);

        void hear(Processes processes);
        void begin_again();

    private:
        void write();

        ProcessTable& table_;
        std::function<void()> resume_;
        std::vector<Processes> heard_;
        std::size_t ranks_heard_ = 0;
        bool keeper_is_reading_ = false;
        Watch receipts_;
    };

private:
    JobMap& map_;
    Descriptor file_;
    Pipe receipts_ = Pipe::from_child();  ///< A byte each time that the keeper is done with the file.
    std::vector<Processes> shown_;
};

}  // namespace chorus::launcher
