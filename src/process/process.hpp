// The process: what MPI's C interface makes global, because its functions are given no context. Handles, error codes,
// parameters and tools are all of that kind. It is the library's only mutable static; a rank's communication state is
// in its Worker.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <mutex>

#include "base/basics.hpp"
#include "base/pool.hpp"
#include "generated/constants.hpp"
#include "process/handle_table.hpp"
#include "process/library_lock.hpp"

namespace chorus {

class CallObserver;
class Worker;
struct AbortTrap;
struct ApiState;
struct CodePlaces;
struct DatatypeState;
struct DeviceRoutes;
struct DriverWatch;
struct DynamicState;
struct ExternalWaits;
struct FabricOwner;
struct FileState;
struct Job;
struct NetworkState;
struct ParameterTable;
struct RecentErrors;
struct StagingMemory;
struct StartupState;
struct UserErrors;
struct WakeSender;
namespace gpu {
class Driver;
}
namespace rma {
struct Allocations;
struct Updates;
}  // namespace rma
namespace tools {
struct CheckState;
struct CrashState;
struct MpiTState;
struct ProfileState;
struct Sites;
}  // namespace tools

/// A part that is made on first use, by the room that defines it. It is never destroyed, because programs call MPI
/// from exit handlers and detached threads. The first use needs the lock that guards the part.
template <class T>
class Lazy {
public:
    T& operator*() {
        if (part_ == nullptr) [[unlikely]]
            part_ = new T();
        return *part_;
    }
    T* operator->() { return &**this; }

    /// Null until the first use.
    [[nodiscard]] T* if_made() const { return part_; }

private:
    T* part_ = nullptr;
};

/// How far MPI has been started. What queries read is atomic, because they take no lock.
struct Lifecycle {
    std::atomic<int> users = 0;  ///< The world, and each open session.
    std::atomic<bool> initialized = false;
    std::atomic<bool> finalized = false;
    std::atomic<ThreadLevel> thread_level{};
    std::atomic<pthread_t> main_thread{};
    bool started = false;              ///< There has been a user, so the parameters have been read.
    bool any_thread_may_call = false;  ///< The world or a session has had MPI_THREAD_MULTIPLE.
};

/// The library lock guards all of it, except where a comment says otherwise.
struct Process : Pinned {
    // What every call reads comes first, so that it shares few cache lines.
    Worker* worker = nullptr;               ///< From the first MPI_Init or MPI_Session_init on.
    CallObserver* call_observer = nullptr;  ///< Given, if at all, when the library is loaded.
    bool worker_has_chores = false;         ///< Calls must end with Worker::before_return().
    bool checking = false;                  ///< For `mpiexec --check`. Settled when the library is loaded,
    bool profiling = false;                 ///< as is this, for --profile or --trace,
    bool watching = false;                  ///< and this, for either.
    Lifecycle lifecycle;
    LibraryLock lock;
    const void* const* unseen_library = nullptr;  ///< See startup/driver_watch.hpp.

    std::array<Side*, 1 + most_sides> sides{};  ///< By their numbers, from 1. Each is set once.

    Pool pool;
    Immortal<std::array<HandleTable, 16>> handles;  ///< By Kind.
    std::array<Object*, 1024> predefined{};         ///< By Number.

    Job* job = nullptr;  ///< Null until this process has joined one.
    Rank speaker = -1;   ///< The rank that messages name, as soon as it is known.
    int mappings = 0;    ///< How many of class Mapping exist.

    /// What it writes in a lock in shared memory: its pid, if others are to take the lock over when it dies.
    pid_t lock_holder = -1;

    std::mutex short_mutex;                     ///< See ShortLock.
    std::atomic<void*> spare_memory = nullptr;  ///< Freed when memory first runs out, because saying so takes some.

    // The short lock guards these.
    Lazy<RecentErrors> errors;
    Lazy<ExternalWaits> external_waits;
    Lazy<CodePlaces> code_places;
    Lazy<WakeSender> wake_sender;
    Lazy<tools::Sites> sites;

    Lazy<ParameterTable> parameters;
    Lazy<UserErrors> user_errors;
    Lazy<DatatypeState> datatypes;
    gpu::Driver* gpu_driver = nullptr;  ///< From the first call with a buffer after the program has loaded it.
    Lazy<DriverWatch> driver_watch;
    Lazy<StagingMemory> staging_memory;
    Lazy<DeviceRoutes> device_routes;
    Lazy<FabricOwner> fabric_owner;
    Lazy<AbortTrap> abort_trap;  ///< Only for aborts(), which needs no lock.
    Lazy<NetworkState> network;
    Lazy<DynamicState> dynamic;
    Lazy<rma::Allocations> allocations;
    Lazy<rma::Updates> updates;
    Lazy<FileState> files;
    Lazy<tools::CheckState> check;
    Lazy<tools::ProfileState> profile;
    Lazy<tools::CrashState> crash;  ///< Made before its signal handler is installed, which takes no lock.
    Lazy<tools::MpiTState> mpi_t;
    Lazy<StartupState> startup;
    Lazy<ApiState> api;
};

/// Hidden, so that code reaches it without a look in the global offset table.
[[gnu::visibility("hidden")]] extern constinit Process process;

/// The one that the calling thread may use.
inline Pool& pool() {
    if (Side::held != nullptr) [[unlikely]]
        return Side::held->pool;
    return process.pool;
}

}  // namespace chorus
