#include "tools/transfers.hpp"

#include <optional>

#include "engine/progress/wait.hpp"
#include "tools/check/buffers.hpp"
#include "tools/check/leftovers.hpp"
#include "tools/check/notes.hpp"
#include "tools/check/reporting.hpp"
#include "tools/check/signature.hpp"
#include "tools/profile/recorder.hpp"

namespace chorus::tools {
namespace {

/// A process of another job may not be checked, so it gets no notes and is not waited for.
bool checks_with(const Endpoint& peer) { return process.checking && peer.id < peer.worker.job.size; }

class WatchedSend final : public Request {
public:
    WatchedSend(Comm& comm, const Datatype& type, Endpoint& to, Envelope envelope, const Buffer& data, SendMode mode,
                bool blocking)
        : Request(&comm, send_),
          comm_(comm),
          type_(type),
          to_(to),
          envelope_(envelope),
          data_(data),
          mode_(mode),
          guarded_(process.checking && !blocking),
          site_(process.checking ? &current_site() : nullptr),
          made_synchronous_(mode == SendMode::standard && checks_with(to) && !may_buffer(*site_)),
          send_(to, envelope, data, mode == SendMode::synchronous || made_synchronous_) {}

    Status peek() override {
        seal_.verify(*Call::current());
        return Request::peek();
    }

    Status collect() override {
        seal_.verify(*Call::current());
        return Request::collect();
    }

    void cancel() override {
        if (checks_with(to_) && !done()) Notes::retract(to_, envelope_);
        send_.cancel();
    }

    void abort(ErrorCode error) override {
        if (checks_with(to_) && !done()) Notes::retract(to_, envelope_);
        Request::abort(error);
    }

    void describe(Needs& needs) const override {
        Request::describe(needs);
        if (done() || !made_synchronous_) return;
        const std::string deed =
            text("cannot send {} until its receive is posted", Signature(*type_, data_.size()).spelled());
        report({Mistake::buffering,
                Severity::suspicion,
                "the program depends on send buffering",
                {own_part(*site_, deed)}});
    }

private:
    void launch() override {
        if (process.checking) const BufferClaim for_a_moment(data_, *site_, BufferClaim::Use::send);
        if (guarded_) seal_.set(data_, *site_);
        if (checks_with(to_)) Notes::send(to_, envelope_, *site_, *type_, data_.size(), made_synchronous_);
        if (mode_ == SendMode::buffered) {
            copy_to_buffer();
        } else {
            send_.start();
        }
        if (process.profiling) record_message(comm_, to_.id, data_.size());
    }

    void copy_to_buffer() {
        try {
            comm_.send_buffer_in_use().send(to_, envelope_, data_);
        } catch (const Error&) {
            if (checks_with(to_)) Notes::retract(to_, envelope_);
            throw;
        }
        send_.finish();
    }

    Comm& comm_;
    Ref<const Datatype> type_;
    Endpoint& to_;
    Envelope envelope_;
    Buffer data_;
    SendMode mode_;
    bool guarded_;
    const Site* site_;
    bool made_synchronous_;  ///< MPI may buffer a standard send or not. A program that needs it to will deadlock.
    Seal seal_;
    Send send_;
};

class CheckedReceive final : public Request {
public:
    CheckedReceive(Comm& comm, const Datatype& type, Envelope wanted, const Buffer& buffer, bool blocking,
                   Unexpected::Owned matched)
        : Request(&comm, receive_),
          comm_(comm),
          type_(type),
          buffer_(buffer),
          site_(current_site()),
          matched_(std::move(matched)),
          receive_(*comm.messenger, wanted, buffer) {
        receive_.resumable = !blocking;
        check_written_once({&buffer, 1});
    }

    Status peek() override {
        settle();
        return Request::peek();
    }

    Status collect() override {
        settle();
        return Request::collect();
    }

    void cancel() override {
        given_up_ = true;
        receive_.cancel();
    }

