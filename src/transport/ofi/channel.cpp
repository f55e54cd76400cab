#include "transport/ofi/channel.hpp"

#include "process/log.hpp"
#include "process/parameters.hpp"
#include "transport/ofi/fetch.hpp"
#include "transport/ofi/loan.hpp"

namespace chorus::ofi {
namespace {

/// So that a peer which does not listen cannot tie up the packets that others need.
constexpr int most_in_flight = 32;

constexpr int most_reads = 8;

/// Frames are a burst once this many have gone, with gaps in which the program cannot have done much else.
constexpr int shortest_burst = 4;
constexpr Nanoseconds longest_gap_in_burst = 2 * microsecond;

/// With its own default MTU, psm3 would need two system calls for a whole `packet_capacity`.
constexpr Count longest_bundle = 64 * KiB;
constexpr Count longest_bundled_payload = 16 * KiB;
static_assert(std::in_range<decltype(Header::next)>(sizeof(Header) + longest_bundled_payload));

/// The kernel takes its time by the packet, of up to 64 KiB. So pushed data begins in that of its header.
constexpr Count pushed_head = 56 * KiB;

/// How long a rank that is leaving waits for an exchange of closes, whose last packet can always be lost.
constexpr Nanoseconds linger = second;

/// The provider's own header takes some of the first.
std::uint32_t segments_in(Count payload) { return 1 + (payload + Count{sizeof(Header)}) / fabric_segment; }

/// The peer may have exited, so nothing may depend on these, and they cannot wait for an acknowledgement.
bool is_expendable(PacketType type) { return type >= PacketType::close; }

}  // namespace

Channel::Channel(ChannelContext& context, Rank rank, Fabric::Index address)
    : context(context),
      rank(rank),
      address(address),
      own_proof(proof_for(context.job, context.job.rank, rank)),
      its_proof_(proof_for(context.job, rank, context.job.rank)) {
    takes_long_payloads = true;
}

Channel::~Channel() {
    while (!notices_.empty()) delete &notices_.pop();
}

// Sending.

bool Channel::try_send(const Frame& frame, const Buffer& payload) {
    if (payload.on_device()) return false;
    const bool could_join = context.fabric.on_sockets && payload.size() <= longest_bundled_payload;
    if (!could_join || pace_ == Pace::bundling) return send(PacketType::frame, frame, payload);
    burst_ = now() - last_frame_at_ < longest_gap_in_burst ? burst_ + 1 : 0;
    if (burst_ >= shortest_burst) set_pace(Pace::paused);
    if (pace_ == Pace::paused || !send(PacketType::frame, frame, payload)) return false;
    last_frame_at_ = now();
    return true;
}

void Channel::set_pace(Pace pace) {
    pace_ = pace;
    burst_ = 0;
    if (pace != Pace::direct) retry_later();
}

Link::ZeroCopy Channel::try_send_zero_copy(const Frame& frame, const Buffer& payload) {
    if (payload.size() <= longest_whole_payload) return Link::try_send_zero_copy(frame, payload);
    if (holds_payload()) return ZeroCopy::refused;
    if (has_room(payload.size(), payload.size())) return push(frame, payload);
    exposed_ = offer(payload);
    if (exposed_) {
        exposed_size_ = payload.size();
        tell(PacketType::rts, frame);
    } else {
        to_copy_ = payload;
        copy_frame_ = frame;
        advance();
    }
    return holds_payload() ? ZeroCopy::under_way : ZeroCopy::sent;
}

/// A provider that reads ahead of the headers has to copy the data that it finds, but that costs less than a
/// rendezvous.
bool Channel::has_room(Count size, Count /*piece*/) {
    constexpr std::uint32_t for_short_frames = 8;
    const bool pushes = context.fabric.on_sockets && context.fabric.prefers_tags && !context.job.fault_tolerant;
    return pushes && size <= longest_pushed_payload && !holds_payload() &&
           sent_ - acknowledged_ + segments_in(size) + for_short_frames <= context.window;
}

Link::ZeroCopy Channel::push(const Frame& frame, const Buffer& payload) {
    prepare_for_bulk();
    // Either buffer may be a GPU's, and the head would then have to be staged.
    const Buffer head = payload.first(context.fabric.has_hmem ? 0 : pushed_head);
    auto loan = std::make_unique<Loan>(*this, payload.after(head.size()));
    const RemotePayload rest{loan->remote, loan->data.size()};
    if (!post_bundle() || !post(PacketType::push, frame, bytes_of(rest), head)) return ZeroCopy::refused;
    count_sent(PacketType::push, segments_in(Count{sizeof rest} + head.size()) + segments_in(rest.size));
    loan->ending.type = PacketType::fin;
    pushes_.push(*new Push(*loan, loan->data, tag_for(its_proof_, pull_for(rest.remote, rest.size))));
    exposed_ = std::move(loan);
    advance();
    return ZeroCopy::under_way;
}

std::unique_ptr<Registration> Channel::expose(const Buffer& data) {
    return data.size() < shortest_exposure ? nullptr : offer(data);
}

void Channel::prepare_for_bulk() {
    if ((received_ > 0 || acknowledged_ > 0) && !std::exchange(prepared_for_bulk_, true))
        context.fabric.prepare_for_bulk(address);
}

std::unique_ptr<Registration> Channel::offer(const Buffer& data) {
    prepare_for_bulk();
    if (context.job.fault_tolerant) return nullptr;
    if (!context.fabric.prefers_tags) return context.fabric.register_memory(data, Fabric::Use::read_by_peer);
    return context.fabric.reaches(data) ? std::make_unique<Loan>(*this, data) : nullptr;
}

void Channel::tell(PacketType type, const Frame& frame) {
    tell_soon(type, frame);
    advance();
}

void Channel::tell_soon(PacketType type, const Frame& frame, const Ending& ending) {
    notices_.push(*new Notice(type, frame, ending));
    if (!is_expendable(type)) count_needed(1);
}

bool Channel::send(PacketType type, const Frame& frame, const Buffer& payload) {
    const std::uint32_t segments = segments_in(payload.size());
    if (!is_expendable(type) && sent_ - acknowledged_ + segments > context.window) return false;
    const bool joins = pace_ == Pace::bundling && payload.size() <= longest_bundled_payload && !is_expendable(type);
    if (joins ? !add_to_bundle(type, frame, payload) : !post_bundle() || !post(type, frame, payload)) return false;
    count_sent(type, segments);
    return true;
}

void Channel::count_sent(PacketType type, std::uint32_t segments) {
    sent_ += segments;
    if (is_expendable(type)) return;
    needs_nothing_ = false;
    closing_since_ = 0;
    context.closed = false;
}

/// `more` follows the payload.
bool Channel::post(PacketType type, const Frame& frame, const Buffer& payload, const Buffer& more) {
    const Count size = Count{sizeof(Header)} + payload.size() + more.size();
    // Only data answers a pull, and that has no header to show that the pull has left.
    const bool inject = size <= context.fabric.longest_inject && !is_expendable(type) && type != PacketType::pull;
    if (!inject && in_flight_ == most_in_flight) return false;
    Packet* packet = context.packets.spare();
    if (packet == nullptr) return false;
    write_packet(packet->bytes.data(), type, frame, payload);
    if (!more.empty()) more.pack(&packet->bytes[size - more.size()]);

    // Packets leave in order, so this one's completion also stands for those that were injected before it.
    const bool needed = !is_expendable(type) || injected_;
    const Buffer whole(packet->bytes.data(), size);
    bool posted = false;
    try {
        posted = inject ? context.fabric.inject(address, whole)
                        : context.fabric.send(address, whole, *packet->region, *packet);
    } catch (const Error& error) {
        if (!is_expendable(type) || (needed && !needs_nothing_)) lose(error.what());
    }
    if (!posted) {
        note_refusal();
        return false;
    }

    reported_ = received_;
    set_injected(inject);
    if (!inject) take_spare_packet(needed);
    return true;
}

/// A provider refuses packets until it has connected, and may try that for ever. It cannot be given up on, because a
/// peer that is computing does not answer either.
void Channel::note_refusal() {
    context.refused = true;
    if (sent_ > 0 || received_ > 0 || context.warned_of_silence) return;
    const Parameter& timeout = parameter("connect_timeout");
    if (first_refused_at_ == 0) first_refused_at_ = now();
    if (now() - first_refused_at_ < timeout.number) return;
    context.warned_of_silence = true;
    say(text(
        "warning: {} has not answered over ofi ({}) within {}={}; either it has been outside MPI for so long, or the "
        "fabric does not reach it; still trying",
        context.user.address_of(rank).label(context.job), context.fabric.label(), timeout.variable(), timeout.value));
}

bool Channel::add_to_bundle(PacketType type, const Frame& frame, const Buffer& payload) {
    const Count size = Count{sizeof(Header)} + payload.size();
    if (bundle_size_ + size > longest_bundle && !post_bundle()) return false;
    if (bundle_ != nullptr) {
        store(&bundle_->bytes[last_in_bundle_ + offsetof(Header, next)],
              static_cast<std::uint16_t>(bundle_size_ - last_in_bundle_));
    } else {
        if (in_flight_ < most_in_flight) bundle_ = context.packets.spare();
        if (bundle_ == nullptr) return false;
        take_spare_packet(true);
    }
    last_in_bundle_ = std::exchange(bundle_size_, bundle_size_ + size);
    write_packet(&bundle_->bytes[last_in_bundle_], type, frame, payload);
    reported_ = received_;
    return true;
}

/// True also if there is none.
bool Channel::post_bundle() {
    if (bundle_ == nullptr) return true;
    const Buffer whole(bundle_->bytes.data(), bundle_size_);
    if (!try_to([&] { return context.fabric.send(address, whole, *bundle_->region, *bundle_); })) return false;
    bundle_ = nullptr;
    bundle_size_ = 0;
    set_injected(false);
    return true;
}

void Channel::write_packet(std::byte* place, PacketType type, const Frame& frame, const Buffer& payload) const {
    store(place, Header{frame, own_proof, sent_, received_, context.job.rank, type});
    payload.pack(place + sizeof(Header));
}

void Channel::take_spare_packet(bool needed) {
    context.packets.spare()->needed = needed;
    context.packets.take_spare(*this);
    ++in_flight_;
    if (needed) count_needed(1);
}

void Channel::packet_done(Packet& packet, const std::string& failure) {
    --in_flight_;
    if (!packet.needed) return;
    count_needed(-1);
    if (!failure.empty() && !needs_nothing_) lose(failure);
}

void Channel::count_needed(int step) {
    if (abandoned_) return;
    needed_ += step;
    context.needed += step;
    if (step > 0) context.user.note_held_frames();
}

/// A provider may hold back or resend even an injected packet, and do so only while it is polled.
void Channel::set_injected(bool injected) {
    if (std::exchange(injected_, injected) == injected) return;
    count_needed(injected ? 1 : -1);
    flushing_ = false;
    if (injected && !std::exchange(in_to_flush_, true)) context.to_flush.push_back(this);
}

void Channel::flush() {
    in_to_flush_ = false;
    flushing_ = injected_;
    advance();
}

bool Channel::owes_ack() const { return flushing_ || received_ - reported_ >= context.window / 2; }

bool Channel::advance() {
    if (abandoned_) return false;
    bool advanced = unposted_landing_ != nullptr && unposted_landing_->post();
    if (advanced) unposted_landing_ = nullptr;
    for (; !fetches_.empty() && reads < most_reads && fetches_.front().start_read(); advanced = true) {
        fetches_.pop();
        ++reads;
    }
    while (!notices_.empty()) {
        const Notice& notice = notices_.front();
        const bool is_rts = notice.type == PacketType::rts;
        const RemotePayload offer{is_rts ? exposed_->remote : RemoteMemory{}, exposed_size_};
        const Buffer payload = is_rts                            ? bytes_of(offer)
                               : notice.type == PacketType::pull ? bytes_of(notice.ending)
                                                                 : Buffer{};
        // A peer that has pushed data cannot tell whether it has arrived.
        if (notice.type == PacketType::close_ack && reads > 0) break;
        if (!send(notice.type, notice.frame, payload)) break;
        if (!is_expendable(notice.type)) count_needed(-1);
        delete &notices_.pop();
        advanced = true;
    }
    for (; !pushes_.empty() && pushes_.front().start(); advanced = true) pushes_.pop();
    for (; !to_copy_.empty() && try_send(copy_frame_, to_copy_.first(longest_whole_payload)); advanced = true) {
        copy_frame_.first += longest_whole_payload;
        to_copy_ = to_copy_.after(longest_whole_payload);
    }
    if (owes_ack()) advanced |= post(PacketType::ack, {}, {});

    const bool reads_wait = !fetches_.empty() || unposted_landing_ != nullptr;
    if (!notices_.empty() || reads_wait || !pushes_.empty() || !to_copy_.empty() || owes_ack()) retry_later();
    return advanced;
}

void Channel::retry_later() {
    if (!std::exchange(in_to_retry_, true)) context.to_retry.push_back(this);
}

bool Channel::retry() {
    in_to_retry_ = false;
    const bool advanced = advance();
    if (pace_ == Pace::direct || abandoned_) return advanced;
    // The end of a pause is reported as progress, so that the worker polls again and first offers the frames it holds.
    if (pace_ == Pace::paused) {
        set_pace(Pace::bundling);
        return true;
    }
    const bool had_bundle = bundle_ != nullptr;
    set_pace(post_bundle() ? Pace::direct : Pace::bundling);
    return advanced || (had_bundle && bundle_ == nullptr);
}

// Receiving.

void Channel::arrived(std::span<const std::byte> message) {
    while (true) {
        const auto header = load<Header>(message.data());
        if (header.proof != its_proof_ || abandoned_) return;
        if (header.next == 0) return take(header, message);
        if (header.next < sizeof header || header.next + sizeof header > message.size())
            fail(Err::other, "rank {} has sent a malformed bundle", rank);
        set_pace(Pace::bundling);  // The answers go together too, at the end of this poll.
        take(header, message.first(header.next));
        message = message.subspan(header.next);
    }
}

void Channel::take(const Header& header, std::span<const std::byte> packet) {
    // A packet that has been overtaken tells an older count.
    if (header.acknowledged - acknowledged_ <= sent_ - acknowledged_) acknowledged_ = header.acknowledged;
    if (acknowledged_ == sent_) set_injected(false);
    if (header.type == PacketType::ack) return;

    // Completions keep no order, even where messages do.
    if (header.number != received_) {
        early_.try_emplace(header.number, packet.begin(), packet.end());
        return;
    }
    handle(packet);
    handle_early();
}

void Channel::landed(const Arrival& data) {
    received_ += segments_in(data.size);
    context.user.deliver(data);
    handle_early();
}

void Channel::handle_early() {
    while (!early_.empty()) {
        const auto next = early_.extract(received_);
        if (!next) break;
        handle(next.mapped());
    }
    if (owes_ack()) advance();
}

void Channel::handle(std::span<const std::byte> packet) {
    const auto header = load<Header>(packet.data());
    const std::span payload = packet.subspan(sizeof header);
    received_ += segments_in(std::ssize(payload));
    if (!is_expendable(header.type)) needs_nothing_ = false;
    switch (header.type) {
        case PacketType::frame: return context.user.deliver({header.frame, rank, payload.data(), std::ssize(payload)});
        case PacketType::rts:
        case PacketType::push: {
            if (payload.size() < sizeof(RemotePayload)) break;
            const auto offer = load<RemotePayload>(payload.data());
            if (offer.size <= 0 || offer.size > longest_bulk_payload) break;
            if (header.type == PacketType::rts)
                return queue(*new Fetch(*this, offer, header.frame, {PacketType::fin, {}}));
            unposted_landing_ = new Landing(*this, header.frame, payload.subspan(sizeof offer), offer);
            advance();
            return;
        }
        case PacketType::pull: {
            const auto known = loans.find(header.frame.second);
            if (known == loans.end() || payload.size() != sizeof(Ending)) break;
            Loan& loan = *known->second;
            if (header.frame.first > static_cast<std::uint64_t>(loan.data.size())) break;
            loan.ending = load<Ending>(payload.data());
            const Buffer piece = loan.data.slice(static_cast<Count>(header.frame.first), header.frame.token);
            pushes_.push(*new Push(loan, piece, tag_for(its_proof_, header.frame)));
            advance();
            return;
        }
        case PacketType::fin: return exposed_.reset();
        case PacketType::close: needs_nothing_ = true; return tell(PacketType::close_ack);
        case PacketType::close_ack: needs_nothing_ = true; return;
        default: break;
    }
    fail(Err::other, "rank {} has sent a malformed packet", rank);
}

void Channel::end_reading(Ending ending) {
    if (ending.type == PacketType::fin) exposed_.reset();
    if (ending.type == PacketType::frame) context.user.deliver({ending.frame, rank, nullptr, 0});
}

bool Channel::fetch(RemoteMemory from, Count size, const Frame& frame, const Frame& fin) {
    queue(*new Fetch(*this, {from, size}, frame, {PacketType::frame, fin}));
    return true;
}

void Channel::queue(Fetch& fetch) {
    fetches_.push(fetch);
    advance();
}

// Ending.

/// The packets that the provider has come back to the pool if it ever gives up on them.
void Channel::abandon() {
    count_needed(-needed_);
    abandoned_ = true;
    context.losses.erase(rank);
    to_copy_ = {};
    early_.clear();
    while (!notices_.empty()) delete &notices_.pop();
}

bool Channel::close() {
    if (abandoned_) return true;
    if (closing_since_ == 0) {
        closing_since_ = now();
        if (!needs_nothing_) tell(PacketType::close);
    }
    if (now() - closing_since_ > linger) return needs_nothing_ || needed_ == 0;
    return needs_nothing_ && in_flight_ + needed_ == 0 && notices_.empty();
}

void ChannelContext::lose(Rank rank, const std::string& failure) {
    Alarm& loss = losses[rank];
    if (loss.is_set()) return;
    const std::string why =
        text("lost the connection to {} over ofi ({}): {}", user.address_of(rank).label(job), fabric.label(), failure);
    loop.set(loss, now() + time_for_launcher(job), [why] { fail(Err::other, "{}", why); });
}

}  // namespace chorus::ofi
