// `chorus tune`: runs a measuring job for each rank count, and writes the rules file.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>

#include "cli/results.hpp"
#include "os/descriptor.hpp"
#include "os/system.hpp"
#include "process/log.hpp"

namespace chorus::cli {
namespace {

namespace fs = std::filesystem;

/// Redrawn in place on a terminal; elsewhere, a line at each tenth.
class ProgressBar : Pinned {
public:
    explicit ProgressBar(std::size_t total) : total_(total) {}
    ~ProgressBar() { draw(""); }

    void advance(const Race& race) {
        constexpr std::size_t width = 30;
        const std::size_t filled = ++done_ * width / total_;
        if (!terminal_ && done_ * 10 / total_ == (done_ - 1) * 10 / total_) return;
        draw(text("[{:<{}}] {:3}%  {} ranks, {}{}", std::string(filled, '#'), width, done_ * 100 / total_, race.ranks,
                  race.operation->name, terminal_ ? "" : "\n"));
    }

    void draw(std::string_view line) const {
        write_all(STDERR_FILENO, text("{}{}", terminal_ ? "\r\033[K" : "", line));
    }

private:
    const bool terminal_ = isatty(STDERR_FILENO) != 0;
    const std::size_t total_;
    std::size_t done_ = 0;
};

/// Runs `command`, handing over each line of its output. True if it succeeded. It ends if this process does.
bool run_command(const std::vector<std::string>& command, const std::function<void(std::string_view)>& on_line) {
    const std::vector<char*> argv = pointers_to(command);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) fail_system("make a pipe");
    const pid_t child = fork();
    if (child < 0) fail_system("start mpiexec");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(ends[1], STDOUT_FILENO);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        execv(argv[0], argv.data());
        print_line(text("cannot run {}: {}", command[0], std::strerror(errno)));
        _exit(127);
    }
    close(ends[1]);
    const std::unique_ptr<FILE, int (*)(FILE*)> output(fdopen(ends[0], "r"), fclose);
    if (!output) fail_system("read from mpiexec");
    for (char line[4096]; fgets(line, sizeof line, output.get()) != nullptr;) on_line(line);
    int status = 0;
    return waitpid(child, &status, 0) == child && status == 0;
}

void measure_on(int ranks, const TuneOptions& options, ProgressBar& bar, std::vector<Result>& results) {
    std::vector<std::string> command{fs::path(own_executable()).replace_filename("mpiexec"), "-n",
                                     std::to_string(ranks)};
    command.insert(command.end(), options.launcher_options.begin(), options.launcher_options.end());
    command.insert(command.end(), {own_executable(), "measure"});
    command.insert(command.end(), options.own_options.begin(), options.own_options.end());

    const std::vector<Race> races = options.races(ranks);
    auto race = races.begin();
    const bool succeeded = run_command(command, [&](std::string_view line) {
        if (!holds_result(line) || race == races.end()) return bar.draw(line);
        results.push_back(read_result(line, *race));
        bar.advance(*race++);
    });
    if (!succeeded || race != races.end())
        fail(Err::other, "the job of {} ranks did not finish, so {} was not written", ranks, options.output);
}

/// Where the rules go: through any link, and checked before the time is spent.
fs::path destination_of(const std::string& output) {
    fs::path path = fs::weakly_canonical(fs::absolute(output));
    if (!path.has_filename() || (fs::exists(path) && !fs::is_regular_file(path)))
        fail(Err::arg, "--output is {}, which is not a plain file", output);
    if (access(path.parent_path().c_str(), W_OK) != 0 || (fs::exists(path) && access(path.c_str(), W_OK) != 0))
        fail_system(text("write {}", output));
    return path;
}

/// The old file stays whole until the new one is, and then stays beside it.
void replace_file(const fs::path& path, std::string_view content) {
    const std::string draft = text("{}.{}.new", path.string(), getpid());
    try {
        const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
        if (!file || !write_all(*file, content) || fsync(*file) != 0) fail_system(text("write {}", path.string()));
        if (fs::exists(path)) {
            fs::permissions(draft, fs::status(path).permissions());
            fs::copy_file(path, path.string() + ".bak", fs::copy_options::overwrite_existing);
        }
        fs::rename(draft, path);
    } catch (const std::exception& problem) {
        unlink(draft.c_str());
        print(content);
        fail(Err::other, "{}; the rules went to standard output instead", problem.what());
    }
}

std::vector<Result> measure_all(const TuneOptions& options) {
    std::size_t total = 0;
    for (const int ranks : options.rank_counts) total += options.races(ranks).size();
    ProgressBar bar(total);
    std::vector<Result> results;
    for (const int ranks : options.rank_counts) measure_on(ranks, options, bar, results);
    return results;
}

}  // namespace

void tune(Words words) {
    const TuneOptions options(words);
    const fs::path destination = destination_of(options.output);
    const std::vector<Result> results = measure_all(options);
    replace_file(destination, rules_file(results));
    if (options.table) print(table(results));
    print_line(text("wrote the rules; to use them, set CHORUS_COLL_RULES={}", destination.string()));
}

}  // namespace chorus::cli
