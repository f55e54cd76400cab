#include "tools/check/check.hpp"

#include <optional>

#include "tools/check/agreement.hpp"
#include "tools/check/collective_buffers.hpp"
#include "tools/check/leftovers.hpp"
#include "tools/check/notes.hpp"

namespace chorus::tools {

void start_checking(Worker& worker) { worker.service<Notes>(); }

/// A constructor that has a root refuses an intercommunicator, and says so better than a disagreement would.
void check_construction(Comm& comm, Rank root, bool blocking) {
    check_collective(comm, {.root = comm.inter() ? undefined : root}, blocking);
}

void note_new_handle(const Object& object, bool (*still_held)(Number)) {
    remember_origin(object, still_held);
    if (object.object_kind() == Kind::request) guard_noted_buffers(static_cast<const Request&>(object));
}

void check_finalize(Comm& world) {
    std::optional<Notes::Discarding> discarding;
    if (process.lifecycle.users == 1) discarding.emplace(world.worker);  // An open session may yet receive.
    // No rank stops discarding until all have seen their freed sends taken.
    Request::finish_abandoned(world.worker);
    try {
        check_collective(world, {}, true);
    } catch (const Error&) {
        if (world.failure == 0) throw;
    }
}

}  // namespace chorus::tools
