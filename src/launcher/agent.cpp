#include "launcher/agent.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/parameters.hpp"
#include "base/system.hpp"
#include "launcher/keeper.hpp"
#include "launcher/link.hpp"
#include "launcher/local_host.hpp"

namespace chorus::launcher {
namespace {

class Agent : Pinned {
public:
    Outcome run() {
        // The front end closes the link once it has heard Done, so nothing in flight is lost with the connection.
        while (!lost_ || (planned_ && !done_)) {
            if (planned_) {
                host_.obey(HoldOutput{front_holds_output_ || link_.outbox().full()});
                host_.prepare(loop_);
            }
            link_.prepare(loop_);
            loop_.turn();
        }
        return {done_ ? 0 : 1, released_};
    }

private:
    void take_order(Order order) {
        if (const auto* hold = std::get_if<HoldOutput>(&order)) front_holds_output_ = hold->hold;
        if (const auto* plan = std::get_if<Plan>(&order)) adopt(*plan);
        released_ |= std::holds_alternative<Release>(order);
        if (std::holds_alternative<End>(order)) loop_.reap();  // A rank that is dead already is the likelier cause.
        host_.obey(std::move(order));
    }

    void adopt(const Plan& plan) {
        planned_ = true;
        name_ = plan.host_name;
        link_.set_timeout(plan.link_timeout);
        Environment environment;
        for (const std::string& assignment : plan.environment) environment.set(assignment);
        environment.install();
        if (chdir(plan.directory.c_str()) != 0) {
            link_.send(Remark{text("{} has no directory {}; using {}", name_, plan.directory, current_directory())});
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
        lost_ |= !planned_;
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
    bool planned_ = false;
    bool front_holds_output_ = false;
    bool released_ = false;
    bool done_ = false;
    bool lost_ = false;
    Loop loop_{[this](Signal signal) { take_signal(signal); },
               [this](const Ending& child) { host_.child_ended(child); }};
    LocalHost host_{[this](Event event) { pass_on(std::move(event)); }, LocalHost::InputFrom::orders};
    Link<Event, Order> link_{Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)),
                             Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)), parameter("launch_timeout").number,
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
