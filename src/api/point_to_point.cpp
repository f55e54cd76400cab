// Sending, receiving and probing.
#include "api/entry.hpp"
#include "engine/progress/wait.hpp"
#include "tools/transfers.hpp"

namespace chorus::api {
namespace {

constexpr Status from_nobody{.source = proc_null};

using Mode = tools::SendMode;

[[noreturn]] void refuse_tag(Named<int> tag) {
    if (tag.value == any_tag)
        fail(Err::tag, "{} is {} (MPI_ANY_TAG), which only a receive may use", tag.name, MPI_ANY_TAG);
    refuse_negative(Abi::from_core<TagFamily>(tag.value), tag.name, Err::tag);
}

/// A checked send. `to` is null for MPI_PROC_NULL.
struct Outbound {
    Outbound(const Data& given, Named<Rank> dest, Named<int> tag, const Comm& comm)
        : data(given.checked()),
          to(dest.value != proc_null ? &comm.messenger->endpoints[(*comm.partners)[partner(dest, comm)]] : nullptr),
          envelope{comm.context(Channel::point_to_point), comm.rank(), tag.value} {
        if (tag.value < 0) [[unlikely]]
            refuse_tag(tag);
    }

    /// Does the send if that takes no waiting.
    [[nodiscard]] bool done_at_once(Mode mode, Comm& comm) const {
        if (comm.revoked || (mode == Mode::buffered && to != nullptr && to->lost())) [[unlikely]]
            return to == nullptr;
        if (to != nullptr && mode == Mode::buffered) comm.send_buffer_in_use().send(*to, envelope, data.buffer);
        return to == nullptr || mode == Mode::buffered ||
               (mode == Mode::standard && Send::at_once(*to, envelope, data.buffer));
    }

    void send_and_wait(Mode mode, Comm& comm) const {
        if (!done_at_once(mode, comm)) send_by_operation(*to, envelope, data.buffer, mode == Mode::synchronous);
    }

    [[gnu::noinline]] static void send_by_operation(Endpoint& to, Envelope envelope, const Buffer& data,
                                                    bool synchronous) {
        const InProgress in_progress(to.worker);
        Send send(to, envelope, data, synchronous);
        send.start();
        wait_for(to.worker, send);
        if (send.status.error != 0) throw error_with(send.status.error);
    }

