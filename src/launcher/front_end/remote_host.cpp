#include "launcher/front_end/remote_host.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "launcher/agent/agent.hpp"
#include "launcher/common/words.hpp"
#include "launcher/processes/keeper.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"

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
    } else if (auto* spec = std::get_if<JobSpec>(&order)) {
        start(std::move(*spec));
    } else if (std::holds_alternative<End>(order)) {
        hang_up(0);
    } else {
        unsent_.push_back(std::move(order));
    }
}

void RemoteHost::start(JobSpec spec) {
    name_ = spec.host_name;
    link_timeout_ = spec.link_timeout;
    loop_.set(deadline_, now() + parameter("launch_timeout").number, [this] {
        give_up(text("cannot start the agent on {}: no answer through {} in {} (see CHORUS_LAUNCH_TIMEOUT)", name_,
                     launcher_, parameter("launch_timeout").value));
    });
    spec.directory = current_directory();
    spec.environment = environment_to_forward(launcher_);
    unsent_.emplace_back(std::move(spec));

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
    from_agent_.emplace(loop_, std::move(output.ours), EPOLLIN, [this](std::uint32_t /*events*/) {
        read_greeting();
        return true;
    });
}

/// hang_up() cannot destroy the link, whose handlers call it.
void RemoteHost::advance() {
    if (stage_ == Stage::closing) link_.reset();
}

void RemoteHost::read_greeting() {
    if (!from_agent_) return;
    if (!read_some(**from_agent_, before_greeting_)) from_agent_.reset();  // The launcher's status will say more.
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
        hang_up(time_to_exit);
    } else {
        listener_(std::move(event));
    }
}

void RemoteHost::child_ended(const Ending& child) {
    if (child.pid != pid_) return;
    pid_ = 0;
    if (stage_ == Stage::closing) hang_up(0);
    if (stage_ == Stage::starting) read_greeting();
    if (stage_ != Stage::starting) return;
    give_up(text("cannot start the agent on {}: {} ended with status {}{}", name_, launcher_, child.status,
                 child.status == status_not_found ? text("; is {} there too?", own_executable()) : ""));
}

/// The host is done when its launcher has exited, or after `patience`.
void RemoteHost::hang_up(Nanoseconds patience) {
    stage_ = Stage::closing;
    loop_.set(deadline_, now() + (pid_ == 0 ? 0 : patience), [this] {
        stage_ = Stage::done;
        listener_(Done{});
    });
    to_agent_ = {};
    from_agent_.reset();
}

void RemoteHost::give_up(const std::string& why) {
    if (stage_ >= Stage::closing) return;
    listener_(Failure{1, why});
    hang_up(0);
}

}  // namespace chorus::launcher
