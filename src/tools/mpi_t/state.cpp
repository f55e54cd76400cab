#include "tools/mpi_t/state.hpp"

#include "engine/worker.hpp"
#include "process/log.hpp"

namespace chorus::tools {

std::uintptr_t new_tool_handle() { return ++mpi_t().last_handle; }

void MpiTState::notice(const EngineEvent& event) {
    count_traffic(event);
    raise_event(event);
}

EventObserver* event_listener() {
    MpiTState* state = process.mpi_t.if_made();
    return state != nullptr && state->users > 0 ? state : nullptr;
}

static void observe_events(EventObserver* observer) {
    if (process.worker == nullptr) return;
    for (Worker* each : process.worker->with_sides()) each->observers.events = observer;
}

void start_mpi_t() {
    try {
        if (!process.lifecycle.started) read_parameters_from_environment();
    } catch (const Error& bad_value) {
        say(bad_value.what());  // The code that MPI_T returns has no room for this.
        refuse_tool(Err::t_err_cannot_init);
    }
    ++mpi_t().users;
    observe_events(event_listener());
}

void stop_mpi_t() {
    MpiTState& state = mpi_t();
    if (--state.users > 0) return;
    observe_events(nullptr);
    state.any_thread_may_call = false;
    state.controls = {};
    state.sessions = {};
    state.registrations = {};
}

std::span<const Category> categories() {
    static constexpr Category all[] = {{"general", "Logging, errors and memory."},
                                       {"messages", "Protocols, queues and waiting."},
                                       {"network", "Transports and connections."},
                                       {"collectives", "The choice of collective algorithms."},
                                       {"programs", "mpiexec and the compiler wrappers, which read their own."}};
    return all;
}

}  // namespace chorus::tools