    Typed data;
    Endpoint* to;
    Envelope envelope;
};

Envelope wanted(Named<Rank> source, Named<int> tag, const Comm& comm) {
    if (source.value != any_source && source.value != proc_null) partner(source, comm);
    if (tag.value < 0 && tag.value != any_tag) [[unlikely]]
        refuse_tag(tag);
    return {comm.context(Channel::point_to_point), source.value, tag.value};
}

void report(const Status& status, StatusOut out) {
    out.set(status);
    if (status.error != 0) throw error_with(status.error);
}

void keep_for_starting(const Ref<Request>& request, HandleOut<Request> out) {
    request->persistent = true;
    out.set(request);
}

/// While calls are watched, every send and receive is a request that watches, even one that blocks.
[[gnu::noinline]] Status run_through(const Ref<Request>& request) {
    request->start();
    wait_until(worker(), [&] { return request->done(); }, *request);
    return request->collect();
}

// Sending. A ready send is a standard one.

class BufferedSendRequest final : public Request {
public:
    BufferedSendRequest(Comm& comm, Outbound message)
        : Request(&comm, outcome_), comm_(comm), message_(std::move(message)) {}

private:
    void launch() override {
        message_.send_and_wait(Mode::buffered, comm_);
        outcome_.finish();
    }
    Comm& comm_;
    Outbound message_;
    Operation outcome_;
};

[[gnu::noinline]] Ref<Request> request_for(const Outbound& message, Mode mode, Comm& comm, bool blocking = false) {
    if (message.to == nullptr) return make<FinishedRequest>(&comm, Status{}, comm.messenger->side);
    if (process.watching) [[unlikely]] {
        return tools::watched_send(comm, *message.data.type, *message.to, message.envelope, message.data.buffer, mode,
                                   blocking);
    }
    if (mode == Mode::buffered) return make<BufferedSendRequest>(comm, message);
    return make<SendRequest>(comm, *message.data.type, *message.to, message.envelope, message.data.buffer,
                             mode == Mode::synchronous);
}

template <Mode mode>
void send_in(const Data& data, Named<Rank> dest, Named<int> tag, Comm& comm) {
    const Outbound message(data, dest, tag, comm);
    if (!process.watching) [[likely]] {
        return message.send_and_wait(mode, comm);
    }
    const Status sent = run_through(request_for(message, mode, comm, true));
    if (sent.error != 0) throw error_with(sent.error);
}

template <Mode mode>
void isend_in(const Data& data, Named<Rank> dest, Named<int> tag, Comm& comm, HandleOut<Request> request) {
    const Outbound message(data, dest, tag, comm);
    if (!process.watching && message.done_at_once(mode, comm)) [[likely]] {
        return request.set_kept(SentRequest::on(*comm.messenger, comm));
    }
    hand_out_and_start(request_for(message, mode, comm), request);
}

template <Mode mode>
void send_init_in(const Data& data, Named<Rank> dest, Named<int> tag, Comm& comm, HandleOut<Request> request) {
    keep_for_starting(request_for(Outbound(data, dest, tag, comm), mode, comm), request);
}

constexpr auto send = send_in<Mode::standard>;
constexpr auto rsend = send_in<Mode::standard>;
constexpr auto ssend = send_in<Mode::synchronous>;
constexpr auto bsend = send_in<Mode::buffered>;
constexpr auto isend = isend_in<Mode::standard>;
constexpr auto irsend = isend_in<Mode::standard>;
constexpr auto issend = isend_in<Mode::synchronous>;
constexpr auto ibsend = isend_in<Mode::buffered>;
constexpr auto send_init = send_init_in<Mode::standard>;
constexpr auto rsend_init = send_init_in<Mode::standard>;
constexpr auto ssend_init = send_init_in<Mode::synchronous>;
constexpr auto bsend_init = send_init_in<Mode::buffered>;

// Receiving.

/// The receive is on this stack, so it must be done before this returns, even if `meanwhile` fails.
void receive_during(Worker& worker, auto meanwhile, const Buffer& buffer, Envelope envelope, StatusOut status) {
    Receive receive(worker, envelope, buffer);
    if (envelope.source != proc_null) receive.start();
    ErrorCode failure = 0;
    try {
        meanwhile();
    } catch (const std::exception& exception) {
        failure = code_of(exception);
        if (envelope.source != proc_null) receive.abort(failure);
    }
    if (envelope.source != proc_null) wait_for(worker, receive);
    if (failure != 0) throw error_with(failure);
    report(envelope.source != proc_null ? receive.status : from_nobody, status);
}

[[gnu::noinline]] Ref<Request> receive_request(const Typed& data, const Envelope& envelope, Comm& comm,
                                               bool blocking = false, Unexpected::Owned matched = {}) {
    if (envelope.source == proc_null) return make<FinishedRequest>(&comm, from_nobody, comm.messenger->side);
    if (process.watching) [[unlikely]] {
        return tools::watched_receive(comm, *data.type, envelope, data.buffer, blocking, std::move(matched));
    }
    if (!matched) return make<ReceiveRequest>(*comm.messenger, comm, *data.type, envelope, data.buffer);
    return make<MatchedReceiveRequest>(*comm.messenger, comm, *data.type, envelope, data.buffer, std::move(matched));
}

void recv(const Data& data, Named<Rank> source, Named<int> tag, Comm& comm, StatusOut status) {
    const Envelope envelope = wanted(source, tag, comm);
    const Typed room = data.checked();
    if (!process.watching) [[likely]] {
        return receive_during(*comm.messenger, [] {}, room.buffer, envelope, status);
    }
    report(run_through(receive_request(Typed(room), {envelope.context, source.value, tag.value}, comm, true)), status);
}

void irecv(const Data& data, Named<Rank> source, Named<int> tag, Comm& comm, HandleOut<Request> request) {
    const Envelope envelope = wanted(source, tag, comm);
    Typed room = data.checked();
    if (envelope.source == proc_null || process.watching) [[unlikely]] {
        // These are copies, so that the usual path can keep the originals' fields in registers.
        return hand_out_and_start(receive_request(Typed(room), {envelope.context, source.value, tag.value}, comm),
                                  request);
    }
    hand_out_and_start(new ReceiveRequest(*comm.messenger, comm, std::move(room.type), envelope, room.buffer), request);
}

void recv_init(const Data& data, Named<Rank> source, Named<int> tag, Comm& comm, HandleOut<Request> request) {
    keep_for_starting(receive_request(data.checked(), wanted(source, tag, comm), comm), request);
}

// Both at once.

/// A checked send and receive. To replace, the outgoing data is copied first.
struct Swap {
    Swap(Outbound message, Typed room, Envelope envelope, bool replace)
        : outbound(std::move(message)),
          incoming(std::move(room)),
          envelope(envelope),
          saved(replace ? incoming.buffer.size() : 0) {
        if (!replace) return;
        incoming.buffer.pack(saved.data());
        outbound.data.buffer = bytes_of_all(saved);
    }

