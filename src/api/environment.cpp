// Starting, stopping and asking about MPI.
#include <cstdio>
#include <cstdlib>

#include "api/alignment.hpp"
#include "api/entry.hpp"
#include "api/mixed_interfaces.hpp"
#include "base/clock.hpp"
#include "dynamic/connection.hpp"
#include "dynamic/spawn.hpp"
#include "os/system.hpp"
#include "process/log.hpp"
#include "rma/allocations.hpp"
#include "tools/check/memory_uses.hpp"

namespace chorus::api {
namespace {

void start_world(ThreadLevel level) {
    initialize_world(level);
    if (predefined_comm(comm_world)->rank() == 0) warn_of_mixed_interfaces();
    meet_parents(*predefined_comm(comm_world));
}

void init(Named<int*> /*argc*/, Named<char***> /*argv*/) { start_world(ThreadLevel::single); }

void init_thread(Named<int*> /*argc*/, Named<char***> /*argv*/, ThreadLevel required, Out<ThreadLevel> provided) {
    start_world(required);
    provided.set(required);
}

void finalize() {
    finalize_world();
    if (process.lifecycle.users == 0) end_connections();
}

void initialized(int& flag) { flag = process.lifecycle.initialized; }
void finalized(int& flag) { flag = process.lifecycle.finalized; }
void query_thread(Out<ThreadLevel> provided) { provided.set(process.lifecycle.thread_level.load()); }
void is_thread_main(int& flag) { flag = pthread_equal(process.lifecycle.main_thread, pthread_self()) != 0; }

/// The whole job ends, unless it is fault-tolerant and the communicator is MPI_COMM_SELF.
void abort(Named<MPI_Comm> comm, int code) {
    const bool alone = comm.value == MPI_COMM_SELF && process.job != nullptr && process.job->fault_tolerant;
    // In a signal handler, allocating may hang. So nothing is allocated until abort_job has set its time limit.
    std::array<char, 80> why{};
    static_cast<void>(
        std::snprintf(why.data(), why.size(), "%sMPI_Abort was called with error code %d", speaker().c_str(), code));
    abort_job(code, why.data(), alone ? RankState::Phase::cut_off : RankState::Phase::aborted, Call::in_program());
}

/// It exists for profilers to intercept.
void pcontrol(int /*level*/) {}

void get_version(int& version, int& subversion) {
    version = MPI_VERSION;
    subversion = MPI_SUBVERSION;
}

void get_library_version(String::Out version, int& length) {
    length = version.write(text("Chorus {} (MPI {}.{})", CHORUS_VERSION, MPI_VERSION, MPI_SUBVERSION),
                           MPI_MAX_LIBRARY_VERSION_STRING);
}

void get_processor_name(String::Out name, int& length) { length = name.write(host_name(), MPI_MAX_PROCESSOR_NAME); }

double wtime() { return static_cast<double>(now()) / second; }

double wtick() {
    timespec resolution{};
    clock_getres(CLOCK_MONOTONIC, &resolution);
    return static_cast<double>(resolution.tv_sec * second + resolution.tv_nsec) / second;
}

void alloc_mem(Aint size, const Hints& hints, void*& base) {
    void* block = rma::allocate_block(not_negative(size, "size", Err::size), alignment_in(hints));
    if (block == nullptr) fail(Err::no_mem, "size is {}, which is more memory than there is", size);
    if (process.checking) tools::note_allocation(block, size);
    base = block;
}

void free_mem(Memory base) {
    if (base.address != nullptr && !rma::free_block(base.address)) {
        fail(Err::base, "base is {}, which is not from MPI_Alloc_mem, or has been freed",
             static_cast<void*>(base.address));
    }
    if (process.checking) tools::note_deallocation(base.address);
}

}  // namespace
}  // namespace chorus::api

#include "generated/environment.inc"
