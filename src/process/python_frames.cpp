#include "process/python_frames.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/basics.hpp"

// Weak, so that they are null in a process without Python. Each of the functions only reads.
#pragma GCC visibility push(default)
extern "C" {
[[gnu::weak]] extern const unsigned long Py_Version;  // From 3.11 on.
[[gnu::weak]] extern const char PyCode_Type[];
[[gnu::weak]] extern const char PyType_Type[];
[[gnu::weak]] int Py_IsInitialized();
[[gnu::weak]] const void* PyGILState_GetThisThreadState();
[[gnu::weak]] std::ptrdiff_t PyUnicode_GetLength(const void* string);
[[gnu::weak]] std::uint32_t PyUnicode_ReadChar(const void* string, std::ptrdiff_t index);
[[gnu::weak]] int PyFrame_GetLineNumber(const void* frame);
[[gnu::weak]] int PyUnstable_InterpreterFrame_GetLasti(const void* frame);
[[gnu::weak]] int PyCode_Addr2Location(const void* code, int instruction, int* line, int* column, int* last_line,
                                       int* last_column);
}
#pragma GCC visibility pop

namespace chorus {
namespace {

/// Where the members lie that have no accessor, in bytes, on 64-bit machines.
struct PythonLayout {
    int version;
    int in_thread;   ///< PyThreadState's frame, cframe or current_frame.
    int in_c_frame;  ///< _PyCFrame's current_frame, in the versions that have one.
    int caller;      ///< A frame's f_back or previous.
    int code;        ///< A frame's f_code or f_executable.
};
constexpr std::array<PythonLayout, 6> python_layouts{{{10, 24, -1, 24, 32},
                                                      {11, 56, 8, 48, 32},
                                                      {12, 56, 0, 8, 0},
                                                      {13, 72, -1, 8, 0},
                                                      {14, 72, -1, 8, 0},
                                                      {15, 72, -1, 8, 0}}};
constexpr int previous_instruction_in_3_11 = 56;
constexpr int bytecode_in_3_11 = 184;
constexpr int members_after_type = 232;  ///< From a type's ob_type to its tp_members.

/// PyMemberDef.
struct PythonMember {
    const char* name;
    int type;
    std::ptrdiff_t offset;
    int flags;
    const char* documentation;
};

const void* pointer_in(const void* structure, std::ptrdiff_t offset) {
    return load<const void*>(displace(structure, offset));
}

/// Where an object has its type. A free-threaded build has more before that.
std::ptrdiff_t type_offset() { return pointer_in(PyCode_Type, 8) == PyType_Type ? 8 : 24; }

/// As UTF-8. Python's own conversion allocates.
void copy_python_string(const void* string, std::string& to) {
    to.clear();
    const std::ptrdiff_t length = PyUnicode_GetLength(string);
    for (std::ptrdiff_t i = 0; i < length && to.size() + 4 <= PythonFrame::longest_name; ++i) {
        const std::uint32_t character = PyUnicode_ReadChar(string, i);
        const bool stands_for_byte = character >= 0xdc80 && character <= 0xdcff;  // In a path that is not UTF-8.
        if (character < 0x80 || stands_for_byte) {
            to += static_cast<char>(character);
            continue;
        }
        int more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
        to += static_cast<char>(0xff80 >> more | character >> (6 * more));
        while (more-- > 0) to += static_cast<char>(0x80 | (character >> (6 * more) & 0x3f));
    }
}

}  // namespace

PythonFrame::PythonFrame() {
    // Python 2 lacks the first. An interpreter that shuts down frees the frames of its other threads.
    if (interpreter() == nullptr || sizeof(void*) != 8 || Py_IsInitialized() == 0) return;
    version_ = &Py_Version == nullptr ? 10 : static_cast<int>(Py_Version >> 16) - (3 << 8);
    const auto layout = std::ranges::find(python_layouts, version_, &PythonLayout::version);
    const void* thread = PyGILState_GetThisThreadState();
    if (layout == python_layouts.end() || thread == nullptr) return;

    const auto* member = static_cast<const PythonMember*>(pointer_in(PyCode_Type, type_offset() + members_after_type));
    for (; member->name != nullptr; ++member) {
        const std::string_view name = member->name;
        if (name == "co_filename") file_at_ = member->offset;
        if (name == "co_qualname" || (name == "co_name" && function_at_ == 0)) function_at_ = member->offset;
    }
    caller_at_ = layout->caller;
    code_at_ = layout->code;
    frame_ = pointer_in(thread, layout->in_thread);
    if (layout->in_c_frame >= 0) frame_ = pointer_in(frame_, layout->in_c_frame);
    skip_entry_frames();
}

const void* PythonFrame::interpreter() { return reinterpret_cast<const void*>(&PyUnicode_ReadChar); }

/// From 3.14 on, the low bits say how the reference is counted.
const void* PythonFrame::code() const {
    return reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(pointer_in(frame_, code_at_)) & ~3UL);
}

/// Where C has called Python, newer versions have a frame that runs no code.
void PythonFrame::skip_entry_frames() {
    while (frame_ != nullptr && (code() == nullptr || pointer_in(code(), type_offset()) != PyCode_Type))
        frame_ = pointer_in(frame_, caller_at_);
}

void PythonFrame::go_to_caller() {
    frame_ = pointer_in(frame_, caller_at_);
    skip_entry_frames();
}

PythonFrame::Identity PythonFrame::identity() const {
    Identity identity{code(), pointer_in(code(), file_at_), pointer_in(code(), function_at_), 0};
    if (version_ == 10) {
        identity.instruction = PyFrame_GetLineNumber(frame_);
    } else if (version_ == 11) {
        const auto* instruction = static_cast<const char*>(pointer_in(frame_, previous_instruction_in_3_11));
        identity.instruction = static_cast<int>(instruction - static_cast<const char*>(code()) - bytecode_in_3_11);
    } else {
        identity.instruction = PyUnstable_InterpreterFrame_GetLasti(frame_);
    }
    return identity;
}

bool PythonFrame::describe(CodePlace& place) const {
    const auto [code, file, function, instruction] = identity();
    copy_python_string(file, place.module);
    copy_python_string(function, place.function);
    if (place.module == "<shim>") return false;  // The entry frame of 3.12.
    int line = instruction;
    int unused = 0;
    // PyCode_Addr2Line would also read what sys.monitoring changes.
    if (version_ > 10) PyCode_Addr2Location(code, instruction, &line, &unused, &unused, &unused);
    place.offset = line;
    return line > 0 && !place.function.empty();
}

}  // namespace chorus