    /// MPI allows this, and the program may have its own way to learn when the buffer is free again.
    void abandon(Worker& worker) override {
        if (claim_ && !given_up_) {
            report_once({Mistake::freed_receive,
                         Severity::warning,
                         "receives are freed while they are active",
                         {own_part(site_, text("is to fill {} bytes", buffer_.size())),
                          own_part(current_site(), "frees it, so no call can tell when they have come")}});
        }
        claim_.reset();
        Request::abandon(worker);
    }

private:
    void launch() override {
        given_up_ = false;
        claim_.emplace(buffer_, site_);
        reader_.emplace(comm_.worker.service<Notes>(), receive_,
                        Expectation{&comm_, type_.get(), buffer_.size(), &site_}, matched_.get());
        if (matched_) {
            receive_.accept(*std::exchange(matched_, {}));
        } else {
            receive_.start();
        }
    }

    void settle() {
        reader_.reset();
        claim_.reset();
    }

    [[nodiscard]] bool open_ended() const override { return receive_.awaits_match(); }

    Comm& comm_;
    Ref<const Datatype> type_;
    Buffer buffer_;
    const Site& site_;
    Unexpected::Owned matched_;
    Receive receive_;
    bool given_up_ = false;  ///< The program has asked to cancel it.
    std::optional<BufferClaim> claim_;
    std::optional<NoteReader> reader_;
};

class Exchange final : public Request {
public:
    Exchange(Comm& comm, Ref<Request> send, Ref<Request> receive, Scratch memory)
        : Request(&comm, schedule_),
          memory_(std::move(memory)),
          send_(std::move(send)),
          receive_(std::move(receive)),
          schedule_(comm.worker) {}

    Status peek() override {
        const Status sent = send_->peek();
        return combined(sent, receive_->peek());
    }

    Status collect() override {
        Request::collect();
        const Status sent = send_->collect();
        return combined(sent, receive_->collect());
    }

    void cancel() override { receive_->cancel(); }

    void abort(ErrorCode error) override {
        send_->abort(error);
        receive_->abort(error);
        Request::abort(error);
    }

    void describe(Needs& needs) const override {
        for (const Request* part : {send_.get(), receive_.get()}) {
            if (!part->done()) needs.add(*part);
        }
    }

    void abandon(Worker& worker) override {
        receive_->abandon(worker);
        Request::abandon(worker);
    }

private:
    void launch() override {
        receive_->start();
        ErrorCode error = 0;
        try {
            send_->start();
        } catch (const std::exception& exception) {
            error = code_of(exception);
        }
        if (error != 0) {
            receive_->abort(error);
            wait_for(schedule_.worker, receive_->operation());
            throw error_with(error);
        }
        schedule_.start([&] { return include_both(); });
    }

    Task include_both() {
        for (const Request* part : {send_.get(), receive_.get()}) {
            if (!part->done()) schedule_.include(part->operation());
        }
        co_return;
    }

    static Status combined(const Status& sent, Status received) {
        if (received.error == 0) received.error = sent.error;
        return received;
    }

    Scratch memory_;
    Ref<Request> send_;
    Ref<Request> receive_;
    Schedule schedule_;
};

Ref<Request> with_origin(Ref<Request> request, bool blocking) {
    if (process.checking && !blocking) {
        const LentHandle numbered(*request);
        remember_origin(*request, [](Number number) { return Object::find<Request>(number) != nullptr; });
    }
    return request;
}

}  // namespace

Ref<Request> watched_send(Comm& comm, const Datatype& type, Endpoint& to, Envelope envelope, Buffer data, SendMode mode,
                          bool blocking) {
    return with_origin(make<WatchedSend>(comm, type, to, envelope, data, mode, blocking), blocking);
}

Ref<Request> watched_receive(Comm& comm, const Datatype& type, Envelope wanted, Buffer buffer, bool blocking,
                             Unexpected::Owned matched) {
    if (!process.checking && !matched)
        return make<ReceiveRequest>(*comm.messenger, comm, type, wanted, buffer, blocking);
    if (!process.checking)
        return make<MatchedReceiveRequest>(*comm.messenger, comm, type, wanted, buffer, std::move(matched));
    return with_origin(make<CheckedReceive>(comm, type, wanted, buffer, blocking, std::move(matched)), blocking);
}

Ref<Request> watched_exchange(Comm& comm, Ref<Request> send, Ref<Request> receive, Scratch memory) {
    return make<Exchange>(comm, std::move(send), std::move(receive), std::move(memory));
}

void watch_matched_probe(Worker& worker, const Unexpected& message) {
    if (process.checking) worker.service<Notes>().set_aside(message);
}

}  // namespace chorus::tools
