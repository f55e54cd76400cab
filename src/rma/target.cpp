#include "rma/target.hpp"

#include "rma/frames.hpp"
#include "rma/transfer.hpp"

namespace chorus::rma {
namespace {

/// The answer to a `get`, sent from the window itself. The origin has it before its epoch ends.
class Reading final : public Outgoing, public Pooled {
public:
    Reading(const Window& window, Token token, const Buffer& place)
        : service_(window.service), window_(window.context()), flow_(frame(WindowFrame::answer, token), place) {}
    bool emit(Endpoint& to) override { return service_.has_given_up(window_) || flow_.emit(to); }
    void emitted() override { delete this; }

private:
    const WindowService& service_;
    Context window_;
    Flow flow_;
};

/// An unqueued reader lets writers go first for a while, or readers that poll could keep one out for ever. The while
/// grows for as long as the same writer is being passed, so that it comes to outlast the readers' epochs.
Nanoseconds end_of_giving_way(const Window& window) {
    const Nanoseconds time = window.worker.platform.now();
    const bool passed = window.applicants.passed_writer == window.own().epoch_lock->writers_served();
    return time + 10 * millisecond + (passed ? time - window.applicants.first_passed : 0);
}

Buffer place_in(const Window& window, const Arrival& arrival, Count size) {
    return window.own_place({displace(displace(nullptr, window.own().base), amount_in(arrival.frame)), size});
}

void refuse(const Window& window, const Arrival& arrival, Count size) {
    Frame refusal = arrival.frame;
    refusal.kind = static_cast<std::uint8_t>(WindowFrame::refusal);
    window.worker.endpoints[arrival.from].send(refusal, bytes_of(size));
}

void answer(const Window& window, PeerId to, Token token, const Buffer& data = {}) {
    window.worker.endpoints[to].send(frame(WindowFrame::answer, token), data);
}

Window& count_served(Window& window) {
    window.tally.value().count_served();
    return window;
}

void on_put(Window& window, const Arrival& arrival) {
    const Buffer place = place_in(window, arrival, arrival.size);
    if (!window.regions.cover(place)) return refuse(window, arrival, place.size());
    window.attachments.lend_key(arrival.from, place);
    if (place.data() != arrival.payload) place.unpack(arrival.payload);
    if (arrival.frame.token != 0) answer(window, arrival.from, arrival.frame.token);
}

template <class Place>
void serve(Window& window, const Arrival& arrival, const Command& command, const Place& place,
           std::span<const std::byte> operand) {
    const Token token = arrival.frame.token;
    if (!window.regions.cover(place)) return refuse(window, arrival, place.size());
    if (command.action == Action::probe) return answer(window, arrival.from, token);
    if constexpr (std::is_same_v<Place, Buffer>) {
        if (command.action == Action::get) {
            window.attachments.lend_key(arrival.from, place);
            if (place.size() <= KiB && place.contiguous()) return answer(window, arrival.from, token, place);
            return window.worker.endpoints[arrival.from].send(*new Reading(window, token, place));
        }
    }
    const Update update = Update::named(command.update);
    if (place.size() > Update::longest || update.operand_size(place.size()) != std::ssize(operand))
        fail(Err::other, "a frame updates {} bytes of a window with {}", place.size(), operand.size());
    Update::Staging& old = process.updates->old;
    const bool fetches = token != 0 && command.action != Action::confirmed_update;
    const bool needs_old = fetches || std::ssize(operand) > place.size();
    update.apply(place, window.own().update_lock, operand.data(), needs_old ? old.data() : nullptr);
    if (token != 0) answer(window, arrival.from, token, {old.data(), fetches ? place.size() : 0});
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
        case Action::describe: return answer(window, arrival.from, arrival.frame.token, bytes_of(window.own().extent));
        case Action::tell_key: return answer(window, arrival.from, arrival.frame.token, bytes_of(window.own().key));
        case Action::lock_shared:
        case Action::lock_exclusive:
            ++lock.applicants;
            window.applicants.queued.push_back({lock.ask(type), arrival.from, arrival.frame.token});
            return review_applicants(window);
        case Action::lock_unqueued:
            ++lock.applicants;
            window.applicants.unqueued.push_back({end_of_giving_way(window), arrival.from, arrival.frame.token});
            return review_applicants(window);
        case Action::unlock_unqueued:
            lock.release_unqueued();
            ring_watchers(window, lock);
            return review_applicants(window);
        case Action::unlock_shared:
        case Action::unlock_exclusive:
            lock.release(type);
            ring_watchers(window, lock);
            [[fallthrough]];
        case Action::review: return review_applicants(window);
        default: break;
    }
    const std::span list = payload.subspan(sizeof(Command), list_size);
    const std::span operand = payload.subspan(sizeof(Command) + list_size);
    if (list.empty()) return serve(window, arrival, command, place_in(window, arrival, command.size), operand);
    serve(window, arrival, command, Stretches(list, command.size, window.own().base, window.has_device_memory),
          operand);
}

}  // namespace

