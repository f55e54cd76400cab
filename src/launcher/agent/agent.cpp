#include "launcher/agent/agent.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"
#include "launcher/processes/keeper.hpp"
#include "launcher/tree/host_tree.hpp"
#include "launcher/tree/logins.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"

namespace chorus::launcher {
namespace {

class Agent : Pinned {
public:
    Agent(int input, int output)
        : link_(
              loop_, Descriptor(fcntl(input, F_DUPFD_CLOEXEC, 0)), Descriptor(fcntl(output, F_DUPFD_CLOEXEC, 0)),
              parameter("launch_timeout").number, [this](Order order) { take_order(std::move(order)); },
              [this](const std::string&) { lose_parent(); }) {}

    Outcome run() {
        while (!finished()) {
            if (const bool hold = parent_holds_output_ || link_.outbox().full(); hold != holding_output_)
                hosts_.obey(HoldOutput{holding_output_ = hold});
            hosts_.advance();
            loop_.run_once(!finished());
        }
        return {done_ ? 0 : 1, released_};
    }

private:
    /// The parent closes the link once it has heard Done, so nothing in flight is lost with the connection.
    [[nodiscard]] bool finished() const { return lost_ && (!has_spec_ || done_); }

    void take_order(Order order) {
        if (const auto* hold = std::get_if<HoldOutput>(&order)) {
            parent_holds_output_ = hold->hold;
        } else if (auto* subtree = std::get_if<Subtree>(&order)) {
            hosts_here_ = subtree->host_numbers();
            below_ = std::move(*subtree);
            own_ = below_.hosts.at(0);
            below_.hosts.erase(below_.hosts.begin());
        } else if (auto* spec = std::get_if<JobSpec>(&order)) {
            adopt(*spec);
            hosts_.start(std::move(*spec), &own_, 0, below_);
        } else {
            released_ |= std::holds_alternative<Release>(order);
            if (const auto* step = std::get_if<CheckpointOrder>(&order)) link_.note(*step);
            // A rank that is dead already is the likelier cause.
            if (std::holds_alternative<End>(order)) signals_.reap();
            hosts_.obey(std::move(order));
        }
    }

    void adopt(const JobSpec& spec) {
        has_spec_ = true;
        checkpoint_signal_ = spec.checkpoint_signal;
        link_.set_timeout(spec.link_timeout);
        adopt_variables(below_.method.launcher, spec.environment);
        read_parameters_from_environment();
        if (chdir(spec.directory.c_str()) != 0) {
            link_.send(
                Remark{text("{} has no directory {}; using {}", own_.name, spec.directory, current_directory())});
            setenv("PWD", current_directory().c_str(), 1);
        }
    }

    void take_signal(Signal signal) {
        if (signal.number == checkpoint_signal_) return;  // A batch system sends it to mpiexec too.
        if (!ends_job(signal.number)) return hosts_.signal_own_ranks(signal);
        link_.send(Failure{status_for(signal.number),
                           text("the agent on {} got {}", own_.name, describe_signal(signal.number)), hosts_here_});
        hosts_.obey(End{signal});
        lost_ |= !has_spec_;
    }

    void pass_on(Event event) {
        done_ |= std::holds_alternative<Done>(event);
        link_.send(std::move(event));
    }

    void lose_parent() {
        lost_ = true;
        hosts_.obey(End{{SIGKILL}});
    }

    Destination own_{host_name()};
    Subtree below_;
    std::vector<int> hosts_here_;  ///< Its own, and those below.
    int checkpoint_signal_ = 0;
    bool has_spec_ = false;
    bool parent_holds_output_ = false;
    bool holding_output_ = false;
    bool released_ = false;
    bool done_ = false;
    bool lost_ = false;
    EventLoop loop_;
    SignalWatch signals_{loop_, [this](Signal signal) { take_signal(signal); },
                         [this](const Ending& child) { hosts_.child_ended(child); }};
    HostTree hosts_{loop_, [this](Event event) { pass_on(std::move(event)); }, LocalHost::InputFrom::orders};
    AgentLink<Event, Order> link_;
};

std::string given_password() {
    for (const char* variable : {password_variable, pbs_password_variable}) {
        if (const std::string_view password = value_of_variable(variable); !password.empty())
            return std::string(password);
    }
    fail(Err::other, "the agent on {} has not been given the job's secret", host_name());
}

/// Gives up when standard input ends, which is how mpiexec calls off a step.
Descriptor listen_for_parent() {
    EventLoop loop;
    Descriptor socket;
    const AgentListener listener(loop, given_password(), [&](Descriptor proven) { socket = std::move(proven); });
    bool wanted = write_all(STDOUT_FILENO,
                            text("{} {} {}", value_of_variable("SLURMD_NODENAME"), listener.endpoint(), greeting()));
    Watch input(loop, STDIN_FILENO, EPOLLIN, [&](std::uint32_t /*events*/) {
        std::string ignored;
        return wanted = read_some(STDIN_FILENO, ignored).has_value();
    });
    input.resume();
    while (wanted && !socket) loop.run_once(true);
    return socket;
}

Descriptor call_parent(const std::string& endpoint) {
    EventLoop loop;
    Descriptor socket;
    const auto give_up = [](const std::string& tried) {
        fail(Err::other, "the agent on {} cannot call back: tried {}", host_name(), tried);
    };
    const AgentDial dial(
        loop, endpoint, given_password(), [&](Descriptor proven) { socket = std::move(proven); }, give_up);
    Alarm deadline;
    loop.set(deadline, now() + parameter("connect_timeout").number, [&] { give_up(dial.tried()); });
    while (!socket) loop.run_once(true);
    return socket;
}

}  // namespace

void run_agent(std::span<const std::string> arguments) {
    // Under a launcher that stays on mpiexec's machine, its terminal and the signals that it ignores would be ours.
    setsid();
    for (const int signal : shielded_signals) static_cast<void>(std::signal(signal, SIG_DFL));
    run_kept([&] {
        read_parameters_from_environment();
        Descriptor socket;
        if (arguments.size() == 1 && arguments[0] == listen_word) {
            socket = listen_for_parent();
            if (!socket) return Outcome{0};
        } else if (arguments.size() == 2 && arguments[0] == call_word) {
            socket = call_parent(arguments[1]);
        } else if (!arguments.empty()) {
            fail(Err::arg, "{} is for mpiexec's own use", agent_flag);
        }
        const int output = socket ? *socket : STDOUT_FILENO;
        fcntl(output, F_SETFL, O_NONBLOCK);
        return write_all(output, greeting()) ? Agent(socket ? *socket : STDIN_FILENO, output).run() : Outcome{1};
    });
}

}  // namespace chorus::launcher
