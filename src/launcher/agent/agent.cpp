#include "launcher/agent/agent.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"
#include "launcher/agent/agent_link.hpp"
#include "launcher/host/local_host.hpp"
#include "launcher/processes/keeper.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"

namespace chorus::launcher {
namespace {

class Agent : Pinned {
public:
    Outcome run() {
        while (!finished()) {
            if (has_spec_) {
                host_.obey(HoldOutput{front_holds_output_ || link_.outbox().full()});
                host_.advance();
            }
            loop_.run_once(!finished());
        }
        return {done_ ? 0 : 1, released_};
    }

private:
    /// The front end closes the link once it has heard Done, so nothing in flight is lost with the connection.
    [[nodiscard]] bool finished() const { return lost_ && (!has_spec_ || done_); }

    void take_order(Order order) {
        if (const auto* hold = std::get_if<HoldOutput>(&order)) {
            front_holds_output_ = hold->hold;
            return;
        }
        if (const auto* spec = std::get_if<JobSpec>(&order)) adopt(*spec);
        released_ |= std::holds_alternative<Release>(order);
        if (std::holds_alternative<End>(order)) signals_.reap();  // A rank that is dead already is the likelier cause.
        host_.obey(std::move(order));
    }

    void adopt(const JobSpec& spec) {
        has_spec_ = true;
        name_ = spec.host_name;
        link_.set_timeout(spec.link_timeout);
        Environment environment;
        for (const std::string& assignment : spec.environment) environment.set(assignment);
        environment.install();
        if (chdir(spec.directory.c_str()) != 0) {
            link_.send(Remark{text("{} has no directory {}; using {}", name_, spec.directory, current_directory())});
            setenv("PWD", current_directory().c_str(), 1);
        }
    }

    void take_signal(Signal signal) {
        if (!ends_job(signal.number)) {
            host_.obey(signal);
            return;
        }
        link_.send(
            Failure{status_for(signal.number), text("the agent on {} got {}", name_, describe_signal(signal.number))});
        host_.obey(End{signal});
        lost_ |= !has_spec_;
    }

    void pass_on(Event event) {
        done_ |= std::holds_alternative<Done>(event);
        link_.send(std::move(event));
    }

    void lose_front() {
        lost_ = true;
        host_.obey(End{{SIGKILL}});
    }

    std::string name_ = host_name();
    bool has_spec_ = false;
    bool front_holds_output_ = false;
    bool released_ = false;
    bool done_ = false;
    bool lost_ = false;
    EventLoop loop_;
    SignalWatch signals_{loop_, [this](Signal signal) { take_signal(signal); },
                         [this](const Ending& child) { host_.child_ended(child); }};
    LocalHost host_{loop_, [this](Event event) { pass_on(std::move(event)); }, LocalHost::InputFrom::orders};
    AgentLink<Event, Order> link_{loop_,
                                  Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)),
                                  Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)),
                                  parameter("launch_timeout").number,
                                  [this](Order order) { take_order(std::move(order)); },
                                  [this](const std::string&) { lose_front(); }};
};

}  // namespace

void run_agent() {
    // Under a launcher that stays on mpiexec's machine, its terminal and the signals that it ignores would be ours.
    setsid();
    for (const int signal : shielded_signals) static_cast<void>(std::signal(signal, SIG_DFL));
    run_kept([] {
        fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK);
        return write_all(STDOUT_FILENO, greeting()) ? Agent().run() : Outcome{1};
    });
}

}  // namespace chorus::launcher
