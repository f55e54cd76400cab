#include "insight/transfers.hpp"

#include <optional>

#include "engine/wait.hpp"
#include "insight/check/buffers.hpp"
#include "insight/check/leftovers.hpp"
#include "insight/check/notes.hpp"
#include "insight/check/report.hpp"
#include "insight/check/signature.hpp"
#include "insight/profile/recorder.hpp"
#include "insight/watch.hpp"

namespace chorus::insight {
namespace {

/// A process of another job may not be checked, so it gets no notes and is not waited for.
bool checks_with(const Peer& peer) { return checking && peer.id < job().size; }

/// MPI may buffer a standard send or not. A program that needs it to will deadlock.
bool made_synchronous(const Peer& to, SendMode mode) { return mode == SendMode::standard && checks_with(to); }

class WatchedSend final : public Request {
public:
    WatchedSend(Comm& comm, const Datatype& type, Peer& to, Envelope envelope, const Buffer& data, SendMode mode,
                bool blocking)
        : Request(&comm, send_),
          comm_(comm),
          type_(type),
          to_(to),
          envelope_(envelope),
          data_(data),
          mode_(mode),
          guarded_(checking && !blocking),
          site_(checking ? &current_site() : nullptr),
          send_(to, envelope, data, mode == SendMode::synchronous || made_synchronous(to, mode)) {}

    Status peek() override {
        seal_.verify(*Call::current());
        return Request::peek();
    }

    Status collect() override {
        seal_.verify(*Call::current());
        return Request::collect();
    }

    void cancel() override {
        if (checks_with(to_) && !done()) retract_note(to_, envelope_);
        send_.cancel();
    }

    void describe(Needs& needs) const override {
        Request::describe(needs);
        if (done() || !made_synchronous(to_, mode_)) return;
        const std::string deed =
            text("cannot send {} until its receive is posted", Signature(*type_, data_.size()).spelled());
        report({Severity::suspicion, "the program depends on send buffering", {own_part(*site_, deed)}});
    }

private:
    void launch() override {
        if (guarded_) seal_.set(data_, *site_);
        if (checks_with(to_)) send_note(to_, envelope_, *site_, *type_, data_.size(), made_synchronous(to_, mode_));
        mode_ == SendMode::buffered ? copy_to_buffer() : send_.start();
        if (profiling) record_message(comm_, to_.id, data_.size());
    }

    void copy_to_buffer() {
        try {
            comm_.send_buffer_in_use().send(to_, envelope_, data_);
        } catch (const Error&) {
            if (checks_with(to_)) retract_note(to_, envelope_);
            throw;
        }
        send_.finish();
    }

    Comm& comm_;
    Ref<const Datatype> type_;
    Peer& to_;
    Envelope envelope_;
    Buffer data_;
    SendMode mode_;
    bool guarded_;
    const Site* site_;
    Seal seal_;
    Send send_;
};

class CheckedReceive final : public Request {
public:
    CheckedReceive(Comm& comm, const Datatype& type, Envelope wanted, const Buffer& buffer, Unexpected::Owned matched)
        : Request(&comm, receive_),
          type_(type),
          buffer_(buffer),
          site_(current_site()),
          matched_(std::move(matched)),
          receive_(wanted, buffer) {}

    Status peek() override {
        settle();
        return Request::peek();
    }

    Status collect() override {
        settle();
        return Request::collect();
    }

    void cancel() override { receive_.cancel(); }

    /// The program has its own way to learn when the buffer is free again.
    void abandon() override {
        claim_.reset();
        Request::abandon();
    }

private:
    void launch() override {
        claim_.emplace(buffer_, site_);
        reader_.emplace(receive_, Expectation{static_cast<Comm*>(scope.get()), type_.get(), buffer_.size(), &site_},
                        matched_.get());
        matched_ ? receive_.accept(*std::exchange(matched_, {})) : receive_.start();
    }

    void settle() {
        reader_.reset();
        claim_.reset();
    }

    [[nodiscard]] bool open_ended() const override { return receive_.awaits_match(); }

    Ref<const Datatype> type_;
    Buffer buffer_;
    const Site& site_;
    Unexpected::Owned matched_;
    Receive receive_;
    std::optional<BufferClaim> claim_;
    std::optional<NoteReader> reader_;
};

class Exchange final : public Request, Schedule::Condition {
public:
    Exchange(Comm& comm, Ref<Request> send, Ref<Request> receive, Scratch memory)
        : Request(&comm, schedule_), memory_(std::move(memory)), send_(std::move(send)), receive_(std::move(receive)) {}

    Status peek() override {
        send_->peek();
        return receive_->peek();
    }

    Status collect() override {
        Request::collect();
        send_->collect();
        return receive_->collect();
    }

    void cancel() override { receive_->cancel(); }

    void describe(Needs& needs) const override {
        for (const Request* part : {send_.get(), receive_.get()}) {
            if (!part->done()) needs.add(*part);
        }
    }

    void abandon() override {
        receive_->abandon();
        Request::abandon();
    }

private:
    void launch() override {
        receive_->start();
        try {
            send_->start();
        } catch (const std::exception&) {
            receive_->cancel();
            wait_until([&] { return receive_->done(); }, *receive_);
            throw;
        }
        schedule_.start([&] { return await_both(); });
    }

    Task await_both() { co_await schedule_.until(*this); }
    bool holds() override { return send_->done() && receive_->done(); }

    Scratch memory_;
    Ref<Request> send_;
    Ref<Request> receive_;
    Schedule schedule_;
};

Ref<Request> with_origin(Ref<Request> request, bool blocking) {
    if (checking && !blocking) {
        const LentHandle numbered(*request);
        remember_origin(*request, [](Number number) { return Object::find<Request>(number) != nullptr; });
    }
    return request;
}

}  // namespace

Ref<Request> watched_send(Comm& comm, const Datatype& type, Peer& to, Envelope envelope, Buffer data, SendMode mode,
                          bool blocking) {
    return with_origin(make<WatchedSend>(comm, type, to, envelope, data, mode, blocking), blocking);
}

Ref<Request> watched_receive(Comm& comm, const Datatype& type, Envelope wanted, Buffer buffer, bool blocking,
                             Unexpected::Owned matched) {
    if (!checking) return make<ReceiveRequest>(comm, type, wanted, buffer, std::move(matched));
    return with_origin(make<CheckedReceive>(comm, type, wanted, buffer, std::move(matched)), blocking);
}

Ref<Request> watched_exchange(Comm& comm, Ref<Request> send, Ref<Request> receive, Scratch memory) {
    return make<Exchange>(comm, std::move(send), std::move(receive), std::move(memory));
}

void watch_matched_probe(const Unexpected& message) {
    if (checking) set_note_aside(message);
}

}  // namespace chorus::insight
