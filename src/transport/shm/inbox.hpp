// A process's inbox: a ring in shared memory that any process may write and only its owner reads.
//
// A frame takes one cache line, its slot, which also holds the ready flag and a short payload, so a short message moves
// one line between cores. A longer payload goes in a second ring or, from three lines on, in a bounce buffer if the
// sender has one. One compare-and-swap claims room in both rings, and only room that is free, so a sender that stalls
// holds up this inbox but corrupts nothing. All zeroes is an empty inbox.
//
// A sender may die between its claim and its flag. So each shows which slot it is about to claim, in a word of its own.
// A slot that is claimed, that no live sender shows, and that is still not ready after that, never will be. The owner
// puts a filler there.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "os/shared_file.hpp"
#include "platform/doorbell.hpp"
#include "transport/shm/bounce_buffers.hpp"
#include "transport/shm/copy_policy.hpp"

namespace chorus {

/// Processors fetch lines in pairs, so words that different processes write are kept this far apart.
inline constexpr Count contention_distance = 2 * cache_line;

struct Inbox {
    static constexpr std::uint32_t data_bytes = 256 * KiB;

    /// The owner keeps fetching so much of the second ring while it waits. A payload that short then crosses between
    /// cores together with its slot, rather than after it.
    static constexpr Count watched_bytes = 2 * cache_line;

    /// A place in both rings. The counts run on and wrap around.
    struct alignas(8) Position {
        std::uint32_t slots;
        std::uint32_t bytes;

        /// Where the frame after one of `size` bytes goes. A payload is never split: it skips the ring's end instead.
        [[nodiscard]] Position after(Count size) const {
            if (size <= Slot::capacity) return {slots + 1, bytes};
            const std::uint32_t to_end = data_bytes - bytes % data_bytes;
            return {slots + 1, bytes + footprint(size) + (footprint(size) > to_end ? to_end : 0)};
        }
    };

    struct alignas(cache_line) Slot {
        static constexpr Count capacity = 32;

        std::atomic<std::uint32_t> ready;  ///< The frame's number, from 1. An earlier lap's value never equals it.
        PeerId from;
        std::uint32_t token;
        std::uint16_t size;
        std::uint8_t kind;
        bool bounced;  ///< Only for a payload that is over the capacity. Then `payload` holds the buffer's Parcel, and
                       ///< else the Position::bytes at which the frame ends.
        std::uint64_t first;
        std::uint64_t second;
        std::array<std::byte, capacity> payload;
    };

    struct Control {
        alignas(contention_distance) std::atomic<Position> claimed;
        alignas(contention_distance) std::atomic<Position> consumed;  ///< Lags, by up to a quarter of either ring.
        std::atomic<std::uint64_t> blocked_senders;                   ///< Bit i: a peer whose id is i modulo 64.
        alignas(contention_distance) Doorbell doorbell;
    };

    /// What a sender shows: a number for the inbox, which is not zero, and the frame's number.
    using Intent = std::atomic<std::uint64_t>;
    static std::uint64_t intent_for(std::uint32_t inbox, std::uint32_t frame) {
        return std::uint64_t{inbox} << 32 | frame;
    }

    static std::uint32_t footprint(Count size) { return static_cast<std::uint32_t>(round_up(size, cache_line)); }

    /// The slot and the payload of the frame that ends at `end`.
    [[nodiscard]] Slot& slot(Position end) const { return slots[(end.slots - 1) & (slot_count - 1)]; }
    [[nodiscard]] std::byte* payload(Position end, Count size) const {
        return size <= Slot::capacity ? slot(end).payload.data() : data + (end.bytes - footprint(size)) % data_bytes;
    }

