// The state of the tool information interface: who uses it, and their handles.
#pragma once

#include <cstdint>
#include <map>

#include "base/error.hpp"
#include "process/parameters.hpp"
#include "process/process.hpp"
#include "tools/mpi_t/events.hpp"
#include "tools/mpi_t/variables.hpp"

namespace chorus::tools {

/// MPI_T returns bare classes.
[[noreturn]] inline void refuse_tool(Err error_class) { throw Error(code_of(error_class)); }

/// Above the values that any binary interface reserves, and never reused, so that a stale handle is refused.
std::uintptr_t new_tool_handle();

template <class T, Err if_unknown = Err::t_err_invalid_handle>
class ToolHandles {
public:
    std::uintptr_t open(T object) { return live.emplace(new_tool_handle(), std::move(object)).first->first; }

    T& operator[](const void* handle) { return find(handle)->second; }
    void close(const void* handle) { live.erase(find(handle)); }

    std::map<std::uintptr_t, T> live;

private:
    auto find(const void* handle) {
        const auto found = live.find(reinterpret_cast<std::uintptr_t>(handle));
        if (found == live.end()) refuse_tool(if_unknown);
        return found;
    }
};

using MeterSession = ToolHandles<Meter>;

struct MpiTState final : EventObserver {
    void notice(const EngineEvent& event) override;

    int users = 0;
    bool any_thread_may_call = false;  ///< One of them has asked for MPI_THREAD_MULTIPLE.
    std::uintptr_t last_handle = 4096;
    ToolHandles<Parameter*> controls;
    ToolHandles<MeterSession, Err::t_err_invalid_session> sessions;
    ToolHandles<Registration> registrations;

    MessageCounts sent;
    MessageCounts received;
    const EventInstance* current_event = nullptr;  ///< The one whose callback is running.
    const Parameter& progress_thread = parameter("progress_thread");
};

inline MpiTState& mpi_t() { return *process.mpi_t; }

/// These nest. The last user to leave takes every handle with it.
void start_mpi_t();
void stop_mpi_t();

/// What the worker has to tell of its events. Null unless a tool listens, because events keep sends off the fast path.
EventObserver* event_listener();

struct Category {
    std::string_view name;
    const char* description;
};

std::span<const Category> categories();

}  // namespace chorus::tools
