#include "launcher/tree/logins.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "launcher/common/words.hpp"
#include "os/system.hpp"

namespace chorus::launcher {
namespace {

/// A batch system's commands are often not in a job's PATH.
std::string installed_or_in_path(const std::string& folder, const char* name) {
    const std::string file = text("{}/{}", folder, name);
    return !folder.empty() && access(file.c_str(), X_OK) == 0 ? file : name;
}

Words remote_shell(const std::string& launcher) {
    if (launcher == "lsf") return {installed_or_in_path(std::string(value_of_variable("LSF_BINDIR")), "blaunch")};
    if (launcher != "sge") return split_words(launcher);
    const std::string folder = text("{}/bin/{}", value_of_variable("SGE_ROOT"), value_of_variable("ARC"));
    return {installed_or_in_path(folder, "qrsh"), "-inherit"};
}

bool describes_host(std::string_view assignment) {
    constexpr std::string_view prefixes[] = {"PBS_",
                                             "LSB_",
                                             "LSF_",
                                             "LS_",
                                             "SGE_",
                                             "FLUX_URI=",
                                             "TMPDIR=",
                                             "TMP=",
                                             "CUDA_VISIBLE_DEVICES=",
                                             "ROCR_VISIBLE_DEVICES="};
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return assignment.starts_with(prefix); });
}

}  // namespace

bool is_batch_system(std::string_view launcher) {
    return launcher == "slurm" || launcher == "lsf" || launcher == "sge" || agent_calls_back(launcher);
}

// A task of PBS reads /dev/null. `flux exec` takes output for text, and buffers it.
bool agent_calls_back(std::string_view launcher) { return launcher == "pbs" || launcher == "flux"; }

Words agent_command(const std::string& launcher, const Destination& host, const std::string& endpoint) {
    const std::string self = own_executable();
    const std::string place = std::to_string(host.place);
    if (launcher == "fork") return {self, agent_flag};
    if (launcher == "pbs") return {"pbsdsh", "-n", place, "--", self, agent_flag, call_word, endpoint};
    if (launcher == "flux")
        return {"flux", "exec", "--noinput", "--rank=" + place, self, agent_flag, call_word, endpoint};
    Words command = remote_shell(launcher);
    command.push_back(host.name);
    command.push_back(text("exec {} {}", quoted_for_shell(self), agent_flag));
    return command;
}

pid_t start_launcher(const std::string& launcher, const Words& command, const Environment& environment,
                     std::array<int, 3> streams) {
    const auto in_child = [&] {
        for (const int signal : shielded_signals) static_cast<void>(std::signal(signal, SIG_IGN));
        // These take signals even when they are ignored. ssh has to stay with the terminal, to ask for passwords.
        if (is_batch_system(launcher)) setpgid(0, 0);
    };
    return start_child({command.front(), command, environment, streams, in_child, true});
}

Words variables_for_logins() {
    Environment environment;
    for (const char* prefix :
         {"HOSTNAME=", "HOST=", "DISPLAY=", "SSH_", "XDG_RUNTIME_DIR=", "XDG_SESSION_", "KRB5CCNAME="}) {
        environment.remove_all(prefix);
    }
    return environment.assignments();
}

void adopt_variables(const std::string& launcher, const Words& assignments) {
    Environment environment;
    environment.remove_all(password_variable);
    if (launcher == "slurm") environment.remove_all("SLURM_GPUS_PER_SOCKET");  // It was only for the agents' step.
    for (const std::string& assignment : assignments) {
        const bool has_own = environment.get(assignment.substr(0, assignment.find('='))).has_value();
        if (!has_own || !is_batch_system(launcher) || !describes_host(assignment)) environment.set(assignment);
    }
    environment.install();
}

}  // namespace chorus::launcher