    Control* control;
    Slot* slots;
    std::byte* data;
    std::uint32_t slot_count;  ///< A power of two.
    Doorbell* doorbell;        ///< In the `control` of its owner's main inbox.
    std::uint32_t number = 1;  ///< For an Intent.
};

static_assert(sizeof(Inbox::Slot) == cache_line);
static_assert(std::atomic<Inbox::Position>::is_always_lock_free);
static_assert(2 * max_payload <= Inbox::data_bytes * 3 / 4, "an inbox that has been read must take any frame");

class InboxWriter {
public:
    /// The inbox's owner can find whichever `bounce_buffers` we hold, and our `intent`.
    InboxWriter(Platform& platform, Inbox inbox, PeerId own_id, BounceBuffers& bounce_buffers, Inbox::Intent& intent)
        : platform_(platform),
          inbox_(inbox),
          bounce_buffers_(bounce_buffers),
          intent_(intent),
          own_id_(own_id),
          consumed_(inbox.control->consumed.load()) {}

    /// If this returns false, the owner will ring our doorbell when it has made room.
    [[gnu::always_inline]] bool try_write(const Frame& frame, const Buffer& payload) {
        // A short frame that gets its slot at the first try takes half the steps.
        Inbox::Position start = inbox_.control->claimed.load(std::memory_order_relaxed);
        const Inbox::Position end = start.after(0);
        if (payload.size() > Inbox::Slot::capacity || !payload.contiguous() || !slot_known_free(end) ||
            !claim(start, end)) {
            return write_any(frame, payload);
        }
        Inbox::Slot& slot = enter(end);
        copy_few_bytes(slot.payload.data(), payload.data(), payload.size());
        publish(slot, end, frame, payload.size());
        return true;
    }

    /// As Link::has_room. The spare piece also covers the end of the ring, which a payload may have to skip.
    bool has_room(Count size, Count piece) {
        const auto fits = [&] {
            const Count rest = size - bounce_buffers_.held() * piece;
            const Inbox::Position start = inbox_.control->claimed.load();
            return known_free({static_cast<std::uint32_t>(start.slots + divide_up(size, piece) + 1),
                               static_cast<std::uint32_t>(start.bytes + (rest > 0 ? rest + piece : 0))});
        };
        if (bounce_buffers_.preferred && bounce_buffers_.held() * piece < size) bounce_buffers_.collect();
        if (fits()) return true;
        consumed_ = inbox_.control->consumed.load();
        if (fits()) return true;
        bounce_buffers_.collect();
        return fits();
    }

private:
    static constexpr std::uint32_t prefetch_distance = 8;

    /// If it fails, `start` is what others have claimed.
    [[gnu::always_inline]] bool claim(Inbox::Position& start, Inbox::Position end) {
        intent_.store(Inbox::intent_for(inbox_.number, end.slots), std::memory_order_release);
        if (inbox_.control->claimed.compare_exchange_strong(start, end)) return true;
        intent_.store(0, std::memory_order_release);
        return false;
    }

    [[gnu::noinline]] bool write_any(const Frame& frame, const Buffer& payload) {
        if (payload.on_device()) [[unlikely]] {
            return false;
        }
        Inbox::Position start = inbox_.control->claimed.load(std::memory_order_relaxed);
        Inbox::Position end{};
        if (start.bytes >= Inbox::data_bytes / 2 && !data_mapped_) [[unlikely]]
            map_data();
        const Count longest_unbounced = bounce_buffers_.preferred ? Inbox::Slot::capacity : Inbox::watched_bytes;
        const bool bounced = payload.size() > longest_unbounced && bounce_buffers_.any_for(payload.size());
        const Count room = bounced ? 0 : payload.size();
        do {
            end = start.after(room);
            if (!known_free(end) && !find_room(start, room, end)) return false;
        } while (!claim(start, end));

        Inbox::Slot& slot = enter(end);
        const auto [parcel, is_near] = bounced ? bounce_buffers_.give(payload.size()) : BounceBuffers::Given{};
        std::byte* place = bounced ? bounce_buffers_.address(parcel.buffer) : inbox_.payload(end, room);
        !is_near&& CopyPolicy::suits(payload) ? copy_policy_.fill(place, payload) : payload.pack(place);
        // The slot is written last and all at once, because the owner takes its line back each time that it polls.
        if (payload.size() > Inbox::Slot::capacity)
            bounced ? store(slot.payload.data(), parcel) : store(slot.payload.data(), end.bytes);
        slot.bounced = bounced;
        publish(slot, end, frame, payload.size());
        return true;
    }

