#include "launcher/checkpoint/criu.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "launcher/common/signals.hpp"
#include "launcher/processes/child.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"

namespace chorus::launcher {
namespace {

bool is_privileged() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> held{};
    constexpr unsigned needed = CAP_TO_MASK(CAP_SYS_ADMIN) | CAP_TO_MASK(CAP_SYS_PTRACE);
    return syscall(SYS_capget, &header, held.data()) == 0 && (held[0].effective & needed) == needed;
}

std::string find_criu() {
    const std::string& name = parameter("criu").value;
    Environment environment;
    environment.set("PATH", text("{}:/usr/local/sbin:/usr/sbin:/sbin", environment.get("PATH").value_or("/usr/bin")));
    const std::optional<std::string> file = find_program({{name}}, environment);
    // A file of that name in the job's folder is not what is meant.
    if (!file || (file->starts_with("./") && name.find('/') == std::string::npos))
        fail(Err::other, "CRIU is not installed: there is no program '{}' (see CHORUS_CRIU)", name);
    return absolute(*file);
}

}  // namespace

Criu::Criu() : program_(find_criu()), log_(memfd_create("chorus-criu", MFD_CLOEXEC)) {
    if (!log_) fail_system("make a log for CRIU");
    if (!is_privileged())
        fail(Err::other,
             "CRIU needs root's privileges (CAP_SYS_ADMIN and CAP_SYS_PTRACE), which mpiexec does not have");
}

bool Criu::run(const char* action, const std::string& images, const Words& options,
               const std::vector<int>& inherited) const {
    // A restarted job belongs in the session and the control group of whatever has restarted it.
    Words command{program_,       action, "--no-default-config",    "--shell-job", "--file-locks",
                  "--images-dir", images, "--manage-cgroups=ignore"};
    command.insert(command.end(), options.begin(), options.end());
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(*log_, stream);
        for (const int descriptor : inherited) fcntl(descriptor, F_SETFD, 0);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, nullptr);
        umask(S_IRWXG | S_IRWXO);
        execv(program_.c_str(), pointers_to(command).data());
        complain(text("cannot run {}: {}", program_, std::strerror(errno)));
        _exit(status_not_executable);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        complain(text("cannot start it: {}", std::strerror(errno)));
        return false;
    }
    if (WIFSIGNALED(status)) complain(text("it was killed by {}", describe_signal(WTERMSIG(status))));
    return status == 0;
}

void Criu::complain(std::string_view why) const { write_all(*log_, text("Error: {}\n", why)); }

std::string Criu::complaint() const {
    // Its first errors are about features that it has tried, and does not need.
    constexpr std::size_t most_lines = 4;
    const std::string log = read_file(text("/proc/self/fd/{}", *log_)).value_or("");
    std::vector<std::string_view> errors = split(log, '\n');
    std::erase_if(errors, [](std::string_view line) { return line.find("Error") == std::string_view::npos; });
    std::string words = errors.empty() ? "CRIU has failed" : "CRIU has failed:";
    for (const std::string_view line : std::span(errors).last(std::min(errors.size(), most_lines)))
        words += "\n  " + printable(line.substr(line.find("Error")));
    return words;
}

}  // namespace chorus::launcher
