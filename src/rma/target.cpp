#include "rma/target.hpp"

#include "rma/frames.hpp"
#include "rma/transfer.hpp"

namespace chorus::rma {
namespace {

/// The answer to a `get`, sent from the window itself. The origin has it before its epoch ends.
class Reading final : public Outgoing, public Pooled {
public:
    Reading(Token token, const Buffer& place) : flow_(frame(WindowFrame::answer, token), place) {}
    bool emit(Endpoint& to) override { return flow_.emit(to); }
    void emitted() override { delete this; }

private:
    Flow flow_;
};

Buffer place_in(const Arrival& arrival, Count size) { return {displace(nullptr, amount_in(arrival.frame)), size}; }

void refuse(const Window& window, const Arrival& arrival, Count size) {
    Frame refusal = arrival.frame;
    refusal.kind = static_cast<std::uint8_t>(WindowFrame::refusal);
    window.worker.endpoints[arrival.from].send(refusal, bytes_of(size));
}

void answer(const Window& window, PeerId to, Token token, const Buffer& data = {}) {
    window.worker.endpoints[to].send(frame(WindowFrame::answer, token), data);
}

void on_put(const Window& window, const Arrival& arrival) {
    const Buffer place = place_in(arrival, arrival.size);
    if (!window.regions.cover(place)) return refuse(window, arrival, place.size());
    if (place.data() != arrival.payload) place.unpack(arrival.payload);
}

template <class Place>
void serve(Window& window, const Arrival& arrival, const Command& command, const Place& place,
           std::span<const std::byte> operand) {
    const Token token = arrival.frame.token;
    if (!window.regions.cover(place)) return refuse(window, arrival, place.size());
    if (command.action == Action::probe) return answer(window, arrival.from, token);
    if constexpr (std::is_same_v<Place, Buffer>) {
        if (command.action == Action::get)
            return window.worker.endpoints[arrival.from].send(*new Reading(token, place));
    }
    const Update update = Update::named(command.update);
    if (place.size() > Update::longest || update.operand_size(place.size()) != std::ssize(operand))
        fail(Err::other, "a frame updates {} bytes of a window with {}", place.size(), operand.size());
    Update::Staging& old = process.updates->old;
    const bool needs_old = token != 0 || std::ssize(operand) > place.size();
    update.apply(place, window.own().update_lock, operand.data(), needs_old ? old.data() : nullptr);
    if (token != 0) answer(window, arrival.from, token, {old.data(), place.size()});
}

void on_command(Window& window, const Arrival& arrival) {
    const std::span payload(arrival.payload, arrival.size);
    const Command command = payload.size() >= sizeof(Command) ? load<Command>(payload.data()) : Command{.size = -1};
    const std::size_t list_size = command.stretches * sizeof(Stretch);
    if (command.size < 0 || payload.size() < sizeof(Command) + list_size)
        fail(Err::other, "a command has a malformed payload of {} bytes", arrival.size);
    EpochLock& lock = *window.own().epoch_lock;
    const bool exclusive = command.action == Action::lock_exclusive || command.action == Action::unlock_exclusive;
    const LockType type = exclusive ? LockType::exclusive : LockType::shared;
    switch (command.action) {
        case Action::lock_shared:
        case Action::lock_exclusive:
            ++lock.applicants;
            window.applicants.push_back({lock.ask(type), arrival.from, arrival.frame.token});
            return review_applicants(window);
        case Action::unlock_shared:
        case Action::unlock_exclusive: release_and_ring(window, lock, type); [[fallthrough]];
        case Action::review: return review_applicants(window);
        default: break;
    }
    const std::span list = payload.subspan(sizeof(Command), list_size);
    const std::span operand = payload.subspan(sizeof(Command) + list_size);
    if (list.empty()) return serve(window, arrival, command, place_in(arrival, command.size), operand);
    serve(window, arrival, command, Stretches(list, command.size), operand);
}

}  // namespace

void WindowService::deliver(const Arrival& arrival) {
    switch (static_cast<WindowFrame>(arrival.frame.kind)) {
        case WindowFrame::put: return on_put(window_for(arrival), arrival);
        case WindowFrame::command: return on_command(window_for(arrival), arrival);
        case WindowFrame::answer: return Transfer::on_answer(*this, arrival);
        case WindowFrame::refusal: return Transfer::on_refusal(*this, arrival);
        case WindowFrame::posted: ++window_for(arrival).targets.at(arrival.frame.token).posts; return;
        case WindowFrame::completed: --window_for(arrival).completions_due; return;
    }
    refuse_frame(arrival);
}

std::byte* WindowService::place_for(const Arrival& bulk) {
    const auto kind = static_cast<WindowFrame>(bulk.frame.kind);
    if (kind == WindowFrame::answer) return Transfer::place_for(*this, bulk);
    if (kind != WindowFrame::put) refuse_frame(bulk);
    const Buffer place = place_in(bulk, bulk.size);
    return window_for(bulk).regions.cover(place) ? place.data() : nullptr;
}

void release_and_ring(const Window& window, EpochLock& lock, LockType type) {
    lock.release(type);
    if (lock.watchers == 0) return;
    for (const PeerId neighbor : window.neighbors) window.worker.shm.ring(neighbor);
}

void review_applicants(Window& window) {
    EpochLock& lock = *window.own().epoch_lock;
    for (; !window.applicants.empty() && lock.admits(window.applicants.front().ticket); window.applicants.pop_front()) {
        answer(window, window.applicants.front().peer, window.applicants.front().token);
        --lock.applicants;
    }
}

}  // namespace chorus::rma
