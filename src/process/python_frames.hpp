// The calling thread's Python frames, in CPython 3.6 to 3.15.
//
// They are read without the GIL. mpi4py has released it, and to wait for it could deadlock, since its holder may be
// waiting for this thread. That is safe: only a thread itself changes its chain of frames, and each frame keeps alive
// its code object, whose names and line table never change. Nothing here allocates, locks or counts a reference, so a
// signal handler may use it.
#pragma once

#include "process/code_place.hpp"

namespace chorus {

class PythonFrame {
public:
    /// What tells one place from another, and is quick to get. A code object's address alone may be used again.
    struct Identity {
        const void* code;
        const void* file;
        const void* function;
        int instruction;
        bool operator==(const Identity&) const = default;
    };

    /// The innermost one; false if the thread is not running Python, or the version is not known.
    PythonFrame();
    explicit operator bool() const { return frame_ != nullptr; }
    void go_to_caller();

    [[nodiscard]] Identity identity() const;

    /// Allocates only if the strings of `place` have room for less than `longest_name`. False if it has no line.
    bool describe(CodePlace& place) const;
    static constexpr std::size_t longest_name = 1024;

    /// An address in the interpreter's machine code.
    static const void* interpreter();

private:
    [[nodiscard]] const void* code() const;
    void skip_entry_frames();

    const void* frame_ = nullptr;
    int version_ = 0;  ///< The number after "3.", or 10 for any up to that.

    // Offsets: two in a frame, and two in a code object.
    std::ptrdiff_t caller_at_ = 0;
    std::ptrdiff_t code_at_ = 0;
    std::ptrdiff_t file_at_ = 0;
    std::ptrdiff_t function_at_ = 0;
};

}  // namespace chorus
