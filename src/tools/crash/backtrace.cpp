// A crash may have left the heap broken or locked, so nothing that the handler does in this process allocates.
#include "tools/crash/backtrace.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csetjmp>
#include <csignal>
#include <cstring>

#include "base/encoding.hpp"
#include "engine/progress/call.hpp"
#include "process/call_stack.hpp"
#include "process/log.hpp"
#include "process/parameters.hpp"
#include "runtime/crash.hpp"
#include "runtime/job.hpp"
#include "runtime/reports.hpp"

extern "C" [[gnu::weak, gnu::visibility("default")]] int JNI_CreateJavaVM(void*, void*, void*);

namespace chorus::tools {
namespace {

constexpr std::array<int, 5> crash_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
constexpr Count signal_stack_bytes = MiB;  // libdw keeps large tables on the stack.
constexpr Count guard_bytes = 64 * KiB;
constexpr unsigned seconds_to_report = 10;

using Action = struct sigaction;

}  // namespace

struct CrashState {
    CrashState() {
        record.reserve(64 * KiB);
        for (std::string* room : {&crash.call, &place.module, &place.function}) room->reserve(PATH_MAX);
    }

    const pid_t pid = getpid();  ///< A forked child is no rank.
    std::array<Action, crash_signals.size()> replaced{};

