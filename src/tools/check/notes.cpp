#include "tools/check/notes.hpp"

#include "base/encoding.hpp"
#include "tools/check/reporting.hpp"

namespace chorus::tools {
namespace {

enum class NoteFrame : std::uint8_t {
    note = first_frame_of(Notes::id),  ///< Envelope; a Header and the call site.
    retraction,                        ///< Envelope.
    log,  ///< The window as an envelope, and in the token whether more follows; a part of an AccessLog.
};

}  // namespace

void Notes::send(Endpoint& to, Envelope envelope, const Site& site, const Datatype& type, Count bytes,
                 bool made_synchronous) {
    const Header header{Signature(type, bytes), made_synchronous && bytes <= to.worker.tuning.eager_limit};
    const std::string note = std::string(reinterpret_cast<const char*>(&header), sizeof header) + site.encoded;
    to.send(frame(NoteFrame::note, 0, envelope), bytes_of_all(note));
}

void Notes::retract(Endpoint& to, Envelope envelope) { to.send(frame(NoteFrame::retraction, 0, envelope)); }

void Notes::send_log(Endpoint& to, Context window, std::string_view log) {
    for (Buffer rest = bytes_of_all(log); !rest.empty(); rest = rest.after(max_payload))
        to.send(frame(NoteFrame::log, rest.size() > max_payload ? 1 : 0, Envelope{window, 0, 0}),
                rest.first(max_payload));
}

std::optional<std::string> Notes::take_log(PeerId origin, Context window) {
    const auto first = logs_.lower_bound({origin, window});
    if (first == logs_.end() || first->first != std::pair(origin, window)) return {};
    return std::move(logs_.extract(first).mapped());
}

void Notes::deliver(const Arrival& arrival) {
    const auto kind = static_cast<NoteFrame>(arrival.frame.kind);
    const Envelope envelope = envelope_in(arrival.frame);
    if (kind == NoteFrame::log) {
        const std::pair key(arrival.from, envelope.context);
        unfinished_logs_[key].append(reinterpret_cast<const char*>(arrival.payload), arrival.size);
        if (arrival.frame.token == 0) logs_.insert(unfinished_logs_.extract(key));
        return;
    }
    if (kind == NoteFrame::retraction) {
        retracted_.insert(key_of(envelope));
        unread_.erase(key_of(envelope));
        return;
    }
    if (kind != NoteFrame::note || arrival.size < Count{sizeof(Header)}) refuse_frame(arrival);
    if (retracted_.contains(key_of(envelope))) return;
    const std::string_view all(reinterpret_cast<const char*>(arrival.payload), arrival.size);
    Note note{load<Header>(all.data()), std::string(all.substr(sizeof(Header))), envelope, arrival.from};
    const auto kept = unread_.emplace(key_of(envelope), std::move(note));
    if (discarding_) discard(kept->second);
}

void Notes::set_aside(const Unexpected& message) {
    aside_.erase(&message);
    if (auto note = take(message.envelope, readers_ever_)) aside_.emplace(&message, std::move(*note));
}

/// Every receive that was posted before `sequence`, and could have matched this message, has matched an earlier one.
/// So those take their notes first.
std::optional<Notes::Note> Notes::take(Envelope message, std::uint64_t sequence) {
    for (Pattern pattern = 0; pattern < pattern_count; ++pattern) {
        while (NoteReader* earlier = readers_.front(with_wildcards(message, pattern))) {
            if (earlier->sequence > sequence) break;
            earlier->read();
        }
    }
    const auto first = unread_.lower_bound(key_of(message));
    if (first == unread_.end() || first->first != key_of(message)) return {};
    return std::move(unread_.extract(first).mapped());
}

void Notes::discard(const Note& note) {
    if (note.header.would_not_wait) discards_.emplace_back(*this, note.envelope);
}

Party Notes::sender_of(const Note& note) const {
    return {
        note.from, decoded<CallSite>(note.site),
        text("sends {} to rank {} with tag {}", note.header.signature.spelled(), worker_.job.rank, note.envelope.tag)};
}

void Notes::compare(Note& note, const Expectation& expected) const {
    if (expected.type == nullptr) return report_unreceived(note);
    const Signature& sent = note.header.signature;
    const bool fits = sent.bytes() <= expected.bytes;
    const Signature received(*expected.type, std::min(sent.bytes(), expected.bytes));
    if (fits && (sent.fingerprint() == received.fingerprint() || sent.untyped() || received.untyped())) return;
    const Signature room(*expected.type, expected.bytes);
    report_once(
        {.mistake = fits ? Mistake::types : Mistake::truncation,
         .headline = text("a message on {} {}", label_of(*expected.comm),
                          fits ? "is received as other types than it is sent" : "is longer than its receive buffer"),
         .parties = {sender_of(note), own_part(*expected.site, "expects " + room.spelled())}});
}

void Notes::report_unreceived(Note& note) const {
    if (!std::exchange(note.reported, true))
        report_once({Mistake::unreceived, Severity::warning, "messages are never received", {sender_of(note)}});
}

void Notes::report_unreceived_messages() {
    std::vector<NoteReader*> readers;
    readers_.for_each([&](NoteReader& reader) { readers.push_back(&reader); });
    for (NoteReader* reader : readers) {
        if (reader->matched()) reader->read();
    }
    for (auto& [key, note] : unread_) report_unreceived(note);
}

Notes::Discarding::Discarding(Worker& worker) : notes_(worker.service<Notes>()) {
    notes_.discarding_ = true;
    for (const auto& [key, note] : notes_.unread_) notes_.discard(note);
}

Notes::Discarding::~Discarding() {
    notes_.worker_.catch_up();
    notes_.discarding_ = false;
    for (Discard& discard : notes_.discards_) discard.receive.cancel();
    notes_.discards_.clear();
}

NoteReader::NoteReader(Notes& notes, const Receive& receive, Expectation expected, const Unexpected* probed)
    : envelope(receive.envelope),
      sequence(notes.readers_ever_++),
      notes_(notes),
      receive_(receive),
      expected_(expected) {
    if (probed == nullptr) {
        notes.readers_.push(*this);
    } else if (auto kept = notes.aside_.extract(probed)) {
        notes.compare(kept.mapped(), expected_);
    }
}

void NoteReader::read() {
    if (neighbors[exact].next == nullptr) return;
    notes_.readers_.erase(*this);
    if (!matched()) return;
    auto note = notes_.take({envelope.context, receive_.status.source, receive_.status.tag}, sequence);
    if (note) notes_.compare(*note, expected_);
}

}  // namespace chorus::tools
