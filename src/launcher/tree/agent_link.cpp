#include "launcher/tree/agent_link.hpp"

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "launcher/processes/child.hpp"

// A frame is a length, a body and a newline, for launchers that pass on whole lines. An empty body is a heartbeat.
// Any other is the index of a kind of message, and its fields. Both ends have the same byte order, as the ranks must.
namespace chorus::launcher {
namespace {

using Length = EncodedLength;
constexpr Length longest_body = 1024 * MiB;
constexpr int beats_per_timeout = 10;
constexpr Nanoseconds patience_for_criu = 3600 * second;

template <class... Kinds>
void decode_message(std::string_view body, std::variant<Kinds...>& message) {
    std::size_t index = static_cast<unsigned char>(take_bytes(body, 1).front());
    if (index >= sizeof...(Kinds)) fail(Err::other, "a message is of no known kind");
    ((index-- == 0 ? decode(body, message.template emplace<Kinds>()) : void()), ...);
}

LinkFrame framed(auto append_body) {
    std::string frame(sizeof(Length), '\0');
    append_body(frame);
    store(frame.data(), static_cast<Length>(frame.size() - sizeof(Length)));
    frame += '\n';
    return std::make_shared<const std::string>(std::move(frame));
}

}  // namespace

template <class Message>
LinkFrame frame_of(Message& message) {
    return framed([&](std::string& frame) {
        frame += static_cast<char>(message.index());
        std::visit([&](auto& which) { encode(frame, which); }, message);
    });
}

std::string greeting() { return text("{}{}/{}\n", greeting_start, CHORUS_VERSION, protocol_version); }

template <class Outgoing, class Incoming>
AgentLink<Outgoing, Incoming>::AgentLink(EventLoop& loop, Descriptor input, Descriptor output, Nanoseconds timeout,
                                         std::function<void(Incoming)> on_message,
                                         std::function<void(const std::string&)> on_loss)
    : loop_(loop),
      input_(loop, std::move(input), EPOLLIN, [this](std::uint32_t /*events*/) { return read(); }),
      output_(std::move(output)),
      on_message_(std::move(on_message)),
      on_loss_(std::move(on_loss)),
      outbox_(loop) {
    set_timeout(timeout);
}

template <class Outgoing, class Incoming>
void AgentLink<Outgoing, Incoming>::set_timeout(Nanoseconds timeout) {
    timeout_ = timeout;
    loop_.set(next_beat_, now() + timeout_ / beats_per_timeout, [this] { beat(); });
}

template <class Outgoing, class Incoming>
void AgentLink<Outgoing, Incoming>::send(LinkFrame frame) {
    if (!lost_) outbox_.add(*output_, std::move(frame));
}

template <class Outgoing, class Incoming>
bool AgentLink<Outgoing, Incoming>::read() {
    std::string bytes;
    if (read_some(*input_, bytes)) {
        receive(bytes);
    } else {
        lose("the connection closed");
    }
    return !bytes.empty();
}

template <class Outgoing, class Incoming>
void AgentLink<Outgoing, Incoming>::receive(std::string_view bytes) {
    silent_beats_ = 0;
    received_ += bytes;
    std::string_view rest = received_;
    while (!lost_ && rest.size() >= sizeof(Length)) {
        const auto length = load<Length>(rest.data());
        if (length <= longest_body && rest.size() <= sizeof length + length) break;
        Incoming message;
        try {
            if (length > longest_body || rest[sizeof length + length] != '\n') fail(Err::other, "a frame is broken");
            if (length > 0) decode_message(rest.substr(sizeof length, length), message);
        } catch (const Error& nonsense) {
            lose(text("something else wrote to the connection ({})", nonsense.what()));
            return;
        }
        rest.remove_prefix(sizeof length + length + 1);
        if (length > 0) on_message_(std::move(message));
    }
    received_.erase(0, received_.size() - rest.size());
    if (received_.capacity() > 4 * MiB && received_.size() < MiB) received_.shrink_to_fit();
}

template <class Outgoing, class Incoming>
void AgentLink<Outgoing, Incoming>::beat() {
    set_timeout(timeout_);
    send(framed([](std::string& /*frame*/) {}));
    ++silent_beats_;
    if (silent_beats_ >= beats_per_timeout &&
        (!patient_ || silent_beats_ * (timeout_ / beats_per_timeout) >= patience_for_criu)) {
        lose(text("nothing was heard for {:g} s (see CHORUS_LINK_TIMEOUT)", static_cast<double>(timeout_) / second));
    }
}

template <class Outgoing, class Incoming>
void AgentLink<Outgoing, Incoming>::lose(const std::string& why) {
    if (std::exchange(lost_, true)) return;
    input_.pause();
    next_beat_.cancel();
    on_loss_(why);
}

template LinkFrame frame_of(Order&);
template LinkFrame frame_of(Event&);
template class AgentLink<Order, Event>;
template class AgentLink<Event, Order>;

}  // namespace chorus::launcher
