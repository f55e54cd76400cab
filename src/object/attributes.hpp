// Attributes: values that a program caches on a communicator, datatype or window, under keys with callbacks.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "object/object.hpp"

namespace chorus {

/// The binding that made the key wraps the program's callbacks, so the core never sees its handles or languages.
struct Keyval : Object {
    static constexpr Kind kind = Kind::keyval;
    explicit Keyval(Kind owner_kind) : Object(kind), owner_kind(owner_kind) {}

    Kind owner_kind;
    /// Gives the value for a duplicate of `owner`, or nothing if it gets none. Either callback may throw.
    std::function<std::optional<void*>(Object& owner, Keyval& key, void* value)> on_copy;
    std::function<void(Object& owner, Keyval& key, void* value)> on_delete;
};

class Attributes {
public:
    [[nodiscard]] std::optional<void*> get(const Keyval& key) const;
    void set(Object& owner, Keyval& key, void* value);

    /// Says whether there was one. The attribute stays if its callback fails.
    bool erase(Object& owner, Keyval& key);

    [[nodiscard]] bool empty() const { return entries_.empty(); }

    /// Deletes the newest first, as MPI requires of MPI_COMM_SELF.
    void clear(Object& owner);

    /// The same for an owner that goes in any case: every callback runs, and the first error is returned.
    ErrorCode discard(Object& owner);

    /// Fills the empty `copies` for `duplicate`. If a callback fails, it is left empty again.
    void copy_to(Object& owner, Attributes& copies, Object& duplicate) const;

private:
    struct Entry {
        Ref<Keyval> key;
        void* value;
        const void* eraser = nullptr;  ///< Names the call that is deleting it.
    };
    std::vector<Entry> entries_;
};

}  // namespace chorus