void WindowService::deliver(const Arrival& arrival) {
    const auto kind = static_cast<WindowFrame>(arrival.frame.kind);
    if (worker.failures.any() && kind != WindowFrame::answer && has_given_up(arrival.frame.second)) return;
    switch (kind) {
        case WindowFrame::put: return on_put(window_for(arrival), arrival);
        case WindowFrame::command: return on_command(window_for(arrival), arrival);
        case WindowFrame::tallied_put: return on_put(count_served(window_for(arrival)), arrival);
        case WindowFrame::tallied_command: return on_command(count_served(window_for(arrival)), arrival);
        case WindowFrame::answer: return Transfer::on_answer(*this, arrival);
        case WindowFrame::refusal: return Transfer::on_refusal(*this, arrival);
        case WindowFrame::posted: ++window_for(arrival).target(static_cast<Rank>(arrival.frame.token)).posts; return;
        case WindowFrame::completed: --window_for(arrival).completions_due; return;
        case WindowFrame::key: return window_for(arrival).attachments.on_key(arrival);
        case WindowFrame::recall: return window_for(arrival).attachments.on_recall(arrival);
        case WindowFrame::returned: return window_for(arrival).attachments.on_return();
    }
    refuse_frame(arrival);
}

std::byte* WindowService::place_for(const Arrival& bulk) {
    const auto kind = static_cast<WindowFrame>(bulk.frame.kind);
    if (kind == WindowFrame::answer) return Transfer::place_for(*this, bulk);
    if (kind != WindowFrame::put) refuse_frame(bulk);
    if (has_given_up(bulk.frame.second)) return nullptr;
    const Window& window = window_for(bulk);
    const Buffer place = place_in(window, bulk, bulk.size);
    return place.contiguous() && window.regions.cover(place) ? place.data() : nullptr;
}

void WindowService::review_failures() {
    std::vector<Ref<Window>> broken;  // A transfer may be all that keeps one.
    for (const auto& [context, window] : windows) {
        if (window->broken()) broken.emplace_back(window);
    }
    for (const Ref<Window>& window : broken) {
        window->failure.emplace(window->comm->failure);
        window->syncs_until_poll = 0;
        Transfer::abort_all(*window);
    }
}

void ring_watchers(const Window& window, const EpochLock& lock) {
    if (lock.watchers == 0) return;
    for (const PeerId neighbor : window.neighbors) window.worker.shm.ring(neighbor);
}

void review_applicants(Window& window) {
    EpochLock& lock = *window.own().epoch_lock;
    auto& [queued, unqueued, joined, passed_writer, first_passed, alarm, on_the_clock] = window.applicants;
    const auto grant_first = [&](auto& list) {
        answer(window, list.front().peer, list.front().token);
        list.pop_front();
        --lock.applicants;
    };
    while (!unqueued.empty()) {
        if (lock.has_writer()) {
            const Nanoseconds time = window.worker.platform.now();
            if (time < unqueued.front().gives_way_until) break;
            if (const auto writer = lock.writers_served(); std::exchange(passed_writer, writer) != writer)
                first_passed = time;
        }
        lock.join_unqueued();
        joined.splice(joined.end(), unqueued, unqueued.begin());
    }
    while (!joined.empty() && lock.admits_unqueued()) grant_first(joined);
    while (!queued.empty() && lock.enter(queued.front().ticket)) grant_first(queued);

    if (unqueued.empty()) {
        alarm.cancel();
        on_the_clock.reset();
    } else {
        if (!on_the_clock) on_the_clock.emplace("is about to grant the lock of a window");
        window.worker.set_alarm(alarm, unqueued.front().gives_way_until, [&window] { review_applicants(window); });
    }
}

}  // namespace chorus::rma
