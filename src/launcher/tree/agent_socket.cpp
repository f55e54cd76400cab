#include "launcher/tree/agent_socket.hpp"

#include "base/encoding.hpp"
#include "base/raw_bytes.hpp"
#include "transport/address.hpp"

namespace chorus::launcher {
namespace {

constexpr std::size_t most_unproven_callers = 64;
constexpr Nanoseconds head_start_of_address = 250 * millisecond;

/// Each side says two words in all: its challenge, and its proof.
constexpr std::size_t word_size = sizeof(std::uint64_t);

enum class Signer : std::uint8_t { caller, listener };

std::uint64_t proof_of(const std::string& password, Signer signer, std::uint64_t nonce, std::uint64_t own_challenge,
                       std::uint64_t their_challenge) {
    const auto bytes = std::as_bytes(std::span(password));
    const Secret key{keyed_hash({0, 1}, bytes), keyed_hash({0, 2}, bytes)};
    const std::array<std::uint64_t, 4> covered{static_cast<std::uint64_t>(signer), nonce, own_challenge,
                                               their_challenge};
    return keyed_hash(key, std::as_bytes(std::span(covered)));
}

/// So few bytes fit whole into a new socket. A failure shows as the end of the input.
void say_words(const AgentHandshake& handshake, const auto& words) {
    if (send(**handshake.socket, &words, sizeof words, MSG_NOSIGNAL) != sizeof words)
        shutdown(**handshake.socket, SHUT_RDWR);
}

/// Reads no further than the `count`th word, since frames may follow. Returns 0 once that is in, else errno.
int hear_words(AgentHandshake& handshake, std::size_t count) {
    std::array<char, 2 * word_size> bytes{};
    const ssize_t size = recv(**handshake.socket, bytes.data(), count * word_size - handshake.heard.size(), 0);
    if (size <= 0) return size == 0 ? ECONNRESET : errno;
    handshake.heard.append(bytes.data(), size);
    return handshake.heard.size() == count * word_size ? 0 : EAGAIN;
}

std::uint64_t word_heard(const AgentHandshake& handshake, std::size_t index) {
    return load<std::uint64_t>(&handshake.heard[index * word_size]);
}

Descriptor take_socket(AgentHandshake& handshake) {
    gather_short_writes(**handshake.socket, false);
    return handshake.socket->release();
}

}  // namespace

AgentListener::AgentListener(EventLoop& loop, std::string password, std::function<void(Descriptor)> connected)
    : loop_(loop), password_(std::move(password)), connected_(std::move(connected)) {
    ListeningSocket listening = listen_on_ip();
    endpoint_ = {this_machine(), draw_random<std::uint64_t>(), listening.port, own_addresses()};
    listener_.emplace(loop, std::move(listening.socket), EPOLLIN, [this](std::uint32_t /*events*/) {
        accept_one();
        return true;
    });
}

std::string AgentListener::endpoint() const { return to_hex(encoded(endpoint_)); }

void AgentListener::accept_one() {
    Descriptor socket = accept_from(**listener_);
    if (!socket && errno != EMFILE && errno != ENFILE) return;
    if (!socket && callers_.empty()) fail_system("take a connection from an agent");
    if (!socket || callers_.size() == most_unproven_callers) callers_.pop_front();
    if (!socket) return;
    const auto caller = callers_.emplace(callers_.end());
    caller->challenge = draw_random<std::uint64_t>();
    caller->socket.emplace(loop_, std::move(socket), EPOLLIN, [this, caller](std::uint32_t /*events*/) {
        if (!hear(*caller)) callers_.erase(caller);
        return true;
    });
}

/// False if the caller is to be dropped.
bool AgentListener::hear(AgentHandshake& caller) {
    const bool wants_challenge = caller.heard.size() < word_size;
    if (const int error = hear_words(caller, wants_challenge ? 1 : 2); error != 0) return error == EAGAIN;
    const std::uint64_t theirs = word_heard(caller, 0);
    if (wants_challenge) {
        say_words(caller, std::array{caller.challenge,
                                     proof_of(password_, Signer::listener, endpoint_.nonce, caller.challenge, theirs)});
        return true;
    }
    if (word_heard(caller, 1) != proof_of(password_, Signer::caller, endpoint_.nonce, theirs, caller.challenge))
        return false;
    Descriptor socket = take_socket(caller);
    listener_.reset();
    callers_.clear();
    connected_(std::move(socket));
    return true;
}

AgentDial::AgentDial(EventLoop& loop, std::string_view endpoint, std::string password,
                     std::function<void(Descriptor)> connected, std::function<void(const std::string&)> failed)
    : loop_(loop), password_(std::move(password)), connected_(std::move(connected)), failed_(std::move(failed)) {
    const std::optional<std::string> bytes = from_hex(endpoint);
    if (!bytes) fail(Err::arg, "'{}' is not an endpoint that mpiexec wrote", endpoint);
    endpoint_ = decoded<AgentEndpoint>(*bytes);
    endpoint_.addresses = in_order_of_promise(endpoint_.addresses, endpoint_.machine == this_machine());
    loop.set(next_address_, now(), [this] { try_next_address(); });
}

std::string AgentDial::tried() const {
    std::string all = failures_;
    for (const AgentHandshake& attempt : attempts_) all += text(", {} (no answer)", attempt.place);
    return all.empty() ? "no address" : all.substr(2);
}

void AgentDial::try_next_address() {
    next_address_.cancel();
    if (endpoint_.addresses.empty()) {
        if (attempts_.empty()) failed_(tried());
        return;
    }
    const IpAddress address = endpoint_.addresses.front();
    endpoint_.addresses.erase(endpoint_.addresses.begin());
    const auto attempt = attempts_.emplace(attempts_.end());
    attempt->place = address.with_port(endpoint_.port);
    attempt->challenge = draw_random<std::uint64_t>();
    Descriptor socket = start_connecting(address, endpoint_.port);
    if (!socket) return abandon(attempt, explain_errno(errno));
    attempt->socket.emplace(loop_, std::move(socket), EPOLLOUT, [this, attempt](std::uint32_t events) {
        if ((events & (EPOLLIN | EPOLLERR | EPOLLHUP)) != 0) {
            hear(attempt);
        } else {
            say_words(*attempt, attempt->challenge);
            attempt->socket->wait_for(EPOLLIN);
        }
        return true;
    });
    loop_.set(next_address_, now() + head_start_of_address, [this] { try_next_address(); });
}

void AgentDial::hear(Attempt attempt) {
    const int error = hear_words(*attempt, 2);
    if (error == EAGAIN) return;
    if (error != 0) return abandon(attempt, explain_errno(error));
    const std::uint64_t theirs = word_heard(*attempt, 0);
    if (word_heard(*attempt, 1) != proof_of(password_, Signer::listener, endpoint_.nonce, theirs, attempt->challenge))
        return abandon(attempt, "what answers does not know the job's secret");
    say_words(*attempt, proof_of(password_, Signer::caller, endpoint_.nonce, attempt->challenge, theirs));
    Descriptor socket = take_socket(*attempt);
    attempts_.clear();
    next_address_.cancel();
    connected_(std::move(socket));
}

/// The next address is tried after this turn's watches, so that no new socket gets an old one's events.
void AgentDial::abandon(Attempt attempt, std::string_view why) {
    failures_ += text(", {} ({})", attempt->place, why);
    attempts_.erase(attempt);
    loop_.set(next_address_, now(), [this] { try_next_address(); });
}

}  // namespace chorus::launcher
