#include "transport/tcp/dial.hpp"

#include "base/error.hpp"
#include "os/local_socket.hpp"
#include "process/parameters.hpp"

namespace chorus {
namespace {

constexpr Nanoseconds head_start = 250 * millisecond;
constexpr Nanoseconds pause_before_calling_again = 5 * millisecond;

}  // namespace

Dial::Dial(SocketContext context, Caller& caller, Address peer, InboxPlace own_inbox)
    : context_(context), caller_(caller), peer_(std::move(peer)), own_inbox_(own_inbox) {
    start();
}

void Dial::start() {
    failures_.clear();
    untried_ = peer_.addresses.empty() ? peer_.addresses
                                       : in_order_of_promise(peer_.addresses, peer_.machine == this_machine());
    const std::string& transport = parameter("transport").value;
    if (!peer_.local_name.empty() && (transport == "auto" || transport == "shm" || untried_.empty())) {
        Descriptor socket = connect_locally(peer_.local_name, false);
        if (socket) return attempt("its Unix socket", std::move(socket), true);
        if (errno == EAGAIN) return start_again();
        note_failure("its Unix socket", explain_errno(errno));
    }
    try_next_address();
}

void Dial::start_again() {
    attempts_.clear();
    said_hello_ = false;
    context_.loop.set(next_step_, now() + pause_before_calling_again, [this] { start(); });
}

void Dial::try_next_address() {
    next_step_.cancel();
    while (!untried_.empty()) {
        const IpAddress address = untried_.front();
        untried_.erase(untried_.begin());
        try {
            if (Descriptor socket = start_connecting(address, peer_.port)) {
                attempt(address.with_port(peer_.port), std::move(socket), false);
                return context_.loop.set(next_step_, now() + head_start, [this] { try_next_address(); });
            }
        } catch (const Error& error) {
            if (attempts_.empty()) return give_up(error.what());
        }
        note_failure(address.with_port(peer_.port), explain_errno(errno));
    }
    if (attempts_.empty()) give_up(failures_.empty() ? "it has given us no address" : "tried " + failures_);
}

void Dial::attempt(std::string place, Descriptor socket, bool local) {
    Attempt& attempt = attempts_.emplace_back();
    attempt.place = std::move(place);
    attempt.handshake.emplace(context_, std::move(socket), local,
                              [this, &attempt](int error) { heard(attempt, error); });
    if (local) return;
    const Parameter& timeout = parameter("connect_timeout");
    context_.loop.set(attempt.deadline, now() + timeout.number, [this, &attempt, &timeout] {
        if (!far_end_of(*attempt.handshake->socket))
            abandon(attempt, text("no answer within {}={}", timeout.variable(), timeout.value));
    });
}

void Dial::heard(Attempt& attempt, int error) {
    using enum HandshakeMessage::Step;
    Handshake& handshake = *attempt.handshake;
    const HandshakeMessage& message = handshake.message;
    // It dropped us before we were authenticated, because we were slow to say hello or it had too many callers.
    if (error == ECONNRESET && said_hello_) return start_again();
    if (error != 0) return abandon(attempt, error == EPROTO ? "another program answers" : explain_errno(error));
    if (message.version != protocol_version) return abandon(attempt, "another release of Chorus answers");
    if (message.from != peer_.identity) return abandon(attempt, "another process answers");
    if (!std::exchange(said_hello_, true)) {
        attempts_.remove_if([&](const Attempt& other) { return &other != &attempt; });
        next_step_.cancel();
        return handshake.say(hello, peer_.secret, own_inbox_);
    }
    if (!handshake.proves(peer_.secret)) return abandon(attempt, "it has another secret");
    // The two calls have crossed. The peer's own should now arrive, and end this one.
    if (message.step != welcome) return start_again();
    caller_.answered(handshake);
}

void Dial::abandon(Attempt& attempt, std::string_view why) {
    note_failure(attempt.place, why);
    attempts_.remove_if([&](const Attempt& other) { return &other == &attempt; });
    said_hello_ = false;
    try_next_address();
}

void Dial::note_failure(std::string_view place, std::string_view why) {
    failures_ += text("{}{} ({})", failures_.empty() ? "" : ", ", place, why);
}

void Dial::give_up(std::string why) {
    context_.loop.set(next_step_, now(), [this, why = std::move(why)] { caller_.unanswered(why); });
}

}  // namespace chorus