    std::atomic<long> reporter = 0;  ///< The first thread to crash. The rest is its own.
    std::atomic<bool> reported = false;
    sigjmp_buf way_out{};
    std::atomic<bool> has_way_out = false;
    ReturnAddresses returns;
    CodePlace place;
    Crash crash;
    std::string record;  ///< `crash`, serialised with its stack.
};

namespace {

CrashState& crash_state() { return *process.crash.if_made(); }

void await_report() {
    for (unsigned naps = 0; !crash_state().reported && naps < 100 * seconds_to_report; ++naps) usleep(10'000);
}

/// For a fault while the report is being made. Another thread's comes again later.
void leave_step(int signal, siginfo_t* info, void* /*context*/) {
    CrashState& state = crash_state();
    if (state.reporter != syscall(SYS_gettid)) return await_report();
    if (info->si_code == SI_USER) return;  // It is no fault: `timeout -s ABRT`, for one, sends its signal twice.
    if (state.has_way_out) siglongjmp(state.way_out, 1);
    static_cast<void>(std::signal(signal, SIG_DFL));
}

/// The stack may be broken, and then reading it faults.
void attempt(auto step) {
    if (sigsetjmp(crash_state().way_out, 1) == 0) {
        crash_state().has_way_out = true;
        step();
    }
    crash_state().has_way_out = false;
}

#if defined(__x86_64__)
std::uintptr_t stack_pointer_in(const mcontext_t& registers) { return registers.gregs[REG_RSP]; }

void undo_call_to(std::uintptr_t address, mcontext_t& registers) {
    if (static_cast<std::uintptr_t>(registers.gregs[REG_RIP]) != address) return;
    registers.gregs[REG_RIP] = *reinterpret_cast<const greg_t*>(registers.gregs[REG_RSP]) - 1;
    registers.gregs[REG_RSP] += sizeof(greg_t);
}
#elif defined(__aarch64__)
std::uintptr_t stack_pointer_in(const mcontext_t& registers) { return registers.sp; }

void undo_call_to(std::uintptr_t address, mcontext_t& registers) {
    if (registers.pc == address) registers.pc = registers.regs[30] - 4;
}
#else
std::uintptr_t stack_pointer_in(const mcontext_t& /*registers*/) { return UINTPTR_MAX; }
void undo_call_to(std::uintptr_t /*address*/, mcontext_t& /*registers*/) {}
#endif

void unwind_from_signal() {
    attempt([] { crash_state().returns.unwind(); });
    crash_state().returns.begin_at_signal();
}

void examine_bad_access(const siginfo_t& info, mcontext_t& registers) {
    Crash& crash = crash_state().crash;
    crash.address = reinterpret_cast<std::uintptr_t>(info.si_addr);
    crash.cause = info.si_code == SEGV_MAPERR ? Crash::Cause::unmapped_address : Crash::Cause::protected_address;
    // After a call through a bad pointer there is no function to unwind, so the unwinder is shown the caller.
    const mcontext_t at_fault = registers;
    attempt([&] { undo_call_to(crash.address, registers); });
    unwind_from_signal();
    registers = at_fault;

    const auto frames = crash_state().returns.all();
    if (!frames.empty() && crash.address >= stack_pointer_in(registers) - guard_bytes &&
        crash.address < reinterpret_cast<std::uintptr_t>(frames.back().stack_pointer))
        crash.cause = Crash::Cause::stack_overflow;
}

void write_record() {
    CrashState& state = crash_state();
    encode(state.record, state.crash);
    const std::size_t length_at = state.record.size() - sizeof(EncodedLength);
    attempt([&] {
        state.returns.for_each_place(state.place, [&state, length_at] {
            if (state.record.capacity() - state.record.size() < 3 * PATH_MAX) return;
            encode(state.record, state.place);
            store(&state.record[length_at], load<EncodedLength>(&state.record[length_at]) + 1);
        });
    });
}

/// Without our mpiexec. Finding source lines takes the heap, so a copy of the process does it, which may fail or hang.
void print_crash() {
    CrashState& state = crash_state();
    const long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);  // fork() would take locks, and run handlers.
    if (child == 0) {
        const auto give_up = [](int /*signal*/) { _exit(1); };
        for (const int signal : crash_signals) static_cast<void>(std::signal(signal, give_up));
        static_cast<void>(std::signal(SIGALRM, give_up));
        sigset_t time_up;
        sigemptyset(&time_up);
        sigaddset(&time_up, SIGALRM);
        sigprocmask(SIG_UNBLOCK, &time_up, nullptr);
        alarm(seconds_to_report);
        say(text("crashed: {}{}", strsignal(state.crash.signal), decoded<Crash>(state.record).spelled()));
        _exit(0);
    }
    int status = 0;
    if (child > 0 && (waitpid(static_cast<pid_t>(child), &status, 0) < 0 || status == 0)) return;
    write_all(STDERR_FILENO, "chorus: a rank crashed, at these addresses:\n");
    for (const ReturnAddresses::Return& frame : state.returns.all())
        backtrace_symbols_fd(const_cast<void* const*>(&frame.address), 1, STDERR_FILENO);
}

/// `info` is null if it is not known.
void report_crash(int signal, const siginfo_t* info, void* context) {
    sigset_t all_but_faults;
    sigset_t mask{};
    sigfillset(&all_but_faults);
    Action escape{};
    escape.sa_sigaction = leave_step;
    escape.sa_flags = SA_SIGINFO | SA_ONSTACK;
    std::array<Action, crash_signals.size()> before{};
    for (std::size_t i = 0; i < before.size(); ++i) {
        sigdelset(&all_but_faults, crash_signals[i]);
        sigaction(crash_signals[i], &escape, &before[i]);
    }
    pthread_sigmask(SIG_SETMASK, &all_but_faults, &mask);

    CrashState& state = crash_state();
    state.crash.signal = signal;
    if (signal == SIGSEGV && info != nullptr && (info->si_code == SEGV_MAPERR || info->si_code == SEGV_ACCERR)) {
        examine_bad_access(*info, static_cast<ucontext_t*>(context)->uc_mcontext);
    } else {
        unwind_from_signal();
    }
    attempt([&] { state.crash.call = Call::in_program() ? Call::current()->name() : ""; });
    write_record();
    attempt([&] {
        if (!report_to_launcher(Topic::crash, state.record)) print_crash();
    });

    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    for (std::size_t i = 0; i < before.size(); ++i) sigaction(crash_signals[i], &before[i], nullptr);
}

/// Whether the instruction faults again when the handler returns.
bool comes_again(int signal, const siginfo_t* info) {
    return info != nullptr && signal != SIGABRT && info->si_code > 0 && info->si_code != SI_KERNEL &&
           (signal != SIGBUS || info->si_code != BUS_MCEERR_AO);
}

void on_crash(int signal, siginfo_t* info, void* context) {
    const int error = errno;
    CrashState& state = crash_state();
    const auto which = std::ranges::find(crash_signals, signal);
    if (which == crash_signals.end()) return;  // The program has mistaken another signal's handler for this one.

    // A handler of the program's may call this as a function of one argument.
    Action installed{};
    sigaction(signal, nullptr, &installed);
    if (installed.sa_sigaction != on_crash || (installed.sa_flags & SA_SIGINFO) == 0) info = nullptr;

    if (state.pid == getpid()) {
        if (long none = 0; state.reporter.compare_exchange_strong(none, syscall(SYS_gettid))) {
            report_crash(signal, info, context);
            state.reported = true;
        }
        await_report();
    }
    sigaction(signal, &state.replaced[which - crash_signals.begin()], nullptr);
    if (!comes_again(signal, info)) static_cast<void>(std::raise(signal));
    errno = error;
}

bool ends_process(const Action& action) {
    if (action.sa_handler == SIG_DFL) return true;
    Dl_info owner{};
    return dladdr(reinterpret_cast<void*>(action.sa_handler), &owner) != 0 &&
           file_name_in(owner.dli_fname).starts_with("libgfortran");
}

void provide_signal_stack() {
    stack_t stack{};
    if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
    void* memory = mmap(nullptr, guard_bytes + signal_stack_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED) return;
    mprotect(memory, guard_bytes, PROT_NONE);
    stack = {.ss_sp = displace(memory, guard_bytes), .ss_flags = 0, .ss_size = signal_stack_bytes};
    sigaltstack(&stack, nullptr);
}

}  // namespace

void catch_crashes() {
    // A JVM that the program starts later would pass a crash on to this handler, and not write its own report.
    if (parameter("backtrace").number == 0 || process.crash.if_made() != nullptr || &JNI_CreateJavaVM != nullptr)
        return;
    CrashState& state = *process.crash;
    Action ours{};
    ours.sa_sigaction = on_crash;
    ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (std::size_t i = 0; i < crash_signals.size(); ++i) {
        if (sigaction(crash_signals[i], nullptr, &state.replaced[i]) != 0 || !ends_process(state.replaced[i])) continue;
        if (crash_signals[i] == SIGSEGV) provide_signal_stack();
        sigaction(crash_signals[i], &ours, nullptr);
    }
}

}  // namespace chorus::tools
