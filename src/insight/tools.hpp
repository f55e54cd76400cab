// The state of the tool information interface: who uses it, and their handles.
#pragma once

#include <cstdint>
#include <map>

#include "base/error.hpp"
#include "base/parameters.hpp"
#include "insight/tool_events.hpp"
#include "insight/tool_variables.hpp"

namespace chorus::insight {

/// MPI_T returns bare classes.
[[noreturn]] inline void refuse_tool(Err error_class) { throw Error(code_of(error_class)); }

/// Above the values that any binary interface reserves, and never reused, so that a stale handle is refused.
inline std::uintptr_t last_tool_handle = 4096;

template <class T, Err if_unknown = Err::t_err_invalid_handle>
class ToolHandles {
public:
    std::uintptr_t open(T object) {
        live.emplace(++last_tool_handle, std::move(object));
        return last_tool_handle;
    }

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

struct Tools {
    int users = 0;
    bool any_thread_may_call = false;  ///< One of them has asked for MPI_THREAD_MULTIPLE.
    ToolHandles<Parameter*> controls;
    ToolHandles<MeterSession, Err::t_err_invalid_session> sessions;
    ToolHandles<Registration> registrations;
};

Tools& tools();

/// These nest. The last user to leave takes every handle with it.
void start_tools();
void stop_tools();

struct Category {
    std::string_view name;
    const char* description;
};

std::span<const Category> categories();

}  // namespace chorus::insight
