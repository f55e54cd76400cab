#include "engine/worker.hpp"

#include <algorithm>

#include "engine/progress/wait.hpp"
#include "engine/protocol/preconnect.hpp"
#include "object/object.hpp"
#include "process/log.hpp"
#include "process/parameters.hpp"

namespace chorus {

Worker::Worker(Platform& platform, Job& job, Observers observers) : Worker(platform, job, observers, nullptr, 0) {}

Worker::Worker(Worker& main, int side)
    : Worker(main.platform, main.job, {.events = main.observers.events}, &main, side) {}

Worker::Worker(Platform& platform, Job& job, Observers observers, Worker* main, int side)
    : main(main != nullptr ? *main : *this),
      side(side),
      platform(platform),
      job(job),
      observers(observers),
      tuning(job),
      shm(platform, job, main != nullptr ? &main->shm : nullptr, side),
      peers(*this),
      endpoints(*this),
      failures(main != nullptr ? main->failures : own_failures_.emplace(*this)),
      unexpected(*this),
      sleepers(*this),
      doorbell_(shm.doorbell(job.rank)),
      progress_thread(*this) {}

Worker::~Worker() = default;

void Worker::start() {
    peers.open();
    if (parameter("preconnect").number != 0) {
        job.state->needs_all_ranks = true;
        peers.await_job();
        preconnect(*this);
    }
    started_ = true;
    note_start();
}

void Worker::note_start() const {
    if (started_ && (!network_ || network_->has_agreed())) job.state->dispensable = true;
}

Network& Worker::network() {
    if (!network_) {
        network_ = platform.make_network(*this, shm);
        sleepers.ask_for_poll();  // A thread that is asleep has to watch the network too.
    }
    return *network_;
}

void Worker::close_network() {
    // The kernel does not wake us when a peer acknowledges our last bytes, so we look at growing intervals.
    for (Nanoseconds pause = 20 * microsecond; network_ && !network_->close();
         pause = std::min(2 * pause, 10 * millisecond))
        wait_until_deadline(*this, platform.now() + pause, [] { return false; });
}

void Worker::leave_to_parent() {
    shm.leave_to_parent();
    if (network_) inherited_network_ = network_.release();
    event_descriptor_armed_ = false;
    endpoints.leave_to_parent();
    tasks = {};
    sleepers.forget_other_threads();
    progress_thread.forget();
    for (const auto& worker : side_workers_) worker->leave_to_parent();
}

// Frames.

Service& Worker::service_for(const Arrival& arrival) {
    const std::size_t id = arrival.frame.kind >> frame_kind_bits;
    if (id >= services_.size() || !services_[id]) refuse_frame(arrival);
    return *services_[id];
}

[[gnu::noinline]] void Worker::dispatch(const Arrival& arrival) {
    if (failures.any() && (arrival.frame.kind == Frame::filler || failures.is_dead(arrival.from))) [[unlikely]]
        return;
    switch (static_cast<MessageFrame>(arrival.frame.kind)) {
        case MessageFrame::eager: return Receive::on_eager(*this, arrival);
        case MessageFrame::head: return Receive::on_head(*this, arrival);
        case MessageFrame::rts: return Receive::on_rts(*this, arrival);
        case MessageFrame::rest: return Receive::on_rest(*this, arrival);
        case MessageFrame::cts: return Send::on_cts(*this, arrival);
        case MessageFrame::chunk: return Receive::on_chunk(*this, arrival);
        case MessageFrame::fin: return Send::on_end(*this, arrival, false);
        case MessageFrame::enough: return Send::on_enough(*this, arrival);
        case MessageFrame::cancel: return unexpected.cancel(arrival);
        case MessageFrame::cancelled: return Send::on_end(*this, arrival, true);
        case MessageFrame::aborted: return Receive::on_aborted(*this, arrival);
        case MessageFrame::throttle: return endpoints[arrival.from].set_throttled(amount_in(arrival.frame) != 0);
    }
    service_for(arrival).deliver(arrival);
}

void Worker::deliver(const Arrival& arrival) {
    if (Endpoint& sender = endpoints[arrival.from]; sender.counted()) count_on_network(sender, arrival.size, -1);
    dispatch(arrival);
}

bool Worker::takes_as_bulk(const Frame& frame) const {
    return frame.kind == static_cast<std::uint8_t>(MessageFrame::eager) && frame.token == 0;
}

Frame Worker::begin_bulk(const Arrival& bulk) {
    if (takes_as_bulk(bulk.frame)) return Receive::begin_pieces(*this, bulk, bulk.size);
    place_for(bulk);  // Only to refuse nonsense before its data is read.
    return bulk.frame;
}

std::byte* Worker::place_for(const Arrival& bulk) {
    if (!is_part_of_message(bulk)) return service_for(bulk).place_for(bulk);
    const Buffer place = Receive::place_of(*this, bulk);
    return place.contiguous() ? place.data() : nullptr;
}

Buffer Worker::device_place_for(const Arrival& bulk) {
    const Buffer place = is_part_of_message(bulk) ? Receive::place_of(*this, bulk) : Buffer();
    return place.on_device() && place.one_stretch() ? place : Buffer();
}

void Worker::count_on_network(Endpoint& peer, Count payload, int direction) const {
    const Count change = direction * std::max<Count>(payload, 1);
    peer.balance += change;
    std::atomic<Count>& balance = job.state->balance;
    balance.store(balance.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
}

// Failures.

bool Worker::take_for_dead(PeerId id) {
    if (!job.fault_tolerant || !peers.is_guest(id)) return false;
    failures.note_death(id);
    return true;
}

void Worker::review_services() {
    for (const std::unique_ptr<Service>& service : services_) {
        if (service) service->review_failures();
    }
}

// Progress.

[[gnu::always_inline]] inline bool Worker::poll_shared_memory() {
    return shm.poll([this](const Arrival& arrival) {
        if (!is(arrival, MessageFrame::eager)) return dispatch(arrival);
        Receive::on_eager(*this, arrival);
    });
}

[[gnu::noinline]] bool Worker::progress_on_side() noexcept {
    try {
        const bool sent = endpoints.send_backlog();
        return poll_shared_memory() || sent;
    } catch (const std::exception& exception) {
        give_up(exception);
    }
}

[[gnu::noinline]] bool Worker::poll_sides() {
    bool worked = false;
    for (const auto& worker : side_workers_) {
        if (worker->has_frames()) worked |= worker->progress_on_side();
    }
    return worked;
}

[[gnu::noinline]] bool Worker::sound_alarms() { return alarms_.sound(platform.now()); }

[[gnu::noinline]] bool Worker::run_callbacks(bool completions) {
    if (!callbacks.deferred_to_run() && !(completions && callbacks.completion_to_run())) return false;
    if (observers.stalls != nullptr) observers.stalls->end_stall();  // A callback may compute for long, or send.
    callbacks.run_deferred();
    if (completions && callbacks.completion_to_run()) callbacks.run_completion();
    return true;
}

[[gnu::always_inline]] inline bool Worker::do_work(Scope scope) {
    bool worked = endpoints.send_backlog();
    const bool delivered = poll_shared_memory();
    worked |= delivered;
    if (network_) [[unlikely]]
        worked |= network_->poll(delivered);
    if (!sides_.empty()) [[unlikely]]
        worked |= poll_sides();
    if (!alarms_.empty()) [[unlikely]]
        worked |= sound_alarms();
    if (worked) stir();
    if (scope == Scope::frames || (tasks.empty() && callbacks.empty())) return worked;
    bool ran = tasks.resume_ready();
    if (!callbacks.empty()) [[unlikely]]
        ran |= run_callbacks(scope == Scope::everything);
    if (ran) stir();
    return worked || ran;
}

/// The deaths are counted first, so that a poll which then finds nothing has seen all that the dead have sent.
[[gnu::noinline, gnu::cold]] bool Worker::poll_with_news(Scope scope) {
    const int deaths = job.state->deaths;
    if (network_) network_->hurry();
    const bool worked = do_work(scope);
    return failures.take_news(deaths, worked) || worked;
}

[[gnu::always_inline]] inline bool Worker::poll(Scope scope) noexcept {
    try {
        if (failures.has_news()) [[unlikely]]
            return poll_with_news(scope);
        return do_work(scope);
    } catch (const std::exception& exception) {
        give_up(exception);
    }
}

void Worker::give_up(const std::exception& exception) {
    platform.end_job(text("{}cannot go on communicating: {}", speaker(), error_with(code_of(exception)).what()), true);
    std::abort();
}

bool Worker::progress() noexcept {
    polls_.store(polls() + 1, std::memory_order_relaxed);
    return poll(Scope::everything);
}

[[gnu::flatten]] void Worker::deliver_awaited(Count most) noexcept {
    try {
        Count taken = 0;
        for (; taken < most && !posted.empty() && poll_shared_memory(); ++taken) {
            stir();
            // After so many in a row there are likely to be more. If not, this would take lines from their writer.
            if (taken >= 8) shm.prefetch_coming_frame();
        }
        // A reader that keeps up with a stream takes each slot from its writer just before the write, which then has to
        // wait for the line. So with many short messages still to come, it lets the writer get ahead.
        stream_left -= 1 + taken;
        if (std::min(most, stream_left) < tuning.long_stream || bytes_in_rendezvous + readable_receives > 0) return;
        for (const Nanoseconds until = now() + tuning.stream_head_start; now() < until;) relax();
    } catch (const std::exception& exception) {
        give_up(exception);
    }
}

bool Worker::catch_up() {
    int steps = 0;
    while (steps < tuning.frames_per_catch_up && progress()) ++steps;
    return steps > 0;
}

void Worker::poll_frames() noexcept {
    try {
        bool worked = endpoints.send_backlog();
        for (int frames = 0; frames < tuning.frames_per_catch_up && poll_shared_memory(); ++frames) worked = true;
        for (int polls = 0; polls < tuning.polls_per_survey && poll_sides(); ++polls) worked = true;
        if (network_) worked |= network_->poll(false);
        if (worked) stir();
    } catch (const std::exception& exception) {
        give_up(exception);
    }
}

bool Worker::progress_in_background(bool with_tasks) noexcept {
    // Other threads can see this only while a task has let go of the lock.
    std::optional<ExternalWait> in_task;
    if (with_tasks) in_task.emplace("runs a callback on its progress thread");
    const bool worked = poll(with_tasks ? Scope::tasks : Scope::frames) ||
                        (with_tasks ? tasks.check_all_conditions() : tasks.resume_unattended());
    if (worked) stir();
    // The program's threads may stay stalled meanwhile.
    if (worked && observers.stalls != nullptr) observers.stalls->note_activity();
    return worked;
}

void Worker::set_alarm(Alarm& alarm, Nanoseconds time, std::function<void()> action) {
    if (!alarms_.set(alarm, time, std::move(action))) return;
    sleepers.ask_for_poll();
    if (event_descriptor_armed_) stir();
}

Nanoseconds Worker::limit_sleep(Nanoseconds limit, Nanoseconds waited) {
    const auto shorten_to = [&](Nanoseconds most) { limit = limit > 0 ? std::min(limit, most) : most; };
    // A sender that has stopped half way will not ring, so look again at intervals that grow with the wait.
    if (any_with_sides([](const Worker& each) { return each.shm.frame_on_its_way(); }))
        shorten_to(std::clamp(waited / 8, 50 * microsecond, 100 * millisecond));
    if (!alarms_.empty()) shorten_to(std::max<Nanoseconds>(alarms_.next() - platform.now(), 1));
    return limit;
}

void Worker::defer(std::function<void()> callback) {
    callbacks.defer(std::move(callback));
    ask_for_chores();
}

// Other threads, and the program's own event loop.

int Worker::arm_event_descriptor() {
    Network& watched = network();
    // What has happened so far is no reason to wake the program, because it tests after this call.
    event_descriptor_armed_ = false;
    catch_up();
    before_unlock();

    // These are the steps of a thread that goes to sleep: arm, and then look once more.
    const Nanoseconds longest = watched.longest_sleep();
    const int descriptor = watched.arm_descriptor(doorbell_, std::max<Nanoseconds>(longest, 1));
    doorbell_.arm();
    event_descriptor_armed_ = true;
    ask_for_chores();
    // A sender that leaves MPI with chunks unsent does not ring, and only a test can do without it.
    const Nanoseconds until_next_test = awaits_readable_chunks() ? std::min(longest, millisecond) : longest;
    if (longest == 0 || catch_up() || tasks.check_all_conditions()) {
        stir();
    } else if (const Nanoseconds shorter = limit_sleep(until_next_test, 0); shorter < longest) {
        watched.arm_descriptor(doorbell_, shorter);
        // That has emptied the descriptor, and a ring may have come just before.
        if ((doorbell_.word.load() & Doorbell::armed_bit) == 0) stir();
    }
    return descriptor;
}

void Worker::before_return() noexcept {
    for (const auto& each : sides_) {
        each->needs_library = false;
        for (const Object* orphan : std::exchange(each->orphans, {})) orphan->release();
    }
    callbacks.run_deferred();
    if (progress_thread.send_waiting_frames() || event_descriptor_armed_) ask_for_chores();
}

bool Worker::before_unlock() noexcept {
    bool stirred = false;
    for (Worker* each : with_sides_) stirred |= std::exchange(each->stirred_, false);
    if (event_descriptor_armed_ && (stirred || tasks.may_go_on(false) || callbacks.completions_due())) [[unlikely]] {
        event_descriptor_armed_ = false;
        network_->raise_descriptor(doorbell_);
        if (!sleepers.any_on_doorbell()) doorbell_.disarm();
    }
    if (!sleepers.any()) return false;
    if (network_ && !network_->may_sleep()) sleepers.ask_for_poll();
    sleepers.review(stirred);
    return true;
}

}  // namespace chorus
