#include "engine/progress.hpp"

#include "base/log.hpp"
#include "engine/receive.hpp"
#include "engine/schedule.hpp"
#include "engine/send.hpp"
#include "engine/wait.hpp"

namespace chorus {
namespace {

constexpr int frames_per_catch_up = 4096;

constinit Immortal<std::optional<ShmTransport>> shm;
std::array<Deliver, 32> handlers{};

void deliver(const Arrival& arrival) { handlers[arrival.frame.kind](arrival); }

[[noreturn]] void give_up(const std::exception& exception) {
    abort_job(1, text("{}cannot go on communicating: {}", speaker(), Error(code_of(exception)).what()));
}

}  // namespace

void on_frame(FrameKind kind, Deliver handler) { handlers.at(static_cast<std::size_t>(kind)) = handler; }

void start_engine() {
    if (*shm) return;
    shm->emplace(job());
    peer_table->resize(job().size);
    Send::set_up();
    Receive::set_up();
    Unexpected::set_up();
    Waiter::set_up();
}

ShmTransport& shared_memory() { return **shm; }

bool progress() noexcept {
    try {
        bool worked = Peer::send_backlog();
        worked |= shared_memory().poll(deliver);
        worked |= Schedule::resume_ready();
        return worked;
    } catch (const std::exception& exception) {
        give_up(exception);
    }
}

bool catch_up() {
    int steps = 0;
    while (steps < frames_per_catch_up && progress()) ++steps;
    return steps > 0;
}

void listen() noexcept {
    try {
        for (int frames = 0; frames < frames_per_catch_up && shared_memory().poll(deliver); ++frames) {}
    } catch (const std::exception& exception) {
        give_up(exception);
    }
}

}  // namespace chorus
