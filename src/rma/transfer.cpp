#include "rma/transfer.hpp"

#include <algorithm>

namespace chorus::rma {
namespace {

/// Bounds the memory of a program that issues accesses faster than they are served.
constexpr Count most_unfinished = 4096;

constinit Immortal<Tokens<Transfer>> awaiting_answers;
Count unfinished = 0;

/// Valid until the next call.
std::span<const Stretch> stretches_of(const Buffer& place) {
    static constinit Immortal<std::vector<Stretch>> list;
    list->clear();
    place.for_each_stretch([](Aint address, Count size, Count repeats, Aint stride) {
        list->push_back({address, size, repeats, stride});
    });
    return *list;
}

bool asks_for_lock(Action action) { return action == Action::lock_shared || action == Action::lock_exclusive; }

void note_access(Window& window, Rank rank, bool answered) {
    Target& target = window.targets[rank];
    target.unconfirmed = !answered;
    ++target.burst;
    if (!std::exchange(target.listed_as_busy, true)) window.busy.push_back(rank);
}

void ask_for_confirmation(Window& window, Rank rank) {
    if (window.targets[rank].unconfirmed) Transfer::issue(window, {Action::probe, rank});
}

/// A short copy by the kernel takes about a microsecond: more than asking a target that is inside MPI, and far less
/// than waking its thread. So a slow answer to a few transfers buys kernel copies for some multiple of its time. It has
/// to be the second in a row, because a target inside MPI falls asleep while the kernel does its work.
void note_wait(Target& target, Nanoseconds waited) {
    const auto burst = std::exchange(target.burst, 0);
    if (burst == 0 || burst > 8) return;
    target.slow_answers = waited > 4 * microsecond ? target.slow_answers + 1 : 0;
    if (target.slow_answers < 2) return;
    target.slow_answers = 0;
    target.copy_credit = std::min<Count>(16 * waited / microsecond, 1024);
}

}  // namespace

Ref<Request> Transfer::issue(Window& window, const Access& access) {
    Ref<Request> transfer = new Transfer(window, access);
    if (!Peer::all_sent()) catch_up();
    wait_until([] { return unfinished < most_unfinished; });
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
    const Frame frame = window_frame(puts ? FrameKind::put : FrameKind::command, window.context(), 0,
                                     reinterpret_cast<Aint>(access.place.data()));
    const Buffer payload =
        puts ? access.operand : Buffer(command.data(), Count{sizeof(Command)} + access.operand.size());
    if (!window.comm->peer_at(access.rank).try_send(frame, payload)) return false;
    note_access(window, access.rank, false);
    return true;
}

bool Transfer::fits_one_frame(const Buffer& place) {
    return place.size() <= Update::longest / 2 && stretches_of(place).size() <= most_stretches;
}

Transfer::Transfer(Window& window, const Access& access)
    : Request(&window, outcome_),
      window_(window),
      access_(access),
      types_{access.types[0], access.types[1], access.types[2]},
      flow_(window_frame(FrameKind::put, window.context(), 0, reinterpret_cast<Aint>(access.place.data())),
            access.operand) {
    // That of a compare-and-swap is on the caller's stack.
    if (access.action == Action::update && access.operand.size() <= std::ssize(short_operand_)) {
        access.operand.pack(short_operand_.data());
        access_.operand = {short_operand_.data(), access.operand.size()};
    }
}

void Transfer::describe(Needs& needs) const {
    needs.add(asks_for_lock(access_.action) ? "the lock of a window" : "an access to a window",
              std::span(window_.comm->group->members).subspan(access_.rank, asks_for_lock(access_.action) ? 0 : 1));
}

void Transfer::launch() {
    Target& target = window_.targets[access_.rank];
    const bool answered = !access_.result.empty() || access_.action == Action::probe || asks_for_lock(access_.action);
    Transfer*& last = answered ? target.last_answered : target.last_unanswered;
    Transfer* const earlier = last;
    ++unfinished;
    retain();
    try {
        if (answered) token_ = awaiting_answers->issue(*this);
        // A lock is answered out of turn, and a flush by another thread must not wait for it.
        if (!asks_for_lock(access_.action)) {
            last = this;
            note_access(window_, access_.rank, answered);
        }
        window_.comm->peer_at(access_.rank).send(*this);
    } catch (...) {
        // It ends with the frames that have gone, whose answers must not reach the buffers of a call that is over.
        target.unconfirmed = true;
        if (due_ == 0) last = earlier;
        emitted();
        wait_for(*this);
        throw;
    }
}

bool Transfer::emit(Peer& peer) {
    if (access_.action == Action::put) return flow_.emit(peer);
    do {
        if (staged_.size() == 0) stage_command();
        const Frame frame = window_frame(FrameKind::command, window_.context(), token_, staged_address_);
        if (!peer.link->try_send(frame, bytes_of_all(staged_))) return false;
        staged_ = {};
        due_ += staged_due_;
        peer.advanced = true;
    } while (staged_bytes_ < access_.place.size());
    return true;
}

void Transfer::stage_command() {
    const bool updates = access_.action == Action::update;
    Buffer part = access_.place.after(staged_bytes_);
    std::span<const Stretch> stretches;
    for (; updates || !part.contiguous(); step_ /= 2) {
        if (part.size() > step_) part = part.first(updates ? access_.update.whole_elements(step_) : step_);
        if (!part.contiguous()) stretches = stretches_of(part);
        if (stretches.size() <= most_stretches) break;
    }
    const Buffer list = bytes_of_all(stretches);
    const Buffer operand = access_.operand.slice(staged_bytes_, updates ? access_.update.operand_size(part.size()) : 0);
    staged_ = Scratch(sizeof(Command) + list.size() + operand.size());
    store(staged_.data(), Command{part.size(), updates ? access_.update.name() : Update::Name{},
                                  static_cast<std::uint8_t>(stretches.size()), access_.action});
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

Buffer Transfer::place_for(const Arrival& answer) const {
    return named_part(access_.result, answered_bytes_, answer.size);
}

void Transfer::count_answer(Count bytes) {
    answered_bytes_ += bytes;
    due_ -= std::max<Count>(bytes, 1);
    finish_if_done();
}

void Transfer::finish_if_done() {
    if (!all_sent_ || due_ > 0) return;
    if (token_ != 0) awaiting_answers->retire(token_);
    Target& target = window_.targets[access_.rank];
    if (target.last_answered == this) target.last_answered = nullptr;
    if (target.last_unanswered == this) target.last_unanswered = nullptr;
    --unfinished;
    outcome_.finish();
    release();
}

void Transfer::on_refusal(const Arrival& arrival) {
    if (arrival.size != sizeof(Count)) fail(Err::other, "a refusal has a malformed payload of {} bytes", arrival.size);
    Window& window = Window::with_context(arrival.frame.second);
    const Group::Members& members = window.comm->group->members;
    const auto size = load<Count>(arrival.payload);
    const std::string why = text("an access of {} bytes from {:#x} is not all in memory that rank {} has attached",
                                 size, arrival.frame.first, std::ranges::find(members, arrival.from) - members.begin());
    Transfer* transfer = arrival.frame.token != 0 ? &(*awaiting_answers)[arrival.frame.token] : nullptr;
    if (transfer != nullptr && transfer->access_.watched) {
        transfer->outcome_.status.error = record_error(Err::rma_range, why);
    } else if (window.refusal.empty()) {
        window.refusal = why;
    }
    if (transfer != nullptr) transfer->count_answer(transfer->access_.result.empty() ? 0 : size);
}

void Transfer::set_up() {
    on_frame(FrameKind::refusal, on_refusal);
    on_frame(FrameKind::answer, [](const Arrival& arrival) {
        Transfer& transfer = (*awaiting_answers)[arrival.frame.token];
        const Buffer place = transfer.place_for(arrival);
        if (!place.contiguous() || place.data() != arrival.payload) place.unpack(arrival.payload);
        transfer.count_answer(arrival.size);
    });
    on_bulk(FrameKind::answer, [](const Arrival& bulk) {
        const Buffer place = (*awaiting_answers)[bulk.frame.token].place_for(bulk);
        return place.contiguous() ? place.data() : nullptr;
    });
}

void complete(Window& window, Rank rank, Completion completion) {
    if (completion == Completion::remote) ask_for_confirmation(window, rank);
    Target& target = window.targets[rank];
    if (target.last_unanswered == nullptr && target.last_answered == nullptr) return;
    const Nanoseconds began = now();
    for (const Ref<Request>& last : std::array<Ref<Request>, 2>{target.last_unanswered, target.last_answered}) {
        if (last) wait_for(*last);
    }
    note_wait(target, now() - began);
}

void complete_all(Window& window, Completion completion) {
    if (window.busy.empty()) return;
    const PoolVector<Rank> ranks(window.busy.begin(), window.busy.end());  // Other threads may change the list.
    if (completion == Completion::remote) {
        for (const Rank rank : ranks) ask_for_confirmation(window, rank);
    }
    for (const Rank rank : ranks) complete(window, rank, Completion::local);
    std::erase_if(window.busy, [&](Rank rank) {
        Target& target = window.targets[rank];
        target.listed_as_busy =
            target.unconfirmed || target.last_unanswered != nullptr || target.last_answered != nullptr;
        return !target.listed_as_busy;
    });
}

}  // namespace chorus::rma
