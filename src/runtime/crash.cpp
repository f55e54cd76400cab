#include "runtime/crash.hpp"

#include "base/printable.hpp"
#include "base/text.hpp"
#include "process/stack_words.hpp"

namespace chorus {

std::string Crash::spelled() const {
    std::string lines;
    if (cause == Cause::unmapped_address) lines = text("\n  nothing is mapped at address {:#x}", address);
    if (cause == Cause::protected_address) lines = text("\n  address {:#x} is protected against this access", address);
    if (cause == Cause::stack_overflow) lines = "\n  its stack has overflowed; see `ulimit -s`";
    if (call.empty()) return lines + stack_in_lines(stack, "  ");
    return text("{}\n  inside {}{}", lines, printable(call), stack_in_lines(stack, "  "));
}

}  // namespace chorus
