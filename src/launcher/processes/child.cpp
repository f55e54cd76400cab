#include "launcher/processes/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "launcher/processes/keeper.hpp"
#include "os/system.hpp"

namespace chorus::launcher {
namespace {

Pipe make_pipe(int our_end) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_system("make a pipe (mpiexec needs two descriptors a rank)");
    fcntl(ends[our_end], F_SETFL, O_NONBLOCK);
    return {Descriptor(ends[our_end]), Descriptor(ends[1 - our_end])};
}

std::string within(std::string_view folder, std::string_view path) {
    return path.starts_with('/') || folder.empty() ? std::string(path) : text("{}/{}", folder, path);
}

}  // namespace

Pipe Pipe::to_child() { return make_pipe(1); }
Pipe Pipe::from_child() { return make_pipe(0); }

std::optional<Count> read_some(int descriptor, std::string& to) {
    std::array<char, 64 * KiB> block;
    const ssize_t size = read(descriptor, block.data(), block.size());
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
    if (size <= 0) return std::nullopt;
    to.append(block.data(), size);
    return size;
}

pid_t start_child(const Launch& launch) {
    const std::vector<char*> arguments = pointers_to(launch.command);
    const Words assignments = launch.environment.assignments();
    const std::vector<char*> variables = pointers_to(assignments);
    const pid_t parent = launch.as_sibling ? getppid() : getpid();
    const pid_t child = launch.as_sibling ? fork_sibling() : fork();
    if (child < 0) fail_system("start a process (see `ulimit -u`)");
    if (child > 0) return child;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    for (int stream = 0; stream < std::ssize(launch.streams); ++stream) dup2(launch.streams[stream], stream);
    launch.prepare();
    restore_inheritance();
    execvpe(launch.file.c_str(), arguments.data(), variables.data());
    const int reason = errno;
    write_all(STDERR_FILENO, text("mpiexec: cannot run {}: {}\n", launch.file, std::strerror(reason)));
    _exit(reason == ENOENT ? status_not_found : status_not_executable);
}

std::optional<std::string> excess_in(const Words& command, const Environment& environment) {
    const Count longest = 32 * sysconf(_SC_PAGESIZE);  // See execve(2).
    const Count most = sysconf(_SC_ARG_MAX);
    Count total = 0;
    for (const Words& words : {command, environment.assignments()}) {
        for (const std::string& word : words) {
            if (std::ssize(word) >= longest)
                return text("'{:.40}...' is longer than the kernel's limit of {} KiB", word, longest / KiB);
            total += std::ssize(word) + 1 + Count{sizeof(char*)};
        }
    }
    if (total <= most) return std::nullopt;
    return text("its arguments and variables take {} KiB, and the limit is {} KiB (see `ulimit -s`)", total / KiB,
                most / KiB);
}

std::optional<std::string> find_program(const Program& program, const Environment& environment) {
    const std::string& name = program.command.front();
    std::vector<std::string_view> folders;
    if (name.find('/') == std::string::npos) {
        folders = split(program.search_path, ':');
        for (const auto folder : split(environment.get("PATH").value_or("/bin:/usr/bin"), ':'))
            folders.push_back(folder);
    }
    // Both Open MPI and Hydra run `mpiexec a.out` without "./".
    if (!program.directory.empty()) folders.emplace_back(program.directory);
    folders.emplace_back(".");

    std::optional<std::string> not_executable;
    for (const std::string_view folder : folders) {
        std::string file = within(folder.empty() ? "." : folder, name);
        if (!program.directory.empty()) file = within(current_directory(), file);
        if (struct stat found{}; stat(file.c_str(), &found) != 0 || S_ISDIR(found.st_mode)) continue;
        if (access(file.c_str(), X_OK) == 0) return file.starts_with("././") ? file.substr(2) : file;
        if (!not_executable) not_executable = file;
    }
    return not_executable;
}

}  // namespace chorus::launcher
