// An open file: its mode, view, pointers and hints, and the collective calls that change them.
#pragma once

#include <memory>

#include "engine/request/request.hpp"
#include "io/shared_pointer.hpp"
#include "io/two_phase.hpp"
#include "io/view.hpp"

namespace chorus {

struct AccessMode {
    enum Flag : unsigned {
        read_only = 1U << 0,
        write_only = 1U << 1,
        read_write = 1U << 2,
        create = 1U << 3,
        exclusive = 1U << 4,
        delete_on_close = 1U << 5,
        unique_open = 1U << 6,
        sequential = 1U << 7,
        append = 1U << 8,
    };

    [[nodiscard]] bool has(unsigned any_of) const { return (flags & any_of) != 0; }

    unsigned flags = 0;
};

class File : public ErrorScope {
public:
    static constexpr Kind kind = Kind::file;

    /// What MPI_FILE_NULL stands for: where errors are raised that have no file, and whose handler new files get.
    static ErrorScope& default_scope();

    // These are collective, and fail on every rank or on none.
    File(Comm& comm, std::string_view filename, AccessMode mode, const Hints& hints);
    void close();
    void resize(Count size);
    void preallocate(Count size);
    void sync();
    void set_hints(const Hints& hints);
    /// Without a `displacement`, the view starts at the shared pointer.
    void set_view(std::optional<Count> displacement, Datatype& etype, Datatype& filetype,
                  std::string_view representation, const Hints& hints);
    void seek_shared(Count offset, Whence whence);

    void seek(Count offset, Whence whence);
    [[nodiscard]] Count size();
    [[nodiscard]] Hints hints_in_use() const;

    /// These fail unless the file's mode allows it.
    void require(Direction direction) const;
    void require_random_access() const;

    const std::string name;
    const AccessMode mode;
    Team team;
    std::optional<Storage> storage;
    std::optional<Atomicity> atomicity;
    std::optional<SharedPointer> shared_pointer;
    std::optional<TwoPhase> two_phase;
    View view;
    Count position = 0;  ///< The individual pointer.

    /// A split collective that has begun.
    struct Split {
        Ref<Request> request;
        Direction direction;
    };
    std::optional<Split> split;

private:
    void open_after_rank_0();
    [[nodiscard]] Count target_of_seek(Count offset, Whence whence, Count current);

    FileHints hints_;
    std::string path_to_delete_;
};

}  // namespace chorus
