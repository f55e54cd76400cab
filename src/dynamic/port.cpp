#include "dynamic/port.hpp"

#include <sys/socket.h>

#include <map>

#include "base/raw_bytes.hpp"
#include "dynamic/state.hpp"
#include "engine/progress/wait.hpp"
#include "os/local_socket.hpp"
#include "process/parameters.hpp"

namespace chorus {
namespace {

/// A real caller knocks at once, so the oldest of this many silent ones does not know the secret.
constexpr std::size_t most_silent_callers = 32;

struct Knock {
    std::array<std::uint64_t, 2> secret;
    Greeting greeting;
};

struct Answer {
    std::uint64_t port_id;
    Greeting greeting;
};

Line dial(const PortName& name, Nanoseconds deadline) {
    const bool same_machine = name.key.machine == this_machine();
    if (same_machine) {
        if (Descriptor socket = connect_locally(name.local_socket(), false)) return Line(std::move(socket));
        if (errno == ECONNREFUSED) fail(Err::port, "the port has been closed, or its process has ended");
        // Another user's port, or one with a full queue, can still be reached over TCP.
        if (name.addresses.empty() || (errno != EACCES && errno != EAGAIN)) fail_system("reach the port", Err::port);
    }
    if (name.addresses.empty()) fail(Err::port, "the port is on another machine, and its name has no address");
    std::string tried;
    const Nanoseconds limit = now() + std::ssize(name.addresses) * parameter("connect_timeout").number;
    const auto wait = [](std::span<pollfd> sockets, Nanoseconds until) { return wait_for_descriptors(sockets, until); };
    Descriptor socket = connect_to_any(in_order_of_promise(name.addresses, same_machine), name.tcp_port,
                                       deadline != 0 ? std::min(deadline, limit) : limit, wait, tried);
    if (!socket) fail(Err::port, "the port has been closed, or its machine cannot be reached: {}", tried);
    tune_connection(*socket);
    return Line(std::move(socket));
}

auto& open_ports() { return process.dynamic->ports; }

}  // namespace

Port::Port(Reach reach) : name_{draw_random<PortName::Key>()} {
    name_.key.machine = this_machine();
    Descriptor local = listen_locally(name_.local_socket());
    if (!local) fail_system("open a port");
    listeners_.emplace_back(std::move(local));
    if (reach == Reach::this_machine) return;
    try {
        name_.addresses = own_addresses();
    } catch (const Error&) {
        if (!parameter("interfaces").value.empty()) throw;
        return;  // A machine with no network still has local callers.
    }
    ListeningSocket listener = listen_on_ip();
    name_.tcp_port = listener.port;
    listeners_.emplace_back(std::move(listener.socket));
}

std::optional<Bridge> Port::answer(int interruption, const Health* group) {
    // Threads take turns, because one would not notice the callers that another has admitted.
    wait_until(*process.worker, [&] { return !answering_; });
    answering_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> turn(&answering_, [](bool* answering) { *answering = false; });

    while (true) {
        if (closed_) fail(Err::port, "the port has been closed");
        if (const std::optional<Bridge> bridge = answer_first_caller()) return bridge;
        std::vector<pollfd> watched{{.fd = interruption, .events = POLLIN}};
        for (const OwnSocket& listener : listeners_) watched.push_back({.fd = *listener, .events = POLLIN});
        for (const Line& caller : callers_) watched.push_back({.fd = caller.socket(), .events = POLLIN});
        wait_for_answer(watched, 0, group);
        // An accept that finds nobody is dear, because the kernel makes the socket first.
        const bool called = std::ranges::any_of(std::span(watched).subspan(1, listeners_.size()),
                                                [](const pollfd& listener) { return listener.revents != 0; });
        if (called && admit_one()) {
            process.worker->progress();  // Callers that lack the secret may never stop coming.
        } else if (watched.front().revents != 0) {
            return std::nullopt;
        }
    }
}

void Port::close() {
    closed_ = true;
    for (const OwnSocket& listener : listeners_) shutdown(*listener, SHUT_RDWR);
}

std::optional<Bridge> Port::answer_first_caller() {
    for (auto caller = callers_.begin(); caller != callers_.end();) {
        const std::optional<std::string> message = caller->take();
        if (!message && !caller->broken()) {
            ++caller;
            continue;
        }
        Line line = std::move(*caller);
        caller = callers_.erase(caller);
        if (!message || message->size() != sizeof(Knock)) continue;
        const auto [secret, theirs] = load<Knock>(message->data());
        if (((secret[0] ^ name_.key.secret[0]) | (secret[1] ^ name_.key.secret[1])) != 0) continue;

        if (theirs.machine != process.worker->peers.own_machine()) tune_connection(line.socket());
        const Answer ours{name_.key.id, Greeting::fresh()};
        line.send(std::string(raw_bytes(ours)) + theirs.address_in_return());
        if (const std::optional<std::string> address = line.await()) return theirs.bridge(ours.greeting, *address);
    }
    return std::nullopt;
}

bool Port::admit_one() {
    Descriptor socket = accept_locally(*listeners_.front());
    if (!socket && errno == EAGAIN && listeners_.size() > 1) socket = accept_from(*listeners_.back());
    if (!socket && (errno == EMFILE || errno == ENFILE)) {
        if (callers_.empty()) fail_system("accept a connection");
        callers_.pop_front();
        return true;
    }
    if (!socket) return false;
    if (callers_.size() == most_silent_callers) callers_.pop_front();
    callers_.emplace_back(std::move(socket));
    return true;
}

Bridge call_port(const PortName& name, Nanoseconds patience, const Health& group) {
    const Nanoseconds deadline = patience != 0 ? now() + patience : 0;
    Line line = dial(name, deadline);
    const Knock knock{name.key.secret, Greeting::fresh()};
    line.send(raw_bytes(knock));
    const std::string answer = line.await(deadline, &group).value_or("");
    if (answer.empty() && !line.broken()) {
        fail(Err::port,
             "the port's owner has not called MPI_Comm_accept in {} s; to wait longer, set the info key timeout or "
             "CHORUS_PORT_TIMEOUT",
             static_cast<double>(patience) / second);
    }
    if (answer.size() < sizeof(Answer) || load<Answer>(answer.data()).port_id != name.key.id) {
        fail(Err::port, "the port has been closed, or port_name is not exactly its name");
    }
    const Greeting theirs = load<Answer>(answer.data()).greeting;
    line.send(theirs.address_in_return());
    if (line.broken()) fail(Err::port, "the port's process has ended");
    return theirs.bridge(knock.greeting, std::string_view(answer).substr(sizeof(Answer)));
}

std::string open_port() {
    auto port = std::make_shared<Port>(Reach::any_machine);
    return open_ports().emplace(port->name(), port).first->first;
}

std::shared_ptr<Port> own_port(std::string_view name) {
    const auto found = open_ports().find(PortName::parse(name).spelled());
    if (found == open_ports().end()) fail(Err::port, "port_name is not that of a port that this process has open");
    return found->second;
}

void close_port(std::string_view name) {
    const std::shared_ptr<Port> port = own_port(name);
    port->close();
    open_ports().erase(port->name());
}

void close_all_ports() { open_ports().clear(); }

}  // namespace chorus
