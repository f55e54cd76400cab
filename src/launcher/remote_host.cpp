#include "launcher/remote_host.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/parameters.hpp"
#include "base/system.hpp"
#include "launcher/agent.hpp"
#include "launcher/keeper.hpp"
#include "launcher/words.hpp"

namespace chorus::launcher {
namespace {

/// After its agent has finished. srun needs a moment to tell Slurm so.
constexpr Nanoseconds time_to_exit = second;

/// Nothing of the job is on this command line. It all goes over the link, where no shell reads it.
Words agent_command(const std::string& launcher, const std::string& host) {
    if (launcher == "fork") return {own_executable(), agent_flag};
    if (launcher == "slurm") {
        return {"srun",           "--nodes=1", "--ntasks=1",   "--ntasks-per-node=1", "--nodelist=" + host,
                "--overlap",      "--whole",   "--export=ALL", "--mpi=none",          "--quiet",
                own_executable(), agent_flag};
    }
    Words command = split_words(launcher);
    command.push_back(host);
    command.push_back(text("exec {} {}", quoted_for_shell(own_executable()), agent_flag));
    return command;
}

/// srun takes these for flags, which would confine the agent to one rank's share of the node, or divert its link.
Environment environment_for_launcher() {
    Environment environment;
    for (const char* prefix : {"SRUN_CPUS_PER_TASK=", "SLURM_CPUS_PER_TASK=", "SLURM_TRES_PER_TASK=",
                               "SLURM_GPUS_PER_TASK=", "SLURM_NTASKS_PER_", "SLURM_CPU_BIND",
                               "SLURM_EXACT=", "SLURM_LABELIO=", "SLURM_STD", "SLURM_UNBUFFEREDIO="}) {
        environment.remove_all(prefix);
    }
    return environment;
}

/// All of ours but what describes this host or login. srun exports what it is given, and knows better what to change.
Words environment_to_forward(const std::string& launcher) {
    if (launcher == "slurm") {
        Words withheld = Environment().assignments();
        const Environment given = environment_for_launcher();
        std::erase_if(withheld,
                      [&](const std::string& one) { return given.get(one.substr(0, one.find('='))).has_value(); });
        return withheld;
    }
    Environment environment;
    for (const char* prefix :
         {"HOSTNAME=", "HOST=", "DISPLAY=", "SSH_", "XDG_RUNTIME_DIR=", "XDG_SESSION_", "KRB5CCNAME="}) {
        environment.remove_all(prefix);
    }
    return environment.assignments();
}

}  // namespace

void RemoteHost::obey(Order order) {
    if (stage_ == Stage::linked) {
        link_->send(std::move(order));
    } else if (stage_ != Stage::starting) {
        return;
    } else if (auto* plan = std::get_if<Plan>(&order)) {
        start(std::move(*plan));
    } else if (std::holds_alternative<End>(order)) {
        hang_up();
        deadline_ = 0;
    } else {
        unsent_.push_back(std::move(order));
    }
}

void RemoteHost::start(Plan plan) {
    name_ = plan.host_name;
    link_timeout_ = plan.link_timeout;
    deadline_ = now() + parameter("launch_timeout").number;
    plan.directory = current_directory();
    plan.environment = environment_to_forward(launcher_);
    unsent_.emplace_back(std::move(plan));

    const Words command = agent_command(launcher_, name_);
    Pipe input = Pipe::to_child();
    Pipe output = Pipe::from_child();
    const auto in_child = [&] {
        for (const int signal : shielded_signals) static_cast<void>(std::signal(signal, SIG_IGN));
        // srun takes signals even when they are ignored. ssh has to stay with the terminal, to ask for passwords.
        if (launcher_ == "slurm") setpgid(0, 0);
    };
    pid_ = start_child({command.front(),
                        command,
                        environment_for_launcher(),
                        {*input.theirs, *output.theirs, STDERR_FILENO},
                        in_child});
    to_agent_ = std::move(input.ours);
    from_agent_ = std::move(output.ours);
}

void RemoteHost::prepare(Loop& loop) {
    if (stage_ == Stage::starting) {
        if (from_agent_) loop.when_readable(*from_agent_, [this] { read_greeting(); });
        loop.at(deadline_, [this] {
            if (stage_ != Stage::starting) return;
            give_up(text("cannot start the agent on {}: no answer through {} in {} (see CHORUS_LAUNCH_TIMEOUT)", name_,
                         launcher_, parameter("launch_timeout").value));
        });
    } else if (stage_ == Stage::linked) {
        link_->prepare(loop);
    } else if (stage_ == Stage::closing) {
        link_.reset();
        loop.at(pid_ == 0 ? 0 : deadline_, [this] {
            stage_ = Stage::done;
            listener_(Done{});
        });
    }
}

void RemoteHost::read_greeting() {
    if (!from_agent_) return;
    if (!read_some(*from_agent_, before_greeting_)) from_agent_ = {};  // The launcher's status will say more.
    for (std::size_t end = 0; (end = before_greeting_.find('\n')) != std::string::npos;) {
        const std::string line = before_greeting_.substr(0, end + 1);
        before_greeting_.erase(0, end + 1);
        if (line.ends_with(greeting())) {
            stage_ = Stage::linked;
            link_.emplace(
                std::move(from_agent_), std::move(to_agent_), link_timeout_,
                [this](Event event) { take_event(std::move(event)); },
                [this](const std::string& why) { give_up(text("lost the agent on {}: {}", name_, why)); });
            for (Order& order : std::exchange(unsent_, {})) link_->send(std::move(order));
            link_->receive(before_greeting_);
            return;
        }
        if (line.find(greeting_start) != std::string::npos) {
            give_up(text("{} answers '{}', not '{}': it has another release of Chorus, or the launcher uses a terminal",
                         name_, trimmed(line), trimmed(greeting())));
            return;
        }
        listener_(Remark{text("{} says: {}", name_, trimmed(line))});
    }
}

void RemoteHost::take_event(Event event) {
    if (std::holds_alternative<Done>(event)) {
        hang_up();
    } else {
        listener_(std::move(event));
    }
}

void RemoteHost::child_ended(const Ending& child) {
    if (child.pid != pid_) return;
    pid_ = 0;
    if (stage_ == Stage::starting) read_greeting();
    if (stage_ != Stage::starting) return;
    give_up(text("cannot start the agent on {}: {} ended with status {}{}", name_, launcher_, child.status,
                 child.status == status_not_found ? text("; is {} there too?", own_executable()) : ""));
}

void RemoteHost::hang_up() {
    stage_ = Stage::closing;
    deadline_ = now() + time_to_exit;
    to_agent_ = {};
    from_agent_ = {};
}

void RemoteHost::give_up(const std::string& why) {
    if (stage_ >= Stage::closing) return;
    listener_(Failure{1, why});
    hang_up();
    deadline_ = 0;
}

}  // namespace chorus::launcher