    /// The outgoing data keeps its address when `saved` moves.
    Ref<Request> watched(Comm& comm) {
        return tools::watched_exchange(comm, request_for(outbound, Mode::standard, comm),
                                       receive_request(incoming, envelope, comm, true), std::move(saved));
    }

    void run(Comm& comm, StatusOut status) && {
        if (process.watching) [[unlikely]] {
            return report(run_through(watched(comm)), status);
        }
        receive_during(
            *comm.messenger, [&] { outbound.send_and_wait(Mode::standard, comm); }, incoming.buffer, envelope, status);
    }

    Task post(Schedule& schedule, Comm& comm) const {
        if (!schedule.depend_on(comm, Schedule::no_member)) co_return;
        if (outbound.to != nullptr) schedule.send(*outbound.to, outbound.envelope, outbound.data.buffer);
        if (envelope.source != proc_null) schedule.receive_for_status(*comm.messenger, envelope, incoming.buffer);
        if (envelope.source == proc_null) schedule.status = from_nobody;
        co_return;
    }

    void start(Comm& comm, HandleOut<Request> request) && {
        if (process.watching) return hand_out_and_start(watched(comm), request);
        hand_out_and_start(make_task_request(comm.worker, &comm,
                                             [swap = std::move(*this), &comm](Schedule& schedule) {
                                                 return swap.post(schedule, comm);
                                             }),
                           request);
    }

    Outbound outbound;
    Typed incoming;
    Envelope envelope;
    Scratch saved;
};

void sendrecv(const Data& send, Named<Rank> dest, Named<int> sendtag, const Data& receive, Named<Rank> source,
              Named<int> recvtag, Comm& comm, StatusOut status) {
    Swap({send, dest, sendtag, comm}, receive.checked(), wanted(source, recvtag, comm), false).run(comm, status);
}

void sendrecv_replace(const Data& data, Named<Rank> dest, Named<int> sendtag, Named<Rank> source, Named<int> recvtag,
                      Comm& comm, StatusOut status) {
    Swap({data, dest, sendtag, comm}, data.checked(), wanted(source, recvtag, comm), true).run(comm, status);
}

void isendrecv(const Data& send, Named<Rank> dest, Named<int> sendtag, const Data& receive, Named<Rank> source,
               Named<int> recvtag, Comm& comm, HandleOut<Request> request) {
    Swap({send, dest, sendtag, comm}, receive.checked(), wanted(source, recvtag, comm), false).start(comm, request);
}

void isendrecv_replace(const Data& data, Named<Rank> dest, Named<int> sendtag, Named<Rank> source, Named<int> recvtag,
                       Comm& comm, HandleOut<Request> request) {
    Swap({data, dest, sendtag, comm}, data.checked(), wanted(source, recvtag, comm), true).start(comm, request);
}

// Probing.

class Probe {
public:
    Probe(Named<Rank> source, Named<int> tag, Comm& comm) : comm_(comm), envelope_(wanted(source, tag, comm)) {}

