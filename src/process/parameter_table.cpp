// Every run-time parameter, a row each.
#include "base/basics.hpp"
#include "base/text.hpp"
#include "process/parameters.hpp"
#include "process/side.hpp"

namespace chorus {

std::vector<Parameter> make_parameter_table() {
    using enum Parameter::Type;
    const auto heading = [](std::string_view category) { return Parameter{.category = category}; };
    // clang-format off
    Parameter rows[] = {
        heading("general"),
        {"settings", text, "", "The settings files to read in place of the usual ones, separated by colons; or none."},
        {"log", choices, "", "Topics to explain on standard error.", "connect,coll,gpu"},
        {"initial_errhandler", choice, "mpi_errors_are_fatal", "The error handler before MPI_Init and after MPI_Finalize, and at first of the predefined communicators.", "mpi_errors_are_fatal,mpi_errors_abort,mpi_errors_return"},
        {"fault_tolerance", flag, "0", "Let the job go on when ranks die, as `mpiexec --with-ft ulfm` does."},
        {"trace_events", integer, "500000", "How many calls `mpiexec --trace` keeps, shared equally among the ranks; the shortest make way.", {}, 1, 10'000'000},
        {"universe_size", integer, "0", "The value of MPI_UNIVERSE_SIZE, by which programs decide how many processes to spawn; 0 is the job's slots, and at least one more than its ranks.", {}, 0, 1 << 30},
        {"memory_alloc_kinds", text, "", "The kinds of memory to ask for, separated by commas; there are always mpi and system."},
        {"reorder", choice, "auto", "Which topologies get new ranks, so that neighbours share a node, where the program allows it: auto is all but those of MPI_Dist_graph_create_adjacent.", "auto,always,never"},

        heading("messages"),
        {"eager_limit", bytes, "16KiB", "The longest message that is sent before its receive is posted. Unless this is set, up to 512KiB go that way while the receiver has room, and up to 1MiB over a network.", {}, 0, 32 * KiB},
        {"unexpected_limit", bytes, "64MiB", "How much a rank holds of messages that it has not asked for yet; past that, data stays with the senders."},
        {"single_copy", flag, "1", "Copy long messages straight between processes, where the kernel allows it."},
        {"single_copy_from", bytes, "256KiB", "The shortest message to copy that way because its sender is outside MPI. Ranks that share CPUs have no such limit."},
        {"shared_alloc_from", bytes, "64KiB", "The smallest block that MPI_Alloc_mem takes from shared memory, which makes windows over it faster. A fork copies such a block for the child. 0 is never."},
        {"gpu_ipc_from", bytes, "32KiB", "The shortest message between GPUs of one node that is copied from device to device, unless it is eager. 0 is never."},
        {"inbox_slots", integer, "1024", "How many frames a rank's shared-memory inbox holds, rounded up to a power of two.", {}, 8, 65536},
        {"side_workers", integer, "16", "How many workers the communicators within a node take turns at, so that threads on different ones share no lock. Unless this is set, there are no more than the node has CPUs for each rank, and none below MPI_THREAD_MULTIPLE.", {}, 0, most_sides},
        {"spin_time", duration, "50us", "How long a waiting rank with a CPU of its own polls before it yields."},
        {"yield_time", duration, "2ms", "How long a waiting rank then yields before it sleeps. By default, ranks that share CPUs stop after 400us and four yields."},
        {"backtrace", flag, "1", "Whether a rank that crashes reports its call stack, for which it handles the fatal signals that the program does not."},
        {"stall_report", duration, "0", "How long a rank is blocked before it says what it waits for, under any launcher; 0 is never."},
        {"progress_thread", flag, "0", "Keep nonblocking operations going while the program is outside MPI, with a thread that sleeps when idle."},

        heading("network"),
        {"port_timeout", duration, "180s", "How long MPI_Comm_connect waits for the port's owner to accept; 0 is for ever."},
        {"pmix_library", text, "", "The PMIx client library to load; by default the launcher's own if that can be seen, or else libpmix.so.2."},
        {"transport", choice, "auto", "How ranks talk: auto is shared memory within a machine and, between machines, libfabric where RDMA hardware works, else TCP.", "auto,shm,tcp,ofi"},
        {"interfaces", text, "", "The network interfaces and RDMA devices to use: names (with wildcards), addresses or subnets, separated by commas; ^ before one leaves it out."},
        {"tcp_interfaces", text, "", "The same for TCP alone, in its place: what Open MPI's btl_tcp_if_include and Hydra's -iface set."},
        {"tcp_congestion", text, "auto", "The congestion control of TCP connections between ranks, by the kernel's name for it: auto is the system's choice, but reno in place of BBR."},
        {"rma_offload", choice, "auto", "Whether accesses to windows on other machines are libfabric's RMA operations: auto is where the card does those without the target's CPU.", "auto,always,never"},
        {"gpu_rdma", choice, "auto", "Whether to ask libfabric for access to a GPU's memory (FI_HMEM): auto is if the program has loaded the GPU's driver before MPI_Init.", "auto,always,never"},
        {"preconnect", flag, "0", "Open every connection inside MPI_Init instead of on first use."},
        {"connect_timeout", duration, "20s", "How long each of a peer's addresses, or its RDMA device, has to answer, and a caller to prove the job's secret.", {}, 1'000'000},
        {"link_timeout", duration, "60s", "How long a peer's machine, or mpiexec's agent on it, may leave a connection unanswered before it counts as lost.", {}, 1'000'000'000, 36'000'000'000'000},

        heading("collectives"),
        {"reproducible", flag, "0", "Make the bits of a reduction independent of placement, transport and message length."},
        {"coll_rules", text, "", "A rules file that chooses collective algorithms, as `chorus tune` writes."},
        {"coll_crossover", integer, "4", "Up to this many ranks the general broadcast, reduce and (from 3 ranks) barrier are linear, as are short scans among nodes that share CPUs; above it, logarithmic."},
        {"coll_tree", choice, "auto", "Whether more than 4 ranks of a node meet in a tree that follows its caches and NUMA domains; auto is unless they share CPUs.", "auto,always,never"},
        {"coll_relay_degree", integer, "6", "Neighbourhood collectives bundle their short blocks by node if some rank of the topology sends to this many ranks on other nodes.", {}, 1, 1 << 30},
        {"alltoall_stream_from", bytes, "16MiB", "How much a node's ranks have to send in a blocking all-to-all for its long blocks to be streamed through shared memory. Unless this is set, only ranks that share CPUs do that."},
        {"split_gather_limit", integer, "4096", "Up to this many ranks, MPI_Comm_split gives each rank the colours and keys of all. Above it, and across jobs, a rank hears only of a few colours, in twice as many steps. All ranks need the same value.", {}, 0, 1 << 30},
        {"coll_self_priority", integer, "75", "Priority of the collectives for one-rank communicators; 0 turns them off.", {}, 0, 100},
        {"coll_shared_priority", integer, "50", "Priority of the shared-memory collectives; 0 turns them off.", {}, 0, 100},
        {"coll_hierarchical_priority", integer, "40", "Priority of the collectives that combine a node's traffic before it crosses the network; 0 turns them off.", {}, 0, 100},
        {"coll_general_priority", integer, "10", "Priority of the collectives built on messages, which remain the last resort at 0.", {}, 0, 100},
        {"coll_inter_priority", integer, "10", "Priority of the collectives for intercommunicators, which have no rival.", {}, 0, 100},

        heading("programs"),
        {"cc", text, "", "The compiler that mpicc runs; if empty, MPICH_CC, OMPI_CC or cc."},
        {"cxx", text, "", "The compiler that mpicxx runs; if empty, MPICH_CXX, OMPI_CXX or c++."},
        {"fc", text, "", "The compiler that mpifort runs; if empty, MPICH_FC, OMPI_FC or the one that built Chorus."},
        {"redirect", choice, "auto", "How mpiexec makes programs that were built with another MPI load Chorus: path uses only LD_LIBRARY_PATH, and auto also an LD_AUDIT module where that may not be enough.", "auto,path,off"},
        {"kill_delay", duration, "1s", "How long mpiexec lets the processes of a failed job finish, or handle the signal that ends it, before it kills them.", {}, 0, 36'000'000'000'000},
        {"on_deadlock", choice, "abort", "What mpiexec does about a deadlock: report it and end the job, only report it, or not look for one.", "abort,report,ignore"},
        {"possible_deadlock_after", duration, "30s", "How long all ranks must be blocked, or poll in vain, before mpiexec reports a deadlock that it cannot prove; 0 is never."},
        {"launch_timeout", duration, "60s", "How long mpiexec waits for its agent on another host to start.", {}, 1'000'000, 36'000'000'000'000},
        {"criu", text, "criu", "The program that saves and restores a job's processes. A bare name is looked for in PATH, and then in the sbin folders."},
        {"checkpoint_timeout", duration, "60s", "How long a checkpoint waits for the ranks to come to rest, before it gives up and lets the job run on.", {}, 1'000'000, 36'000'000'000'000},
        {"launch_fanout", integer, "64", "How many agents mpiexec, and each agent, starts or connects to itself. They reach the other hosts, in a tree.", {}, 1, 1'000'000},
    };
    // clang-format on
    std::vector<Parameter> table;
    table.reserve(std::size(rows) + std::size(collective_names));
    std::string_view category;
    for (Parameter& row : rows) {
        category = row.category = row.name.empty() ? row.category : category;
        if (!row.name.empty()) table.push_back(std::move(row));
    }

    for (const std::string_view operation : collective_names) {
        table.push_back({chorus::text("coll_{}", operation), text, "auto",
                         chorus::text("The algorithm to force for {}.", operation)});
        table.back().category = "collectives";
    }
    return table;
}

}  // namespace chorus
