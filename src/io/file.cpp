#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>

#include "comm/memory_kinds.hpp"
#include "io/path.hpp"
#include "io/state.hpp"
#include "os/system.hpp"

namespace chorus {
namespace {

/// Those of open(2). Fails on a mode that the standard forbids.
int open_flags(AccessMode mode) {
    using enum AccessMode::Flag;
    if (std::popcount(mode.flags & (read_only | write_only | read_write)) != 1)
        fail(Err::amode, "amode must have exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR");
    if (mode.has(read_only) && mode.has(create | exclusive))
        fail(Err::amode, "amode has MPI_MODE_RDONLY, which rules out MPI_MODE_CREATE and MPI_MODE_EXCL");
    if (mode.has(read_write) && mode.has(sequential))
        fail(Err::amode, "amode has MPI_MODE_RDWR, which rules out MPI_MODE_SEQUENTIAL");
    const int access = mode.has(read_only) ? O_RDONLY : mode.has(write_only) ? O_WRONLY : O_RDWR;
    return mode.has(create) ? access | O_CREAT | (mode.has(exclusive) ? O_EXCL : 0) : access;
}

Count checked_size(Count size) {
    if (size < 0) fail(Err::arg, "size is {}, but must not be negative", size);
    return size;
}

}  // namespace

ErrorScope& File::default_scope() {
    Ref<ErrorScope>& scope = process.files->default_scope;
    if (!scope) {
        scope = new ErrorScope(kind);
        scope->error_handler = Object::find<ErrorHandler>(errors_return);
    }
    return *scope;
}

File::File(Comm& comm, std::string_view filename, AccessMode mode, const Hints& hints)
    : ErrorScope(kind), name(filename), mode(mode), team(comm, filename) {
    error_handler = default_scope().error_handler;
    note_memory_kinds(*team.comm, hints);
    team.require_same(mode.flags, "amode");
    // One rank makes the file, so that MPI_MODE_EXCL works, and a missing one costs the file system one question.
    mode_t lent = 0;  // What the owner of a new file must be allowed until the other ranks have opened it.
    hints_ = team.first_does([&] {
        hints_ = FileHints::for_ranks(*comm.group).with(hints);
        lent = (S_IRUSR | S_IWUSR) & ~hints_.permissions;
        if (lent != 0 && access(path_of(name).c_str(), F_OK) == 0) lent = 0;
        storage.emplace(path_of(name), open_flags(mode), hints_.permissions | lent);
        if (mode.has(AccessMode::delete_on_close)) path_to_delete_ = absolute(storage->path);
        return hints_;
    });
    const auto open_the_rest = [&] {
        if (!storage) open_after_rank_0();
        // Without the program's promise, ranks of another communicator, or another job, may have the file open too.
        storage->shared =
            !mode.has(AccessMode::unique_open) || !(mode.has(AccessMode::read_only) || team.shares_memory());
        return team.rank() == 0 && mode.has(AccessMode::append) ? storage->size() : 0;
    };
    position = team.all_learn(open_the_rest);
    if (struct stat facts{}; lent != 0 && stat(storage->path.c_str(), &facts) == 0)
        chmod(storage->path.c_str(), facts.st_mode & ~lent);
    atomicity.emplace(team, *storage);
    two_phase.emplace(team, *storage, *atomicity, hints_);
    shared_pointer.emplace(team, position);
}

void File::open_after_rank_0() {
    const std::string path = path_of(name);
    const int flags = open_flags(mode) & ~O_EXCL;
    try {
        storage.emplace(path, flags & ~O_CREAT, hints_.permissions);
    } catch (const Error& error) {
        // An NFS client misses a change to a folder within one tick of the server's clock, but asks the server when it
        // is to create. Elsewhere, creating would give each machine that has a disk of its own a file of its own.
        if (class_of(error.code()) != Err::no_such_file || !folder_is_on_nfs(path)) throw;
        storage.emplace(path, flags, hints_.permissions);
    }
}

void File::close() {
    ErrorCode error = attempt([&] { team.all_do([&] { storage->close(); }); });
    if (const std::optional<Split> unended = std::exchange(split, std::nullopt)) {
        wait_until(team.comm->worker, [&] { return unended->request->done(); }, *unended->request);
        if (error == 0) error = unended->request->collect().error;  // No other call is left to report it.
    }
    if (team.failed() || (error != 0 && team.comm->failure != 0)) {
        retain();  // For good: the other ranks may still be using its shared pointer and its mutex.
        throw error_with(error);
    }
    shared_pointer.reset();
    two_phase.reset();
    atomicity.reset();
    if (mode.has(AccessMode::delete_on_close)) {
        team.all_do([&] {
            const ErrorCode refusal = team.rank() == 0 ? attempt([&] { delete_file(path_to_delete_); }) : 0;
            if (refusal != 0 && class_of(refusal) != Err::no_such_file) throw error_with(refusal);
        });
    }
    if (error != 0) throw error_with(error);
}

Count File::size() {
    Count bytes = 0;
    ErrorCode error = 0;
    run_to_end(team.comm->worker,
               [&](Schedule& schedule) { return atomicity->run(schedule, [&] { bytes = storage->size(); }, error); });
    if (error != 0) throw error_with(error);
    return bytes;
}

void File::require(Direction direction) const {
    if (direction == Direction::read && mode.has(AccessMode::write_only))
        fail(Err::access, "'{}' was opened with MPI_MODE_WRONLY, so it cannot be read", name);
    if (direction == Direction::write && mode.has(AccessMode::read_only))
        fail(Err::read_only, "'{}' was opened with MPI_MODE_RDONLY, so it cannot be written", name);
}

void File::require_random_access() const {
    if (mode.has(AccessMode::sequential)) {
        fail(Err::unsupported_operation,
             "'{}' was opened with MPI_MODE_SEQUENTIAL, so only the shared and ordered calls can move through it",
             name);
    }
}

// In these two, the first collective step also keeps rank 0 from overtaking another rank's earlier access.

void File::resize(Count size) {
    require(Direction::write);
    require_random_access();
    team.require_same(size, "size");
    team.first_does([&] { return storage->resize(checked_size(size)), 0; });
}

void File::preallocate(Count size) {
    require(Direction::write);
    require_random_access();
    team.require_same(size, "size");
    team.first_does([&] { return storage->reserve(checked_size(size)), 0; });
}

void File::sync() {
    team.all_do([&] { storage->sync(); });
}

void File::set_hints(const Hints& hints) {
    note_memory_kinds(*team.comm, hints);
    hints_ = team.first_does([&] { return hints_.with(hints); });
}

Hints File::hints_in_use() const {
    Hints hints = hints_.as_hints();
    hints.set("filename", name);
    report_memory_kinds(*team.comm, hints);
    return hints;
}

void File::set_view(std::optional<Count> displacement, Datatype& etype, Datatype& filetype,
                    std::string_view representation, const Hints& hints) {
    View next;
    const auto check = [&] {
        if (!displacement && !mode.has(AccessMode::sequential))
            fail(Err::arg, "disp is MPI_DISPLACEMENT_CURRENT, which needs a file opened with MPI_MODE_SEQUENTIAL");
        if (displacement.value_or(0) < 0) fail(Err::arg, "disp is {}, but must not be negative", *displacement);
        next = View(displacement.value_or(0), etype, filetype, Representation::named(representation),
                    !mode.has(AccessMode::read_only));
        return team.rank() == 0 ? hints_.with(hints) : hints_;
    };
    hints_ = team.all_learn(check);
    const Count shared_position = team.first_does([&] { return shared_pointer->replace(0); });
    if (!displacement) next.displacement = view.offset_of(shared_position);
    view = next;
    position = 0;
}

Count File::target_of_seek(Count offset, Whence whence, Count current) {
    const Count origin = whence == Whence::set ? 0 : whence == Whence::cur ? current : view.first_position_from(size());
    if (offset < -origin) fail(Err::arg, "offset is {}, which from {} leads before the view's start", offset, origin);
    return checked_sum(origin, offset);
}

void File::seek(Count offset, Whence whence) {
    require_random_access();
    position = target_of_seek(offset, whence, position);
}

void File::seek_shared(Count offset, Whence whence) {
    require_random_access();
    team.require_same(static_cast<Count>(mix(offset, static_cast<int>(whence))), "offset, and whence,");
    team.first_does(
        [&] { return shared_pointer->replace(target_of_seek(offset, whence, shared_pointer->advance(0))); });
}

}  // namespace chorus
