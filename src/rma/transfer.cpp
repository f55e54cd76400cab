#include "rma/transfer.hpp"

#include <algorithm>

#include "rma/offload.hpp"

namespace chorus::rma {
namespace {

/// Bounds the memory of a program that issues accesses faster than they are served.
constexpr Count most_unfinished = 4096;

/// Valid until the next call.
std::span<const Stretch> stretches_of(Window& window, const Buffer& place) {
    std::vector<Stretch>& list = window.service.stretches;
    list.clear();
    place.for_each_stretch([&](Aint address, Count size, Count repeats, Aint stride) {
        list.push_back({address, size, repeats, stride});
    });
    return list;
}

bool has_answer(const Access& access) {
    return !access.result.empty() || access.confirmed || access.action == Action::probe || asks_for_lock(access.action);
}

void note_access(Window& window, Rank rank, bool answered) {
    Target& target = window.target(rank);
    target.unconfirmed = !answered;
    ++target.burst;
    list_as_busy(window, rank);
}

void ask_for_confirmation(Window& window, Rank rank) {
    Target& target = window.target(rank);
    target.had_lone_access = target.burst == 1;
    if (target.unconfirmed) Transfer::issue(window, {Action::probe, rank});
}

/// A short copy by CMA takes about a microsecond: more than asking a target that is inside MPI, and far less than
/// waking its progress thread. So a slow answer to a few transfers earns credit for CMA, in proportion to its time. It
/// has to be the second in a row, because a target inside MPI falls asleep while CMA does its work, and is then slow
/// once. While answers are quick, few are timed, because the clock would add a tenth to each.
void note_wait(Target& target, Nanoseconds waited) {
    target.slow_answers = waited > 4 * microsecond ? target.slow_answers + 1 : 0;
    if (target.slow_answers == 0) target.untimed_waits = 7;
    if (target.slow_answers < 2) return;
    target.slow_answers = 0;
    target.cma_credit = std::min<Count>(16 * waited / microsecond, 1024);
}

void await_transfers(Window& window, Rank rank, Completion completion) {
    Target& target = window.target(rank);
    if (!target.offloaded.empty()) Offload::complete(window, rank);
    if (target.unanswered.empty() && target.answered.empty()) {
        if (!target.unconfirmed) target.burst = 0;
        return;
    }
    target.untimed_waits = std::max(target.untimed_waits - 1, -1);
    const bool timed = target.untimed_waits < 0;
    const Nanoseconds began = timed ? window.worker.platform.now() : 0;
    for (const List<Transfer>* queue : {&target.unanswered, &target.answered}) {
        // One that is aborted finishes out of order, so those before it may still be there.
        for (bool aborted = true; aborted && !queue->empty();) {
            const bool lone = &queue->front() == &queue->back();
            if (completion == Completion::local && lone && queue->back().awaits_only_confirmation()) return;
            const Ref<Request> last = queue->back();
            wait_for(window, *last);
            aborted = last->operation().aborted();
            // Its answer would have confirmed the earlier ones too.
            if (aborted && !window.failure) ask_for_confirmation(window, rank);
        }
    }
    if (const Count burst = std::exchange(target.burst, 0); timed && burst > 0 && burst <= 8)
        note_wait(target, window.worker.platform.now() - began);
}

}  // namespace

void make_room_for_access(Window& window) {
    const auto has_room = [&] { return window.service.unfinished < most_unfinished; };
    if (!window.worker.endpoints.all_sent() || !has_room()) {
        const Callbacks::HoldBack completions(window.worker.callbacks);
        window.worker.catch_up();
        wait_until(window.worker, has_room);
    }
}

Ref<Request> Transfer::issue(Window& window, const Access& access) {
    Ref<Request> transfer = new Transfer(window, access);
    make_room_for_access(window);
    transfer->start();
    return transfer;
}

[[gnu::flatten]] bool Transfer::at_once(Window& window, const Access& access) {
    constexpr Count longest = KiB;
    if (!access.result.empty() || !access.place.contiguous() || access.operand.size() > longest) return false;
    const bool puts = access.action == Action::put;
    std::array<std::byte, sizeof(Command) + longest> command;
    if (!puts) {
        store(command.data(), Command{access.place.size(), access.update.name(), 0, access.action});
        access.operand.pack(&command[sizeof(Command)]);
    }
    const bool tallied = window.is_tallying();
    const WindowFrame kind = tallied ? (puts ? WindowFrame::tallied_put : WindowFrame::tallied_command)
                                     : (puts ? WindowFrame::put : WindowFrame::command);
    const Frame frame = window_frame(kind, window.context(), 0, reinterpret_cast<Aint>(access.place.data()));
    const Buffer payload =
        puts ? access.operand : Buffer(command.data(), Count{sizeof(Command)} + access.operand.size());
    if (!window.comm->endpoint_at(access.rank).try_send(frame, payload)) return false;
    if (tallied) {
        window.tally->count_sent();
    } else {
        note_access(window, access.rank, false);
    }
    return true;
}

bool Transfer::fits_one_frame(Window& window, const Buffer& place) {
    return place.size() <= Update::longest / 2 &&
           (place.contiguous() || stretches_of(window, place).size() <= most_stretches);
}

Transfer::Transfer(Window& window, const Access& access)
    : Request(&window, outcome_),
      window_(window),
      access_(access),
      types_{access.types[0], access.types[1], access.types[2]},
      flow_(window_frame(WindowFrame::put, window.context(), 0, reinterpret_cast<Aint>(access.place.data())),
            access.operand) {
    access_.keep_short_operand(short_operand_);
}

void Transfer::describe(Needs& needs) const {
    if (asks_for_lock(access_.action)) return needs.add("the lock of a window");
    needs.add("an access to a window", std::array{(*window_.comm->group)[access_.rank]});
}

List<Transfer>& Transfer::queue() const {
    Target& target = window_.target(access_.rank);
    return has_answer(access_) ? target.answered : target.unanswered;
}

void Transfer::abort_all(Window& window) {
    std::vector<Ref<Transfer>> all;
    for (Transfer* transfer : window.service.awaiting_answers.all()) {
        if (&transfer->window_ == &window) all.emplace_back(transfer);
    }
    for (const Rank rank : window.busy) {
        for (Transfer& transfer : window.target(rank).unanswered) all.emplace_back(transfer);
    }
    for (const Ref<Transfer>& transfer : all) transfer->abort(window.comm->failure);
}

void Transfer::launch() {
    if (window_.broken()) {
        outcome_.status.error = window_.comm->failure;
        return outcome_.finish();
    }
    Endpoint& to = endpoint();
    if (has_answer(access_)) token_ = window_.service.awaiting_answers.issue(*this);
    ++window_.service.unfinished;
    retain();
    try {
        // A lock is answered out of order, and a flush by another thread must not wait for it.
        if (!asks_for_lock(access_.action)) {
            queue().push(*this);
            note_access(window_, access_.rank, has_answer(access_));
        }
        to.send(*this);
    } catch (const std::exception& exception) {
        // The answers to the frames that have gone must not reach the buffers of a call that is over.
        access_.watched = true;
        abort(code_of(exception));
        wait_for(window_, *this);
        throw;
    }
}

bool Transfer::emit(Endpoint& to) try {
    if (outcome_.aborted()) return to.link->release_memory();
    if (access_.confirmed && access_.action == Action::put) {
        const auto address = reinterpret_cast<Aint>(access_.place.data());
        due_ = 1;
        return to.put(window_frame(WindowFrame::put, window_.context(), token_, address), access_.operand);
    }
    if (access_.action == Action::put) return flow_.emit(to);
    do {
        if (staged_.size() == 0) stage_command();
        const Frame frame = window_frame(WindowFrame::command, window_.context(), token_, staged_address_);
        if (!to.put(frame, bytes_of_all(staged_))) return false;
        staged_ = {};
        due_ += staged_due_;
        to.advanced = true;
    } while (staged_bytes_ < access_.place.size());
    return true;
} catch (const gpu::Failure& failure) {
    // The rest is not sent, and so neither is its answer, which would have confirmed the earlier accesses.
    outcome_.status.error = code_of(failure);
    if (!access_.watched && !window_.failure) window_.failure = error_with(outcome_.status.error);
    window_.target(access_.rank).unconfirmed = true;
    return true;
}

void Transfer::stage_command() {
    const bool updates = access_.action == Action::update;
    Buffer part = access_.place.after(staged_bytes_);
    std::span<const Stretch> stretches;
    for (; updates || !part.contiguous(); step_ /= 2) {
        if (part.size() > step_) part = part.first(updates ? access_.update.whole_elements(step_) : step_);
        if (!part.contiguous()) stretches = stretches_of(window_, part);
        if (stretches.size() <= most_stretches) break;
    }
    const Buffer list = bytes_of_all(stretches);
    const Buffer operand = access_.operand.slice(staged_bytes_, updates ? access_.update.operand_size(part.size()) : 0);
    staged_ = Scratch(sizeof(Command) + list.size() + operand.size());
    store(staged_.data(), Command{part.size(), updates ? access_.update.name() : Update::Name{},
                                  static_cast<std::uint8_t>(stretches.size()),
                                  access_.confirmed ? Action::confirmed_update : access_.action});
    list.pack(staged_.data() + sizeof(Command));
    operand.pack(staged_.data() + sizeof(Command) + list.size());
    staged_address_ = stretches.empty() ? reinterpret_cast<Aint>(part.data()) : stretches.front().address;
    staged_bytes_ += part.size();
    if (token_ != 0) staged_due_ = access_.result.empty() ? 1 : part.size();
}

void Transfer::emitted() {
    all_sent_ = true;
    finish_if_done();
}

void Transfer::stop() {
    window_.worker.stir();
    if (!access_.watched && !window_.failure) window_.failure = error_with(outcome_.status.error);
    // The target will grant the lock all the same, so the transfer stays in order to give it back.
    if (asks_for_lock(access_.action) && all_sent_ && !window_.broken()) {
        ++window_.abandoned_locks;
        return outcome_.finish();
    }
    if (token_ != 0) window_.service.awaiting_answers.revoke(std::exchange(token_, 0));
    window_.target(access_.rank).unconfirmed = true;
    due_ = 0;
    all_sent_ = false;
    if (endpoint().link->release_memory()) {
        endpoint().recall(*this);
        emitted();
    } else if (!List<Outgoing>::is_listed(*this)) {
        endpoint().send(*this);
    }
}

void Transfer::count_answer(Count bytes) {
    answered_bytes_ += bytes;
    due_ -= std::max<Count>(bytes, 1);
    finish_if_done();
}

void Transfer::finish_if_done() {
    if (!all_sent_ || due_ > 0) return;
    if (token_ != 0) window_.service.awaiting_answers.retire(token_);
    if (List<Transfer>::is_listed(*this)) queue().remove(*this);
    --window_.service.unfinished;
    if (done()) {
        const Command unlock{0, {}, 0, unlock_for(access_.action)};
        endpoint().send(window_frame(WindowFrame::command, window_.context()), bytes_of(unlock));
        note_access(window_, access_.rank, false);
        --window_.abandoned_locks;
    } else {
        outcome_.finish();
    }
    release();
}

std::byte* Transfer::place_for(WindowService& service, const Arrival& answer) {
    const Transfer* transfer = service.awaiting_answers.find(answer.frame.token);
    if (transfer == nullptr) return nullptr;
    const Buffer place = named_part(transfer->access_.result, transfer->answered_bytes_, answer.size);
    return place.contiguous() ? place.data() : nullptr;
}

void Transfer::on_answer(WindowService& service, const Arrival& answer) {
    Transfer* transfer = service.awaiting_answers.find(answer.frame.token);
    if (transfer == nullptr) return;
    const Buffer place = named_part(transfer->access_.result, transfer->answered_bytes_, answer.size);
    try {
        if (!place.contiguous() || place.data() != answer.payload) place.unpack(answer.payload);
    } catch (const gpu::Failure& failure) {
        return transfer->abort(code_of(failure));
    }
    transfer->count_answer(answer.size);
}

void Transfer::on_refusal(WindowService& service, const Arrival& refusal) {
    const auto size = payload_of<Count>(refusal);
    const Token token = refusal.frame.token;
    Transfer* transfer = token != 0 ? service.awaiting_answers.find(token) : nullptr;
    if (token != 0 && transfer == nullptr) return;
    Window& window = service.window_for(refusal);
    std::string why = text("an access of {} bytes from {:#x} is not all in memory that rank {} has attached", size,
                           refusal.frame.first, window.comm->group->rank_of(refusal.from));
    if (transfer != nullptr && transfer->access_.watched) {
        transfer->outcome_.status.error = record_error(Err::rma_range, std::move(why));
    } else if (!window.failure) {
        window.failure.emplace(code_of(Err::rma_range), std::move(why));
    }
    if (transfer != nullptr) transfer->count_answer(transfer->access_.result.empty() ? 0 : size);
}

void complete(Window& window, Rank rank, Completion completion) {
    if (completion == Completion::remote) ask_for_confirmation(window, rank);
    await_transfers(window, rank, completion);
}

void complete_all(Window& window, Completion completion) {
    if (window.busy.empty()) return;
    const PoolVector<Rank> ranks(window.busy.begin(), window.busy.end());  // Other threads may change the list.
    if (completion == Completion::remote) {
        for (const Rank rank : ranks) ask_for_confirmation(window, rank);
    }
    for (const Rank rank : ranks) await_transfers(window, rank, completion);
    std::erase_if(window.busy, [&](Rank rank) {
        Target& target = window.target(rank);
        target.listed_as_busy =
            target.unconfirmed || !target.unanswered.empty() || !target.answered.empty() || !target.offloaded.empty();
        return !target.listed_as_busy;
    });
}

}  // namespace chorus::rma