    /// The slot of the frame that has been claimed up to `end`.
    [[gnu::always_inline]] Inbox::Slot& enter(Inbox::Position end) {
        // In a stream, the line that the next claim would otherwise wait for. Not the next slot: the owner polls that.
        if (std::exchange(last_written_, end.slots) == end.slots - 1)
            __builtin_prefetch(&inbox_.slot({end.slots + prefetch_distance, 0}), 1);
        return inbox_.slot(end);
    }

    [[gnu::always_inline]] void publish(Inbox::Slot& slot, Inbox::Position end, const Frame& frame, Count size) const {
        slot.from = own_id_;
        slot.token = frame.token;
        slot.size = static_cast<std::uint16_t>(size);
        slot.kind = frame.kind;
        slot.first = frame.first;
        slot.second = frame.second;
        slot.ready.store(end.slots, std::memory_order_release);
        // The claim, not this store, is the waker's first step: the owner does not sleep for long on a claimed slot.
        inbox_.doorbell->ring(platform_);
    }

    [[nodiscard]] bool slot_known_free(Inbox::Position end) const {
        return end.slots - consumed_.slots <= inbox_.slot_count;
    }
    [[nodiscard]] bool known_free(Inbox::Position end) const {
        return slot_known_free(end) && end.bytes - consumed_.bytes <= Inbox::data_bytes;
    }

    [[gnu::cold]] void map_slots() {
        if (!std::exchange(slots_mapped_, true)) prefault(inbox_.slots, inbox_.slot_count * Count{sizeof(Inbox::Slot)});
    }
    [[gnu::cold]] void map_data() {
        data_mapped_ = true;
        prefault(inbox_.data, Inbox::data_bytes);
        map_slots();
    }

    bool find_room(Inbox::Position& start, Count size, Inbox::Position& end);

    Platform& platform_;
    Inbox inbox_;
    BounceBuffers& bounce_buffers_;
    Inbox::Intent& intent_;
    PeerId own_id_;
    /// As last seen. To mislead, it would have to be stale by a multiple of 2^32 frames, to within one ring.
    Inbox::Position consumed_;
    std::uint32_t last_written_ = 0;
    /// Where many write to one inbox, each would take a fault for nearly every frame, until it had met all the pages.
    /// So it maps a ring at one go, once that is so far round that its pages will soon exist anyway.
    bool slots_mapped_ = false;
    bool data_mapped_ = false;
    CopyPolicy copy_policy_;
};

class InboxReader {
public:
    InboxReader(Inbox inbox, BounceBuffers& bounce_buffers)
        : inbox_(inbox), bounce_buffers_(bounce_buffers), next_(inbox.slots) {}

    [[nodiscard]] bool has_frame() const { return next_->ready.load(std::memory_order_acquire) == read_.slots + 1; }

    /// It has to be inlined, because GCC drops the call of a function that only prefetches.
    [[gnu::always_inline]] void watch_for_payload() const {
        const std::byte* coming = inbox_.data + read_.bytes % Inbox::data_bytes;
        __builtin_prefetch(coming);
        __builtin_prefetch(coming + Inbox::watched_bytes - 1);
    }

    void prefetch_coming_frame() const { __builtin_prefetch(&inbox_.slot({read_.slots + 5, 0})); }

    /// Whether a sender has claimed the next slot. Sequentially consistent, as the sleeper's second step.
    [[nodiscard]] bool frame_on_its_way() const { return inbox_.control->claimed.load().slots != read_.slots; }

