#include "base/error.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <system_error>

#include "base/basics.hpp"
#include "base/log.hpp"
#include "base/short_lock.hpp"

namespace chorus {
namespace {

// Errors are numbered, and a code is an error's number and its class. Only the first few fit below MPI_ERR_LASTCODE.
// The later ones lie far above the codes that programs add, where MPICH's interface has room below its own last code.
constexpr int class_bits = 7;
constexpr int message_slots = 128;
static_assert(message_slots << class_bits == code_of(Err::lastcode) + 1);
constexpr int first_late_number = (1 << (30 - class_bits)) + message_slots;
constexpr int last_late_number = (1 << (31 - class_bits)) - 2 * message_slots - 1;

int number_after(int number) {
    return number == message_slots - 1 || number == last_late_number ? first_late_number : number + 1;
}

struct Message {
    ErrorCode code = 0;
    const char* call = nullptr;
    std::string cause;
};

struct RecentMessages {
    std::array<Message, message_slots> slots;
    int newest = 0;
};

RecentMessages& recent() {
    static Immortal<RecentMessages> messages;
    return *messages;
}

Message& slot_of(ErrorCode code) { return recent().slots[(code >> class_bits) & (message_slots - 1)]; }

Message message_of(ErrorCode code) {
    const ShortLock lock;
    return slot_of(code).code == code ? slot_of(code) : Message{};
}

/// Given up the first time that memory runs out, because saying so takes some.
std::atomic<void*> memory_for_last_words = std::malloc(16 * KiB);

ErrorCode record_lack_of_memory() {
    void* spare = memory_for_last_words.exchange(nullptr);
    const bool had_spare = spare != nullptr;
    std::free(spare);
    // The shorter text fits inside a string.
    return record_error(Err::no_mem, had_spare ? "out of memory; see `ulimit -v`" : "out of memory");
}

}  // namespace

Error::Error(ErrorCode code) : code_(code), cause_(message_of(code).cause) {}

ErrorCode record_error(Err error_class, std::string cause) {
    const ShortLock lock;
    recent().newest = number_after(recent().newest);
    const ErrorCode code = recent().newest << class_bits | code_of(error_class);
    slot_of(code) = {.code = code, .call = nullptr, .cause = std::move(cause)};
    return code;
}

void fail_system(std::string_view action, Err error_class) {
    const int number = errno;
    const char* advice = number == EMFILE ? "; raise the limit with `ulimit -n`" : "";
    fail(number == ENOMEM ? Err::no_mem : error_class, "cannot {}: {}{}", action,
         std::generic_category().message(number), advice);
}

ErrorCode code_of(const std::exception& exception) {
    if (const auto* error = dynamic_cast<const Error*>(&exception)) return error->code();
    if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) return record_lack_of_memory();
    return record_error(Err::other, exception.what());
}

void name_failing_call(ErrorCode code, const char* call) {
    const ShortLock lock;
    if (slot_of(code).code == code) slot_of(code).call = call;
}

bool is_library_code(ErrorCode code) {
    const int number = code >> class_bits;
    const bool in_range = number < first_late_number ? code >= 0 && number < message_slots : number <= last_late_number;
    return in_range && name_of(class_of(code)) != nullptr;
}

Err class_of(ErrorCode code) {
    // The classes that do not fit in the low bits have low bits that are no class.
    const auto whole = static_cast<Err>(code);
    return name_of(whole) != nullptr ? whole : static_cast<Err>(code & ((1 << class_bits) - 1));
}

std::string describe(ErrorCode code) {
    const Message message = message_of(code);
    const Err error_class = class_of(code);
    if (message.cause.empty()) return text("{} ({})", meaning_of(error_class), name_of(error_class));
    const std::string call = message.call != nullptr ? text("{}: ", message.call) : "";
    return text("{}{}{} ({})", speaker(), call, message.cause, name_of(error_class));
}

}  // namespace chorus
