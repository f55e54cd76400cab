// Ahead of each message goes a note with its type signature and its call site. Messages with one envelope are matched
// in the order sent, so their notes need only be read in the order in which their receives were posted.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <set>

#include "comm/comm.hpp"
#include "tools/check/records.hpp"
#include "tools/check/signature.hpp"
#include "tools/sites.hpp"

namespace chorus::tools {

class Notes;

/// What a receive has room for. Without a type, it takes a message that the program never will.
struct Expectation {
    const Comm* comm = nullptr;
    const Datatype* type = nullptr;
    Count bytes = 0;
    const Site* site = nullptr;
};

/// Compares a receive with its message's note, at the latest when this ends. It is made just before the receive starts.
class NoteReader : Pinned {
public:
    NoteReader(Notes& notes, const Receive& receive, Expectation expected, const Unexpected* probed = nullptr);
    ~NoteReader() { read(); }

    /// A receive that is cancelled or aborted before its match has no source.
    [[nodiscard]] bool matched() const {
        return !receive_.awaits_match() && !receive_.status.cancelled && receive_.status.source != any_source;
    }

    /// Does nothing the second time.
    void read();

    // For the table of readers.
    const Envelope envelope;
    std::array<Neighbors<NoteReader>, 1> neighbors;
    const std::uint64_t sequence;

private:
    Notes& notes_;
    const Receive& receive_;
    Expectation expected_;
};

/// Sends a worker's notes, and keeps those that have arrived until their messages are received.
class Notes final : public Service {
public:
    static constexpr ServiceId id = ServiceId::checker;
    explicit Notes(Worker& worker) : worker_(worker) {}

    /// `made_synchronous`: the send waits for its receive only because the job is being checked.
    static void send(Endpoint& to, Envelope envelope, const Site& site, const Datatype& type, Count bytes,
                     bool made_synchronous);

    /// For a message that may not follow its note after all. None with that envelope is checked any more.
    static void retract(Endpoint& to, Envelope envelope);

    /// An origin's log of an epoch that MPI_Win_start has opened goes the same way. They are taken in the order sent.
    static void send_log(Endpoint& to, Context window, std::string_view log);
    std::optional<std::string> take_log(PeerId origin, Context window);

    void deliver(const Arrival& arrival) override;

    /// Keeps the note of a message that a matched probe has taken, until it is received.
    void set_aside(const Unexpected& message);

    void report_unreceived_messages();

    /// While this lives, the program will post no more receives, so senders that would not have waited are let go.
    class Discarding : chorus::Pinned {
    public:
        explicit Discarding(Worker& worker);
        ~Discarding();

    private:
        Notes& notes_;
    };

private:
    friend class NoteReader;

    /// A note's frame holds this, and then the call site.
    struct Header {
        Signature signature;
        bool would_not_wait;  ///< Without the check, the send would have completed at once.
    };

    struct Note {
        Header header;
        std::string site;
        Envelope envelope;
        PeerId from;
        bool reported = false;
    };

    struct Discard {
        Discard(Notes& notes, Envelope envelope) : receive(notes.worker_, envelope, {}), reader(notes, receive, {}) {
            receive.start();
        }
        Receive receive;
        NoteReader reader;
    };

    using Key = std::tuple<Context, Rank, int>;
    static Key key_of(Envelope envelope) { return {envelope.context, envelope.source, envelope.tag}; }

    std::optional<Note> take(Envelope message, std::uint64_t sequence);
    void discard(const Note& note);
    void compare(Note& note, const Expectation& expected) const;
    void report_unreceived(Note& note) const;
    [[nodiscard]] Party sender_of(const Note& note) const;

    Worker& worker_;
    std::multimap<Key, Note> unread_;  ///< Equal keys stay in the order of arrival.
    std::set<Key> retracted_;
    std::map<const Unexpected*, Note> aside_;
    KeyedQueues<NoteReader> readers_;
    std::uint64_t readers_ever_ = 0;
    bool discarding_ = false;
    std::list<Discard> discards_;
    std::map<std::pair<PeerId, Context>, std::string> unfinished_logs_;
    std::multimap<std::pair<PeerId, Context>, std::string> logs_;
};

}  // namespace chorus::tools
