#include "tools/watch.hpp"

#include <functional>

#include "tools/check/collective_buffers.hpp"
#include "tools/check/leftovers.hpp"
#include "tools/profile/recorder.hpp"

namespace chorus::tools {
namespace {

/// A call that a callback makes is part of the call that made the callback. But a callback may leave by longjmp, so
/// the outermost call is known by how deep in the stack it began: one that is no deeper shows that it is over.
struct OutermostCall {
    const Call* call;
    const void* depth;
};
thread_local constinit OutermostCall outermost{};

bool has_stopped_mpi(std::string_view call) {
    return process.lifecycle.users == 0 && (call == "MPI_Finalize" || call == "MPI_Session_finalize");
}

}  // namespace

[[gnu::noinline]] void CallWatcher::entered(const Call& call) {
    const void* depth = __builtin_frame_address(0);
    const bool in_callback = outermost.call != nullptr && std::less()(depth, outermost.depth);
    if (call.outer() != nullptr || in_callback) return;
    outermost = {&call, depth};
    if (process.profiling) begin_call(call);
}

void CallWatcher::leaving(const Call& call) {
    if (process.checking && call.has_lock() && affects_guards(call)) review_guards(call);
    if (&call != outermost.call) return;
    outermost = {};
    if (process.profiling) end_call(call);
    if (process.worker == nullptr || !has_stopped_mpi(call.name())) return;
    if (process.checking) report_leftovers(*process.worker);
    if (process.profiling) report_profile();
}

}  // namespace chorus::tools
