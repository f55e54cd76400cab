// Error handlers, and the objects that have one.
#pragma once

#include <memory>
#include <optional>

#include "base/error.hpp"
#include "object/object.hpp"

namespace chorus {

struct ErrorScope;

struct ErrorHandler : Object {
    static constexpr Kind kind = Kind::errhandler;
    ErrorHandler() : Object(kind) {}

    std::optional<Kind> owner_kind;  ///< What the program made it for. The predefined ones suit everything.

    /// The program's function, and the binding's way to call it, which returns the code that it leaves. The owner is
    /// null if making it failed.
    void (*function)() = nullptr;
    ErrorCode (*invoke)(const ErrorHandler& handler, Ref<ErrorScope> owner, ErrorCode code) = nullptr;
    std::shared_ptr<void> context;  ///< What else the binding needs for that.
};

/// A communicator, session, window or file: what an error is raised on.
struct ErrorScope : Object {
    using Object::Object;
    Ref<ErrorHandler> error_handler;  ///< Null until one is set or inherited: errors are then fatal.
};

}  // namespace chorus
