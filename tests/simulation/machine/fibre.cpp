// A context is good for entering a new stack, but switching to one makes a system call for the signal mask. So every
// later switch is a _longjmp, which makes none.
#include "machine/fibre.hpp"

#include <cxxabi.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "base/error.hpp"

namespace chorus::simulation {

namespace {

constexpr Count stack_bytes = 512 * KiB;
constexpr Count guard_bytes = 64 * KiB;

/// A guard page costs two of the 65,530 mappings that Linux gives a process, so further fibres go without.
constexpr int most_guarded = 20'000;
int living = 0;

Fibre* entering = nullptr;
std::jmp_buf real_thread;

struct Stack {
    const void* bottom = nullptr;
    std::size_t size = 0;
} real_stack;

// AddressSanitizer has to be told which stack is in use.
#ifdef __SANITIZE_ADDRESS__
void leave_for(Stack stack, void** saved) { __sanitizer_start_switch_fiber(saved, stack.bottom, stack.size); }
void arrive(void* saved, Stack& from) { __sanitizer_finish_switch_fiber(saved, &from.bottom, &from.size); }
void forget_stack(Stack stack) { __asan_unpoison_memory_region(stack.bottom, stack.size); }
#else
void leave_for(Stack /*stack*/, void** /*saved*/) {}
void arrive(void* /*saved*/, Stack& /*from*/) {}
void forget_stack(Stack /*stack*/) {}
#endif

}  // namespace

Fibre::Fibre(std::function<void()> work) : work_(std::move(work)) {
    constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
    void* memory = mmap(nullptr, guard_bytes + stack_bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (memory == MAP_FAILED || (++living <= most_guarded && mprotect(memory, guard_bytes, PROT_NONE) != 0))
        fail_system("map a fibre's stack");
    stack_ = displace(memory, guard_bytes);
}

Fibre::~Fibre() {
    --living;
    forget_stack({stack_, stack_bytes});
    munmap(stack_ - guard_bytes, guard_bytes + stack_bytes);
}

void Fibre::enter() {
    Fibre& self = *entering;
    arrive(nullptr, real_stack);
    self.work_();
    self.ended_ = true;
    leave_for(real_stack, nullptr);
    _longjmp(real_thread, 1);
}

void Fibre::swap_exceptions() { std::swap(exceptions_, *reinterpret_cast<Exceptions*>(abi::__cxa_get_globals())); }

void Fibre::resume() {
    static ucontext_t context;
    void* saved = nullptr;
    swap_exceptions();
    leave_for({stack_, stack_bytes}, &saved);
    if (_setjmp(real_thread) == 0) {
        if (std::exchange(begun_, true)) _longjmp(own_, 1);
        getcontext(&context);
        context.uc_stack = {.ss_sp = stack_, .ss_size = stack_bytes};
        makecontext(&context, enter, 0);
        entering = this;
        setcontext(&context);
    }
    Stack left;
    arrive(saved, left);
    swap_exceptions();
}

void Fibre::suspend() {
    void* saved = nullptr;
    leave_for(real_stack, &saved);
    if (_setjmp(own_) == 0) _longjmp(real_thread, 1);
    arrive(saved, real_stack);
}

}  // namespace chorus::simulation
