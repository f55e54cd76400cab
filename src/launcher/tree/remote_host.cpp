#include "launcher/tree/remote_host.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "launcher/tree/logins.hpp"
#include "os/system.hpp"

namespace chorus::launcher {

std::string explain_wrong_greeting(std::string_view host, std::string_view line) {
    return text("{} answers '{}', not '{}': it has another release of Chorus, or the launcher uses a terminal", host,
                trimmed(line), trimmed(greeting()));
}

RemoteHost::RemoteHost(EventLoop& loop, Host::Listener listener, Subtree subtree, Nanoseconds link_timeout)
    : loop_(loop),
      listener_(std::move(listener)),
      method_(subtree.method),
      name_(subtree.hosts.front().name),
      hosts_(subtree.host_numbers()),
      link_timeout_(link_timeout) {
    const Destination host = subtree.hosts.front();
    Order first(std::move(subtree));
    unsent_.push_back(frame_of(first));
    loop_.set(deadline_, now() + method_.timeout, [this] {
        give_up(text("cannot start the agent on {}: no answer through {} in {:g} s (see CHORUS_LAUNCH_TIMEOUT){}",
                     name_, method_.launcher, static_cast<double>(method_.timeout) / second,
                     dial_ ? "; tried " + dial_->tried() : ""));
    });
    const auto connected = [this](Descriptor socket) {
        Descriptor copy(fcntl(*socket, F_DUPFD_CLOEXEC, 0));
        if (!copy) fail_system("copy the socket of an agent");
        await_greeting(std::move(socket), std::move(copy));
    };
    if (!host.endpoint.empty()) {
        dial_.emplace(loop_, host.endpoint, method_.password, connected, [this](const std::string& tried) {
            give_up(text("cannot connect from {} to the agent on {}: tried {}", host_name(), name_, tried));
        });
        return;
    }
    if (agent_calls_back(method_.launcher)) call_back_.emplace(loop_, method_.password, connected);
    log_in(host);
}

void RemoteHost::log_in(const Destination& host) {
    const Words command = agent_command(method_.launcher, host, call_back_ ? call_back_->endpoint() : "");
    program_ = command.front();
    Environment environment;
    Pipe input = Pipe::to_child();
    if (call_back_) {
        environment.set(password_variable, method_.password);
        pid_ = start_launcher(method_.launcher, command, environment, {*input.theirs, STDERR_FILENO, STDERR_FILENO});
        return;
    }
    Pipe output = Pipe::from_child();
    pid_ = start_launcher(method_.launcher, command, environment, {*input.theirs, *output.theirs, STDERR_FILENO});
    await_greeting(std::move(output.ours), std::move(input.ours));
}

void RemoteHost::send(const LinkFrame& frame) {
    if (stage_ == Stage::linked) link_->send(frame);
    if (stage_ == Stage::starting) unsent_.push_back(frame);
}

void RemoteHost::give_up_starting() {
    if (stage_ == Stage::starting) hang_up(0);
}

/// hang_up() cannot destroy these, whose handlers call it.
void RemoteHost::advance() {
    if (stage_ != Stage::closing) return;
    link_.reset();
    dial_.reset();
    call_back_.reset();
}

void RemoteHost::await_greeting(Descriptor input, Descriptor output) {
    if (stage_ != Stage::starting) return;
    to_agent_ = std::move(output);
    from_agent_.emplace(loop_, std::move(input), EPOLLIN, [this](std::uint32_t /*events*/) {
        read_greeting();
        return true;
    });
}

void RemoteHost::read_greeting() {
    if (!from_agent_) return;
    if (!read_some(**from_agent_, before_greeting_)) {
        from_agent_.reset();  // A launcher's status will say more.
        if (dial_) give_up(text("lost the agent on {}: the connection closed", name_));
        return;
    }
    for (std::size_t end = 0; (end = before_greeting_.find('\n')) != std::string::npos;) {
        const std::string line = before_greeting_.substr(0, end + 1);
        before_greeting_.erase(0, end + 1);
        if (line.ends_with(greeting())) {
            stage_ = Stage::linked;
            deadline_.cancel();
            Descriptor input = from_agent_->release();
            from_agent_.reset();
            link_.emplace(
                loop_, std::move(input), std::move(to_agent_), link_timeout_,
                [this](Event event) { take_event(std::move(event)); },
                [this](const std::string& why) { give_up(text("lost the agent on {}: {}", name_, why)); });
            for (LinkFrame& frame : std::exchange(unsent_, {})) link_->send(std::move(frame));
            link_->receive(before_greeting_);
            return;
        }
        if (line.find(greeting_start) != std::string::npos) return give_up(explain_wrong_greeting(name_, line));
        listener_(Remark{text("{} says: {}", name_, trimmed(line))});
    }
}

void RemoteHost::take_event(Event event) {
    if (std::holds_alternative<Done>(event)) {
        hang_up(time_for_launcher_to_exit);
    } else {
        listener_(std::move(event));
    }
}

void RemoteHost::child_ended(const Ending& child) {
    if (child.pid != pid_) return;
    pid_ = 0;
    if (stage_ == Stage::closing && deadline_.is_set()) hang_up(0);
    if (stage_ == Stage::starting) read_greeting();
    if (stage_ != Stage::starting) return;
    give_up(text("cannot start the agent on {}: {} ended with status {}{}", name_, program_, child.status,
                 child.status == status_not_found ? text("; is {} there too?", own_executable()) : ""));
}

/// The host is done when its launcher has exited, or after `patience`.
void RemoteHost::hang_up(Nanoseconds patience) {
    stage_ = Stage::closing;
    loop_.set(deadline_, now() + (pid_ == 0 ? 0 : patience), [this] { listener_(Done{}); });
    to_agent_ = {};
    from_agent_.reset();
    unsent_.clear();
}

void RemoteHost::give_up(const std::string& why) {
    if (stage_ == Stage::closing) return;
    listener_(Failure{1, why, stage_ == Stage::linked ? hosts_ : std::vector<int>()});
    hang_up(0);
}

}  // namespace chorus::launcher
