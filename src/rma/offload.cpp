#include "rma/offload.hpp"

namespace chorus::rma {
namespace {

Ref<Request> ask_for_key(Window& window, Rank rank, bool watched) {
    Target& target = window.target(rank);
    target.asked_for_key = true;
    return Transfer::issue(
        window, {Action::tell_key, rank, {nullptr, sizeof target.key}, {}, bytes_of(target.key), {}, watched});
}

void require_aligned(const Target& target, const Access& access) {
    access.place.for_each_stretch([&](Aint address, Count /*size*/, Count repeats, Aint stride) {
        if (((address - target.base) | (repeats > 1 ? stride : 0)) % access.update.element_size() != 0) {
            fail(Err::disp,
                 "an element at the target is not aligned, which the window's mpi_accumulate_granularity needs");
        }
    });
}

/// The first access to a target asks for its key, and does not wait.
std::optional<RemoteMemory> key_for(Window& window, const Access& access) {
    if (window.flavor == WindowFlavor::dynamic) return window.attachments.key_for(access.rank, access.place);
    const Target& target = window.target(access.rank);
    if (target.on_node || window.worker.peers.is_guest((*window.comm->group)[access.rank])) return {};
    if (!target.asked_for_key) ask_for_key(window, access.rank, false);
    return target.key.key != RemoteMemory::no_key ? std::optional(target.key) : std::nullopt;
}

}  // namespace

Ref<Request> Offload::issue_update(Window& window, const Access& access) {
    const Target& target = window.target(access.rank);
    require_aligned(target, access);
    if (target.key.key == RemoteMemory::no_key) {
        const Callbacks::HoldBack completions(window.worker.callbacks);
        await(window, *ask_for_key(window, access.rank, true));
    }
    make_room_for_access(window);
    return issue(window, access, target.key);
}

Ref<Request> Offload::try_copy(Window& window, const Access& access) {
    make_room_for_access(window);  // First, because a key may be recalled meanwhile.
    const std::optional<RemoteMemory> key = key_for(window, access);
    return key ? issue(window, access, *key) : nullptr;
}

Ref<Request> Offload::issue(Window& window, const Access& access, RemoteMemory key) {
    if (window.worker.job.forked) fail(Err::other, "{}", child_has_no_peers);
    Ref<Request> offload = new Offload(window, access, key);
    offload->start();
    return offload;
}

Offload::Offload(Window& window, const Access& access, RemoteMemory key)
    : Request(&window, outcome_),
      window_(window),
      target_(window.target(access.rank)),
      access_(access),
      key_(key),
      types_{access.types[0], access.types[1], access.types[2]},
      serial_(window.worker.next_serial()) {
    peer = (*window.comm->group)[access.rank];
    access_.keep_short_operand(short_operand_);
}

void Offload::describe(Needs& needs) const { needs.add("an access to a window", std::array{peer}); }

RemoteMemory Offload::key_at(const Buffer& place) const {
    return {key_.address + (first_address_of(place) - target_.base), key_.key};
}

void Offload::launch() {
    WindowService& service = window_.service;
    list_as_busy(window_, access_.rank);
    if (service.offloaded++ == 0)
        service.on_the_card.emplace("has an access to a window under way on its network card");
    ++service.unfinished;
    retain();
    target_.offloaded.push(*this);
    if (access_.action == Action::update) {
        Offload* earlier = std::exchange(target_.last_update, this);
        if (earlier == nullptr) return update_element();
        earlier->next_update_ = this;
        return;
    }
    const bool puts = access_.action == Action::put;
    CardAccess::kind = puts ? CardAccess::Kind::write : CardAccess::Kind::read;
    local = puts ? access_.operand : access_.result;
    remote = key_at(access_.place);
    window_.card()->start(*this);
}

/// An operation that the card lacks is a load, and then a compare-and-swap, again until no other has come between.
void Offload::update_element() {
    const Update& update = access_.update;
    const Count size = update.element_size();
    if (update.op() != OpKind::no_op) access_.operand.slice(updated_bytes_, size).pack(atomic.operand.data());
    if (update.op() == Update::compare_and_swap) {
        access_.operand.after(size).pack(atomic.expected.data());
        return send_atomic(Atomic::Op::compare_and_swap);
    }
    send_atomic(update.op() == OpKind::replace ? Atomic::Op::swap
                : update.adds_integers()       ? Atomic::Op::add
                                               : Atomic::Op::load);
}

void Offload::send_atomic(Atomic::Op op) {
    CardAccess::kind = CardAccess::Kind::atomic;
    atomic.op = op;
    local = {old_.data(), access_.update.element_size()};
    remote = key_at(access_.place.after(updated_bytes_));
    window_.card()->start(*this);
}

void Offload::performed() {
    if (access_.action != Action::update) return finish();
    const Update& update = access_.update;
    const Count size = update.element_size();
    const bool swapped = atomic.op == Atomic::Op::compare_and_swap && old_ == atomic.expected;
    if (update.computes() && !update.adds_integers() && !swapped) {
        Atomic::Word operand{};
        access_.operand.slice(updated_bytes_, size).pack(operand.data());
        atomic.expected = atomic.operand = old_;
        update.apply(Buffer(atomic.operand.data(), size), nullptr, operand.data(), nullptr);
        return send_atomic(Atomic::Op::compare_and_swap);
    }
    access_.result.slice(updated_bytes_, size).unpack(old_.data());
    updated_bytes_ += size;
    if (updated_bytes_ < access_.place.size()) return update_element();
    if (next_update_ != nullptr) {
        next_update_->update_element();
    } else {
        target_.last_update = nullptr;
    }
    finish();
}

void Offload::finish() {
    target_.offloaded.remove(*this);
    window_.attachments.return_keys(access_.rank);
    --window_.service.unfinished;
    window_.worker.stir();
    outcome_.finish();
    if (--window_.service.offloaded == 0) window_.service.on_the_card.reset();
    release();
}

void Offload::complete(Window& window, Rank rank) {
    const List<Offload>& unfinished = window.target(rank).offloaded;
    if (unfinished.empty()) return;
    const std::uint64_t last = unfinished.back().serial_;
    while (!unfinished.empty() && unfinished.front().serial_ <= last)
        wait_for(window, *Ref<Request>(unfinished.front()));
}

}  // namespace chorus::rma