    /// Delivers the frame that has_frame() found. Returns the senders to wake, as in Control::blocked_senders.
    [[gnu::always_inline]] std::uint64_t read(auto deliver) {
        const Inbox::Slot& slot = *std::exchange(next_, &inbox_.slot({read_.slots + 2, 0}));
        const auto deliver_from = [&](const std::byte* payload) {
            deliver(Arrival{{slot.kind, slot.token, slot.first, slot.second}, slot.from, payload, slot.size});
        };
        if (slot.size <= Inbox::Slot::capacity) [[likely]] {
            ++read_.slots;
            deliver_from(slot.payload.data());
        } else {
            const auto parcel = load<BounceBuffers::Parcel>(slot.payload.data());
            read_ = {read_.slots + 1, slot.bounced ? read_.bytes : load<std::uint32_t>(slot.payload.data())};
            const std::byte* payload =
                slot.bounced ? bounce_buffers_.address(parcel.buffer) : inbox_.payload(read_, slot.size);
            // These lines travel while the frame is matched. Those of a bounce buffer are written here next.
            const std::byte* end = payload + std::min<Count>(slot.size, KiB);
            if (slot.bounced) {
                for (const std::byte* line = payload; line < end; line += cache_line) __builtin_prefetch(line, 1);
            } else {
                for (const std::byte* line = payload; line < end; line += cache_line) __builtin_prefetch(line);
            }
            if (slot.bounced) in_hand_ = parcel;
            deliver_from(payload);
            if (in_hand_) bounce_buffers_.take(*borrow());
        }

        // A blocked sender has seen more than a quarter of a ring unread, so reading on is sure to get here.
        if (read_.slots - published_.slots < inbox_.slot_count / 4 &&
            read_.bytes - published_.bytes < Inbox::data_bytes / 4) {
            return 0;
        }
        Inbox::Control& control = *inbox_.control;
        control.consumed.store(published_ = read_);
        return control.blocked_senders.load() != 0 ? control.blocked_senders.exchange(0) : 0;
    }

    /// During a delivery: the bounce buffer that its payload is in, if any. The caller then has to see to its return.
    std::optional<BounceBuffers::Parcel> borrow() { return std::exchange(in_hand_, std::nullopt); }

    /// For when senders have died: fills the slots that they have claimed. `is_shown(intent)` says whether a live one
    /// shows that. If one is in the way, this returns false, and has to be called again.
    bool mend(PeerId own_id, auto is_shown) {
        // Nothing tells how much of the second ring a dead sender has claimed. So its filler takes all up to the next
        // payload there, which is found by going backwards.
        for (Inbox::Position end = inbox_.control->claimed.load(); end.slots != read_.slots; --end.slots) {
            Inbox::Slot& slot = inbox_.slot(end);
            if (slot.ready != end.slots && is_shown(Inbox::intent_for(inbox_.number, end.slots))) return false;
            if (slot.ready != end.slots) {
                slot.from = own_id;
                slot.size = Inbox::Slot::capacity + 1;
                slot.kind = Frame::filler;
                slot.bounced = false;
                store(slot.payload.data(), end.bytes);
                slot.ready = end.slots;
            } else if (slot.size > Inbox::Slot::capacity && !slot.bounced) {
                const std::uint32_t taken = slot.kind != Frame::filler ? Inbox::footprint(slot.size) : 0;
                end.bytes = load<std::uint32_t>(slot.payload.data()) - taken;
            }
        }
        return true;
    }

private:
    Inbox inbox_;
    BounceBuffers& bounce_buffers_;
    const Inbox::Slot* next_;
    Inbox::Position read_{};
    Inbox::Position published_{};
    std::optional<BounceBuffers::Parcel> in_hand_;
};

[[gnu::noinline]] inline bool InboxWriter::find_room(Inbox::Position& start, Count size, Inbox::Position& end) {
    map_slots();
    Inbox::Control& control = *inbox_.control;
    const auto look_again = [&] {
        // `claimed` is read last, so it is not behind `consumed`; and if the two do not move meanwhile they belong
        // together.
        do {
            consumed_ = control.consumed.load();
            start = control.claimed.load();
        } while (consumed_.slots != control.consumed.load().slots);
        end = start.after(size);
        return known_free(end);
    };
    if (look_again()) return true;
    const std::uint64_t own_bit = std::uint64_t{1} << (own_id_ % 64);
    if ((control.blocked_senders.load() & own_bit) == 0) control.blocked_senders.fetch_or(own_bit);
    return look_again();
}

}  // namespace chorus
