#include "engine/progress.hpp"

#include "base/log.hpp"
#include "base/parameters.hpp"
#include "engine/directory.hpp"
#include "engine/preconnect.hpp"
#include "engine/progress_thread.hpp"
#include "engine/receive.hpp"
#include "engine/schedule.hpp"
#include "engine/send.hpp"
#include "engine/wait.hpp"
#include "transport/poller.hpp"

namespace chorus {
namespace {

constexpr int frames_per_catch_up = 4096;

constinit Immortal<std::optional<ShmTransport>> shm;
std::array<Deliver, 32> handlers{};
std::array<std::byte* (*)(const Arrival&), 32> placers{};
std::atomic<std::uint64_t> turns = 0;

void deliver(const Arrival& arrival) { handlers[arrival.frame.kind](arrival); }

void check_and_deliver(const Arrival& arrival) {
    const auto kind = static_cast<FrameKind>(arrival.frame.kind);
    if (arrival.frame.kind >= handlers.size() || handlers[arrival.frame.kind] == nullptr)
        fail(Err::other, "a frame is of the unknown kind {}", arrival.frame.kind);
    if ((kind == FrameKind::offer && (arrival.size != sizeof(Offer) || load<Offer>(arrival.payload).size < 0)) ||
        (kind == FrameKind::accept && arrival.size != sizeof(Acceptance))) {
        fail(Err::other, "a frame of kind {} has a malformed payload of {} bytes", arrival.frame.kind, arrival.size);
    }
    count_on_network(arrival.from, arrival.size, -1);
    deliver(arrival);
}

std::byte* place_for(const Arrival& bulk) {
    if (bulk.frame.kind >= placers.size() || placers[bulk.frame.kind] == nullptr)
        fail(Err::other, "a frame of kind {} has {} bytes, which is too long", bulk.frame.kind, bulk.size);
    return placers[bulk.frame.kind](bulk);
}

std::byte* place_for_chunk(const Arrival& bulk) {
    const Buffer place = Receive::place_for(bulk);
    return place.contiguous() ? place.data() : nullptr;
}

[[gnu::noinline]] bool poll_network(bool busy) {
    const bool worked = Poller::running->poll(busy);
    Operation::news |= worked;  // A sleeping thread would have woken for what this one has just handled.
    return worked;
}

[[noreturn]] void give_up(const std::exception& exception) {
    abort_job(1, text("{}cannot go on communicating: {}", speaker(), Error(code_of(exception)).what()),
              RankReport::Phase::cut_off);
}

[[gnu::always_inline]] inline bool turn(bool with_tasks) noexcept {
    try {
        bool worked = Peer::send_backlog();
        const bool delivered = shared_memory().poll(deliver);
        worked |= delivered;
        if (Poller::running != nullptr) [[unlikely]] {
            worked |= poll_network(delivered);
        }
        if (with_tasks) worked |= Schedule::resume_ready();
        if (with_tasks && run_event_callbacks != nullptr) [[unlikely]] {
            worked |= run_event_callbacks();
        }
        return worked;
    } catch (const std::exception& exception) {
        give_up(exception);
    }
}

/// The program's threads may stay stalled while the progress thread works.
bool noted(bool worked) {
    if (worked) Stall::note_activity();
    return worked;
}

}  // namespace

void on_frame(FrameKind kind, Deliver handler) { handlers.at(static_cast<std::size_t>(kind)) = handler; }

void on_bulk(FrameKind kind, std::byte* (*place_for)(const Arrival& bulk)) {
    placers.at(static_cast<std::size_t>(kind)) = place_for;
}

void start_engine() {
    static bool started = false;
    if (started) return;
    if (!*shm) shm->emplace(job());
    Send::set_up();
    Receive::set_up();
    on_bulk(FrameKind::chunk, place_for_chunk);
    Unexpected::set_up();
    Waiter::set_up();
    open_directory();
    started = true;
    if (parameter("preconnect").number != 0) preconnect();
}

void leave_engine_to_parent() {
    if (!*shm) return;
    leave_job_to_parent();
    shared_memory().leave_to_parent();
    Poller::running = nullptr;
    Peer::forget_all();
    Schedule::forget_all();
    Waiter::forget_other_threads();
    forget_progress_thread();
}

void review_before_returning() {
    Call::chores = []() noexcept {
        if (run_event_callbacks != nullptr) run_event_callbacks();
        if (send_waiting_frames_in_background()) review_before_returning();
    };
}

void start_poller() {
    Poller::get();
    Operation::news = true;  // A thread that is asleep has to sleep another way.
}

Recipient network_recipient() { return {check_and_deliver, place_for, review_before_returning}; }

ShmTransport& shared_memory() { return **shm; }

bool progress() noexcept {
    turns.store(engine_turns() + 1, std::memory_order_relaxed);
    return turn(true);
}

std::uint64_t engine_turns() { return turns.load(std::memory_order_relaxed); }
bool move_frames() noexcept { return noted(turn(false)); }

bool move_frames_and_tasks() noexcept {
    // Other threads can see this only while a task has let go of the lock.
    const NoVerdict in_task("runs a callback on its progress thread");
    return noted(turn(true) || Schedule::check_all_conditions());
}

bool catch_up() {
    int steps = 0;
    while (steps < frames_per_catch_up && progress()) ++steps;
    return steps > 0;
}

void listen() noexcept {
    try {
        Peer::send_backlog();
        for (int frames = 0; frames < frames_per_catch_up && shared_memory().poll(deliver); ++frames) {}
        if (Poller::running != nullptr) poll_network(false);
    } catch (const std::exception& exception) {
        give_up(exception);
    }
}

}  // namespace chorus
