#include "process/errors.hpp"

#include <array>
#include <cstdlib>

#include "process/log.hpp"
#include "process/process.hpp"
#include "process/short_lock.hpp"

namespace chorus {

namespace {

// Errors are numbered, and a code is an error's number and its class. Only the first few fit below MPI_ERR_LASTCODE.
// The later ones lie far above the codes that programs add, where MPICH's interface has room below its own last code.
constexpr int message_slots = 128;
static_assert(message_slots << error_class_bits == code_of(Err::lastcode) + 1);
constexpr int first_late_number = (1 << (30 - error_class_bits)) + message_slots;
constexpr int last_late_number = (1 << (31 - error_class_bits)) - 2 * message_slots - 1;

int number_after(int number) {
    return number == message_slots - 1 || number == last_late_number ? first_late_number : number + 1;
}

}  // namespace

/// The short lock guards it.
struct RecentErrors {
    struct Entry {
        ErrorCode code = 0;
        const char* call = nullptr;
        std::string cause;
    };

    Entry& slot_of(ErrorCode code) { return slots[(code >> error_class_bits) & (message_slots - 1)]; }

    std::array<Entry, message_slots> slots;
    int newest = 0;
};

namespace {

RecentErrors::Entry entry_of(ErrorCode code) {
    const ShortLock lock;
    const RecentErrors::Entry& entry = process.errors->slot_of(code);
    return entry.code == code ? entry : RecentErrors::Entry{};
}

[[gnu::constructor]] void reserve_memory_for_last_words() { process.spare_memory = std::malloc(32 * KiB); }

ErrorCode record_lack_of_memory() {
    void* spare = process.spare_memory.exchange(nullptr);
    const bool had_spare = spare != nullptr;
    std::free(spare);
    // The shorter text fits inside a string.
    return record_error(Err::no_mem, had_spare ? "out of memory; see `ulimit -v`" : "out of memory");
}

}  // namespace

ErrorCode record_error(Err error_class, std::string cause) {
    // Programs compare these with the code that a call returns, because Open MPI's codes are bare classes.
    if (error_class >= Err::proc_failed && error_class <= Err::revoked) return code_of(error_class);
    const ShortLock lock;
    RecentErrors& recent = *process.errors;
    recent.newest = number_after(recent.newest);
    const ErrorCode code = recent.newest << error_class_bits | code_of(error_class);
    recent.slot_of(code) = {.code = code, .call = nullptr, .cause = std::move(cause)};
    return code;
}

ErrorCode code_of(const std::exception& exception) {
    if (const auto* error = dynamic_cast<const Error*>(&exception)) {
        const ErrorCode code = error->code();
        const bool needs_number = *error->what() != '\0' && code == code_of(class_of(code));
        return needs_number ? record_error(class_of(code), error->what()) : code;
    }
    if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) return record_lack_of_memory();
    return record_error(Err::other, exception.what());
}

Error error_with(ErrorCode code) { return Error(code, entry_of(code).cause); }

void name_failing_call(ErrorCode code, const char* call) {
    const ShortLock lock;
    if (RecentErrors::Entry& entry = process.errors->slot_of(code); entry.code == code) entry.call = call;
}

bool is_library_code(ErrorCode code) {
    const int number = code >> error_class_bits;
    const bool in_range = number < first_late_number ? code >= 0 && number < message_slots : number <= last_late_number;
    return in_range && name_of(class_of(code)) != nullptr;
}

std::string describe(ErrorCode code) {
    const RecentErrors::Entry entry = entry_of(code);
    const Err error_class = class_of(code);
    if (entry.cause.empty()) return text("{} ({})", meaning_of(error_class), name_of(error_class));
    const std::string call = entry.call != nullptr ? text("{}: ", entry.call) : "";
    return text("{}{}{} ({})", speaker(), call, entry.cause, name_of(error_class));
}

}  // namespace chorus
