// The commands that start an agent on one other host, and the variables that go with it.
#pragma once

#include <csignal>

#include "launcher/processes/child.hpp"

namespace chorus::launcher {

/// `mpiexec --agent` takes its orders from standard input. With one of these after it, from a socket.
inline constexpr const char* agent_flag = "--agent";
inline constexpr const char* listen_word = "listen";  ///< It prints its endpoint, and waits for its parent's call.
inline constexpr const char* call_word = "call";      ///< It calls the endpoint that follows.

/// These hold the password for such a socket. PBS passes nothing on to a task but its arguments, which all users can
/// see; but it gives every task of a job the cookie by which it recognises them itself.
inline constexpr const char* password_variable = "CHORUS_JOB_PASSWORD";
inline constexpr const char* pbs_password_variable = "PBS_JOBCOOKIE";

/// The command that starts an agent ignores these, so that the link outlasts a signal to mpiexec's process group.
inline constexpr int shielded_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP};

bool is_batch_system(std::string_view launcher);

/// Whether the launcher's standard input and output cannot carry a link, so that its agent has to call.
bool agent_calls_back(std::string_view launcher);

/// Nothing of the job is on this command line. `endpoint` is for an agent that calls back.
Words agent_command(const std::string& launcher, const Destination& host, const std::string& endpoint);

/// Runs such a command, or srun, shielded from the signals that are meant for the job.
pid_t start_launcher(const std::string& launcher, const Words& command, const Environment& environment,
                     std::array<int, 3> streams);

/// All of ours but those that describe this host or login.
Words variables_for_logins();

/// In an agent: takes on mpiexec's variables, but keeps what a batch system has said about this host.
void adopt_variables(const std::string& launcher, const Words& assignments);

}  // namespace chorus::launcher
