#include "process/call_stack.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <string_view>

#include "base/basics.hpp"
#include "process/python_frames.hpp"

namespace chorus {
namespace {

using Return = ReturnAddresses::Return;

const link_map* module_at(const void* address) {
#ifdef DLFO_EH_SEGMENT_TYPE  // From glibc 2.35 on. dladdr1 also searches the symbols, which a profile cannot afford.
    dl_find_object found{};
    return _dl_find_object(const_cast<void*>(address), &found) == 0 ? found.dlfo_link_map : nullptr;
#else
    Dl_info symbol{};
    void* module = nullptr;
    return dladdr1(address, &symbol, &module, RTLD_DL_LINKMAP) != 0 ? static_cast<link_map*>(module) : nullptr;
#endif
}

const link_map* module_of(const Return& frame) { return module_at(displace(frame.address, -1)); }

std::string_view path_of(const Return& frame) {
    const link_map* module = module_of(frame);
    return module != nullptr ? module->l_name : "";
}

bool name_begins(std::string_view path, std::initializer_list<std::string_view> beginnings) {
    return std::ranges::any_of(beginnings, [&](std::string_view one) { return file_name_in(path).starts_with(one); });
}

/// The Fortran and C++ bindings of every MPI, which call this library, have names that begin alike.
bool is_in_mpi(const Return& frame) {
    const std::string_view path = path_of(frame);
    return module_of(frame) == module_at(reinterpret_cast<const void*>(&module_at)) ||
           name_begins(path, {"libmpi", "libchorus"}) || path.find("/mpi4py/MPI.") != std::string_view::npos;
}

bool is_in_runtime(const Return& frame) {
    return name_begins(path_of(frame), {"libc.so", "libc-", "libpthread", "ld-", "linux-vdso", "libstdc++", "libc++",
                                        "libgcc_s", "libgomp", "libomp", "libiomp", "libasan", "libtsan"});
}

bool is_in_interpreter(const Return& frame) { return module_of(frame) == module_at(PythonFrame::interpreter()); }

/// ctypes and cffi, through which a script calls C.
bool is_python_glue(const Return& frame) {
    return name_begins(path_of(frame), {"_ctypes.", "_cffi_backend.", "libffi"});
}

/// What `import`, threads, `python -m` and `python -m mpi4py` put around a script.
bool is_python_plumbing(std::string_view script) {
    return script.starts_with("<frozen ") || script.ends_with("/runpy.py") || script.ends_with("/threading.py") ||
           script.ends_with("/mpi4py/run.py") || script.ends_with("/mpi4py/__main__.py");
}

/// `_start` is in the executable, and is known by what it calls.
std::span<const Return> without_start_up(std::span<const Return> frames) {
    std::size_t end = frames.size();
    if (end >= 2 && is_in_runtime(frames[end - 2])) --end;
    while (end > 0 && is_in_runtime(frames[end - 1])) --end;
    return frames.first(end);
}

void describe_native(const Return& frame, CodePlace& place) {
    place.module.clear();
    place.function.clear();
    place.offset = 0;
    const link_map* module = module_of(frame);
    if (module == nullptr) return;
    place.offset = reinterpret_cast<std::uintptr_t>(frame.address) - 1 - module->l_addr;
    const char* name = *module->l_name != '\0' ? module->l_name : "/proc/self/exe";
    std::array<char, PATH_MAX> path{};
    place.module = *module->l_name != '/' && realpath(name, path.data()) != nullptr ? path.data() : name;
}

void mark_as_cut(CodePlace& place) {
    place.module.clear();
    place.offset = 0;
    place.function = "...";
}

void for_each_python_place(PythonFrame frame, CodePlace& place, const std::function<void()>& visit) {
    for (std::size_t depth = 0; frame && depth < ReturnAddresses::most; frame.go_to_caller(), ++depth) {
        if (frame.describe(place) && !is_python_plumbing(place.module)) visit();
    }
    if (!frame) return;
    mark_as_cut(place);
    visit();
}

}  // namespace

void ReturnAddresses::unwind() {
    struct Walk {
        ReturnAddresses& self;
        const void* const* frame_record = nullptr;
    } walk{*this};
    first_ = count_ = 0;
    const auto visit = [](_Unwind_Context* context, void* argument) {
        auto& [self, frame_record] = *static_cast<Walk*>(argument);
        int interrupted = 0;
        const std::uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
        if (address == 0 && interrupted == 0) return _URC_END_OF_STACK;
        const auto* stack_pointer = reinterpret_cast<const void* const*>(_Unwind_GetCFA(context));
        const void* const* slot = nullptr;
#if defined(__x86_64__)
        slot = stack_pointer - 1;
#elif defined(__aarch64__)
        // The callee has saved it after the frame pointer, if it keeps one.
        const void* const* record = std::exchange(frame_record, reinterpret_cast<void**>(_Unwind_GetGR(context, 29)));
        if (self.count_ > 0 && record >= self.returns_[self.count_ - 1].stack_pointer && record + 2 <= stack_pointer)
            slot = record + 1;
#endif
        self.returns_[self.count_] = {reinterpret_cast<const void*>(address + (interrupted != 0 ? 1 : 0)),
                                      interrupted != 0 ? nullptr : slot, stack_pointer, interrupted != 0};
        return ++self.count_ < most ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    _Unwind_Backtrace(visit, &walk);
}

void ReturnAddresses::begin_at_signal() {
    while (first_ < count_ && !returns_[first_].interrupted) ++first_;
}

void ReturnAddresses::for_each_place(CodePlace& place, const std::function<void()>& visit) const {
    const bool cut = count_ == most;
    std::span<const Return> frames = cut ? all() : without_start_up(all());
    const PythonFrame python;

    const auto visit_native = [&](std::span<const Return> part) {
        for (const Return& frame : part) {
            if (is_in_mpi(frame) || is_in_runtime(frame) || (python && is_python_glue(frame))) continue;
            describe_native(frame, place);
            if (!python || !name_begins(place.module, {"python"})) visit();
        }
    };
    const auto innermost = python ? std::ranges::find_if(frames, is_in_interpreter) : frames.end();
    visit_native({frames.begin(), innermost});
    if (python) {
        for_each_python_place(python, place, visit);
        // What is left is a program that embeds Python.
        auto outside = frames.end();
        while (outside != innermost && !is_in_interpreter(outside[-1])) --outside;
        if (!cut) visit_native({outside, frames.end()});
    } else if (cut) {
        mark_as_cut(place);
        visit();
    }
}

CallStack ReturnAddresses::places() const {
    CallStack stack;
    CodePlace place;
    for_each_place(place, [&] { stack.push_back(place); });
    return stack;
}

CallStack stack_of_caller() {
    ReturnAddresses returns;
    returns.unwind();
    return returns.places();
}

}  // namespace chorus