    /// Whether there is no need to wait: there is a message, or status() fails.
    bool operator()() const {
        return envelope_.source == proc_null || comm_.messenger->unexpected.peek(envelope_) != nullptr ||
               (comm_.failure != 0 && comm_.worker.failures.obstacle_to(envelope_) != 0);
    }
    [[nodiscard]] const Envelope& envelope() const { return envelope_; }
    [[nodiscard]] Status status() const {
        if (envelope_.source == proc_null) return from_nobody;
        const Unexpected* message = comm_.messenger->unexpected.peek(envelope_);
        if (message == nullptr || comm_.revoked) throw Error(comm_.failure);
        return message->status();
    }

    void take(HandleOut<MatchedMessage> message, StatusOut out) const {
        out.set(status());
        if (envelope_.source == proc_null) return message.set_predefined(message_no_proc);
        const Ref<MatchedMessage> matched = make<MatchedMessage>(comm_, comm_.messenger->unexpected.take(envelope_));
        tools::watch_matched_probe(comm_.worker, *matched->message);
        message.set(matched);
    }

private:
    Comm& comm_;
    Envelope envelope_;
};

void probe(Named<Rank> source, Named<int> tag, Comm& comm, StatusOut status) {
    const Probe found(source, tag, comm);
    wait_until(*comm.messenger, found, found.envelope());
    status.set(found.status());
}

void iprobe(Named<Rank> source, Named<int> tag, Comm& comm, int& flag, StatusOut status) {
    const Probe found(source, tag, comm);
    flag = 0;
    if (!test(comm.worker, found, found.envelope())) return;
    status.set(found.status());
    flag = 1;
}

void mprobe(Named<Rank> source, Named<int> tag, Comm& comm, HandleOut<MatchedMessage> message, StatusOut status) {
    const Probe found(source, tag, comm);
    wait_until(*comm.messenger, found, found.envelope());
    found.take(message, status);
}

void improbe(Named<Rank> source, Named<int> tag, Comm& comm, int& flag, HandleOut<MatchedMessage> message,
             StatusOut status) {
    const Probe found(source, tag, comm);
    flag = 0;
    if (!test(comm.worker, found, found.envelope())) return message.set({});
    found.take(message, status);
    flag = 1;
}

Ref<Request> matched_request(const Data& data, HandleInOut<MatchedMessage> message) {
    if (number_of<MatchedMessage>(message.handle) == message_no_proc) {
        static_cast<void>(data.checked());
        message.handle = MPI_MESSAGE_NULL;
        return make<FinishedRequest>(nullptr, from_nobody);
    }
    Entry::current().raise_on(*message->comm);
    const Typed room = data.checked();
    const Envelope envelope = message->message->envelope;
    Ref<Request> request = receive_request(room, envelope, *message->comm, false, std::move(message->message));
    message.close();
    return request;
}

[[gnu::flatten]] void mrecv(const Data& data, HandleInOut<MatchedMessage> message, StatusOut status) {
    report(run_through(matched_request(data, message)), status);
}

void imrecv(const Data& data, HandleInOut<MatchedMessage> message, HandleOut<Request> request) {
    hand_out_and_start(matched_request(data, message), request);
}

}  // namespace
}  // namespace chorus::api

#include "generated/point_to_point.inc"
