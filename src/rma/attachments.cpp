#include "rma/attachments.hpp"

#include "engine/progress/wait.hpp"
#include "rma/frames.hpp"
#include "rma/window.hpp"

namespace chorus::rma {
namespace {

/// Registering a region and recalling its keys takes about as long as serving this many short accesses.
constexpr int accesses_before_lending = 8;

/// A card has room for only so many registrations, and a program may attach each element of a list.
constexpr int most_registered = 1024;

bool holds(Aint start, Count size, const Buffer& place) {
    return first_address_of(place) - start <= size - place.size();
}

}  // namespace

void Attachments::attach(const Buffer& memory) {
    const auto address = reinterpret_cast<Aint>(memory.data());
    window_.has_device_memory |= memory.on_device();
    window_.regions.add(address, memory.size());
    if (window_.may_use_card && !memory.on_device()) regions_.try_emplace(address, Region{memory.size()});
}

bool Attachments::detach(Aint address) {
    if (!window_.regions.remove(address)) return false;
    if (window_.worker.job.forked) return true;  // The registration and its keys are the parent's.
    const auto entry = regions_.extract(address);
    if (!entry || !entry.mapped().registration) return true;
    --registered_;
    const std::vector borrowers(entry.mapped().borrowers.begin(), entry.mapped().borrowers.end());
    const Frame recall = window_frame(WindowFrame::recall, window_.context(), window_.comm->rank(), address);
    for (const PeerId borrower : borrowers) {
        window_.worker.endpoints[borrower].send(recall);
        ++recalled_;
    }
    const Callbacks::HoldBack completions(window_.worker.callbacks);
    wait_until(
        window_.worker, [&] { return recalled_ == 0; },
        [&](Needs& needs) { needs.add("the keys to detached memory", borrowers); });
    return true;
}

void Attachments::lend_key(PeerId origin, const Buffer& place) {
    const auto after = regions_.upper_bound(first_address_of(place));
    if (after == regions_.begin()) return;
    auto& [start, region] = *std::prev(after);
    const AddressVector& peers = window_.worker.peers;
    if (!holds(start, region.size, place) || peers.is_guest(origin) || peers.shares_memory_with(origin)) return;
    if (registered_ < most_registered && ++region.accesses == accesses_before_lending) {
        if (Card* card = window_.card()) region.registration = card->expose({displace(nullptr, start), region.size});
        if (region.registration) ++registered_;
    }
    if (!region.registration || !region.borrowers.insert(origin).second) return;
    const Key key{region.size, region.registration->remote};
    window_.worker.endpoints[origin].send(
        window_frame(WindowFrame::key, window_.context(), window_.comm->rank(), start), bytes_of(key));
}

void Attachments::on_key(const Arrival& arrival) {
    borrowed_[{static_cast<Rank>(arrival.frame.token), amount_in(arrival.frame)}] = payload_of<Key>(arrival);
}

void Attachments::on_recall(const Arrival& arrival) {
    const auto target = static_cast<Rank>(arrival.frame.token);
    borrowed_.erase({target, amount_in(arrival.frame)});
    ++window_.target(target).keys_to_return;
    return_keys(target);
}

std::optional<RemoteMemory> Attachments::key_for(Rank target, const Buffer& place) const {
    const auto after = borrowed_.upper_bound({target, first_address_of(place)});
    // The card has to run out of work for this target before recalled keys can go back.
    if (after == borrowed_.begin() || window_.target(target).keys_to_return > 0) return {};
    const auto& [owner, start] = std::prev(after)->first;
    const Key& key = std::prev(after)->second;
    if (owner != target || !holds(start, key.size, place)) return {};
    return RemoteMemory{key.remote.address - start, key.remote.key};
}

void Attachments::return_keys(Rank target) {
    for (Target& lender = window_.target(target); lender.keys_to_return > 0 && lender.offloaded.empty();
         --lender.keys_to_return)
        window_.comm->endpoint_at(target).send(window_frame(WindowFrame::returned, window_.context()));
}

}  // namespace chorus::rma
