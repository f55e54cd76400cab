#include "insight/watch.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "base/call.hpp"
#include "boot/observations.hpp"
#include "construct/lifecycle.hpp"
#include "insight/check/agreement.hpp"
#include "insight/check/collective_buffers.hpp"
#include "insight/check/leftovers.hpp"
#include "insight/check/notes.hpp"
#include "insight/hooks.hpp"
#include "insight/profile/recorder.hpp"

namespace chorus::insight {
namespace {

thread_local constinit bool may_stop_mpi = false;

/// A call that a callback makes is part of the call that made the callback. But a callback may leave by longjmp, so
/// the outermost call is known by how deep in the stack it began: one that is no deeper shows that it is over.
struct Outermost {
    const Call* call;
    const void* depth;
};
thread_local constinit Outermost outermost{};

[[gnu::noinline]] void entered(const Call& call) {
    const void* depth = __builtin_frame_address(0);
    const bool in_callback = outermost.call != nullptr && std::less()(depth, outermost.depth);
    if (call.outer() != nullptr || in_callback) return;
    outermost = {&call, depth};
    const std::string_view name = call.name();
    may_stop_mpi = name == "MPI_Finalize" || name == "MPI_Session_finalize";
    if (profiling) begin_call();
}

void leaving(const Call& call) {
    if (checking && call.has_lock()) review_guards(call);
    if (&call != outermost.call) return;
    outermost = {};
    if (profiling) end_call(call);
    if (!may_stop_mpi || lifecycle.users > 0) return;
    if (checking) report_leftovers();
    if (profiling) report_profile();
}

void handle_made(const Object& object, bool (*still_held)(Number)) {
    remember_origin(object, still_held);
    if (object.object_kind() == Kind::request) guard_noted_buffers(static_cast<const Request&>(object));
}

const bool watched = [] {
    const char* wanted = std::getenv(watch_variable);
    if (wanted == nullptr || *wanted == '\0') return false;
    const std::vector<std::string_view> words = split(wanted, ',');
    const auto wants = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
    checking = wants("check");
    profiling = wants("profile") || wants("trace");
    watching = true;
    if (checking) {
        listen_for_notes();
        on_construction = check_construction;
        on_new_handle = handle_made;
        lifecycle.on_finalize = check_finalize;
    }
    if (profiling) start_recording(wants("profile"), wants("trace"));
    Call::watcher = {entered, leaving};
    return true;
}();

}  // namespace
}  // namespace chorus::insight
