// The two steps in which a host runs CRIU. Both block.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "launcher/checkpoint/folder.hpp"
#include "launcher/checkpoint/host_checkpoint.hpp"
#include "launcher/processes/keeper.hpp"

namespace chorus::launcher {
namespace {

/// Of a file that has been deleted while the job has it open. CRIU's own limit is 1 MiB.
constexpr const char* largest_deleted_file = "--ghost-limit=2047M";

/// CRIU gives a terminal's settings back to what takes its place, so that has to be one too.
Pipe terminal_to_child() {
    Pipe terminal{Descriptor(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC))};
    if (terminal.ours && unlockpt(*terminal.ours) == 0)
        terminal.theirs = Descriptor(open(ptsname(*terminal.ours), O_RDWR | O_NOCTTY | O_CLOEXEC));
    if (!terminal.theirs) fail_system("make a terminal for the job's input");
    return terminal;
}

/// Ctrl-C or a batch system may have sent one to a stopped process. Its image would get it at every restart.
void refuse_pending_end() {
    for (const ProcessStatus& process : own_descendants()) {
        const auto mask = [&](const char* name) {
            return std::strtoull(field_of_process(process.pid, "status", name).c_str(), nullptr, 16);
        };
        const unsigned long long due = mask("ShdPnd") & ~mask("SigBlk");
        for (int signal = 1; signal < SIGRTMIN; ++signal) {
            if (ends_job(signal) && (due >> (signal - 1) & 1) != 0)
                fail(Err::other, "process {} has got {} meanwhile", process.pid, describe_signal(signal));
        }
    }
}

Descriptor file_of_process(pid_t pid, int number) {
    Descriptor file(open(path_of_descriptor(pid, number).c_str(), O_RDWR | O_CLOEXEC));
    if (!file) fail_system("reach the memory of the restored ranks");
    return file;
}

}  // namespace

void HostCheckpoint::save() {
    const Criu criu;
    const std::string folder = image_folder();
    if (access(order_.folder.c_str(), F_OK) != 0)
        fail_system(text("reach {}, which all hosts must share", order_.folder));
    make_private_folder(folder);

    Pipe pipe = Pipe::to_child();
    Manifest manifest{.root = starter_.pid_here(starter_.page().launcher), .ranks = ranks_.launched()};
    manifest.root_files =
        namespace_ ? shepherd_files_ : ShepherdFiles{*pipe.ours, starter_.memory_file(), starter_.directory().file()};
    manifest.root_pipe = name_of_descriptor(manifest.root, manifest.root_files.pipe);
    for (const int output : ranks_.flush()) manifest.outputs.push_back(name_of_descriptor(getpid(), output));
    const std::vector<Rank>& ranks = starter_.ranks();
    if (const auto reader = std::ranges::find(ranks, starter_.spec().input_rank); reader != ranks.end())
        manifest.input = name_of_input(manifest.ranks[reader - ranks.begin()]);
    add_to_manifest(manifest, manifest.root);
    manifest.written.clear();  // Those are mpiexec's own.
    for (const ProcessStatus& process : descendants_of(std::array{manifest.root}))
        add_to_manifest(manifest, process.pid);
    if (namespace_) {
        manifest.root = namespace_->inner(manifest.root);
        for (std::vector<pid_t>* pids : {&manifest.ranks, &manifest.threads}) {
            for (pid_t& pid : *pids) pid = namespace_->inner(pid);
        }
    }
    write_manifest(folder, manifest);

    Words options{text("--tree={}", manifest.root), "--leave-running", largest_deleted_file};
    if (manifest.input.starts_with("tty")) options.push_back("--external=" + manifest.input);
    if (manifest.input.starts_with("socket:"))
        options.push_back("--external=unix" + manifest.input.substr(manifest.input.find('[')));
    const auto dump = [&] {
        if (!namespace_ || namespace_->enter()) return criu.run("dump", folder, options);
        criu.complain(text("cannot enter the job's namespace: {}", std::strerror(errno)));
        return false;
    };
    if (!save_from_outside(starter_.page(), std::move(pipe), namespace_ ? nullptr : &manifest.root_files, dump))
        fail(Err::other, "{}", criu.complaint());
    refuse_pending_end();
    check_ranks();  // CRIU saves a rank that has just died without complaint.
    sync_folder(folder);
}

void HostCheckpoint::restore() {
    const Criu criu;
    const std::string folder = image_folder();
    const Manifest manifest = read_manifest(folder);

    Words options{"--restore-detached"};
    std::vector<int> inherited;
    const auto pass = [&](const Descriptor& descriptor, std::string_view name) {
        if (!descriptor) return;
        inherited.push_back(*descriptor);
        options.push_back(text("--inherit-fd=fd[{}]:{}", *descriptor, name));
    };
    Pipe shepherd = Pipe::from_child();
    pass(shepherd.theirs, manifest.root_pipe);
    std::vector<Pipe> outputs;
    for (const std::string& name : manifest.outputs)
        pass(outputs.emplace_back(name.empty() ? Pipe{} : Pipe::from_child()).theirs, name);
    Pipe input = manifest.input.empty()              ? Pipe{}
                 : manifest.input.starts_with("tty") ? terminal_to_child()
                                                     : Pipe::to_child();
    pass(input.theirs, manifest.input);
    std::vector<Descriptor> copies;
    for (std::size_t i = 0; i < manifest.kept.size(); ++i)
        pass(copies.emplace_back(copy_if_changed(folder, manifest, i)), manifest.kept[i].substr(1));

    for (std::string& remark : cut_.emplace(folder).cut_back(manifest.written)) listener_(Remark{std::move(remark)});
    frozen_ = true;
    namespace_.emplace(criu, manifest.threads, [&] { return criu.run("restore", folder, options, inherited); });

    const pid_t root = namespace_->outer(manifest.root);
    shepherd_files_ = manifest.root_files;
    starter_.adopt(file_of_process(root, shepherd_files_.memory), file_of_process(root, shepherd_files_.directory),
                   [this](pid_t inner) { return namespace_->outer(inner); });
    starter_.page().image_stage = ImageStage::restored;
    std::vector<pid_t> pids;
    for (const pid_t inner : manifest.ranks) {
        const int local_rank = static_cast<int>(pids.size());
        starter_.bind(local_rank, pids.emplace_back(namespace_->outer(inner)));
    }
    ranks_.adopt(pids, std::move(outputs), std::move(input.ours));
    shepherd_.emplace(loop_, std::move(shepherd.ours), EPOLLIN,
                      [this](std::uint32_t /*events*/) { return hear_shepherd(); });
}

bool HostCheckpoint::hear_shepherd() {
    const bool open = read_endings(**shepherd_, [this](Ending ending) {
        ending.pid = namespace_->outer(ending.pid);
        if (ending.pid != 0 || ending.spawned_job) ranks_.child_ended(ending);
    });
    if (open) return true;
    shepherd_.reset();
    // Ranks die with their parent.
    for (const pid_t pid : ranks_.launched()) {
        if (pid != 0) ranks_.child_ended({pid, status_for(SIGKILL), SIGKILL});
    }
    return true;
}

}  // namespace chorus::launcher
