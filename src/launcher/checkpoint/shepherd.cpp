#include "launcher/checkpoint/shepherd.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "launcher/processes/keeper.hpp"

namespace chorus::launcher {
namespace {

constexpr int milliseconds_between_looks = 5;

[[noreturn]] void be_shepherd(int pipe) {
    sigset_t wanted;
    sigemptyset(&wanted);
    for (const int signal : {SIGCHLD, news_signal}) sigaddset(&wanted, signal);
    const auto tell = [pipe](const Ending& ending) {
        if (!write_ending(pipe, ending)) _exit(0);
    };
    while (reap_children(tell)) {
        if (sigwaitinfo(&wanted, nullptr) == news_signal) tell({});
    }
    _exit(0);
}

/// Returns the stage that has followed `being_saved`, or still that one if `pipe` has lost its reader.
ImageStage await_images(const JobPage& page, int pipe) {
    for (pollfd reader{pipe, 0, 0}; page.image_stage == ImageStage::being_saved;) {
        if (poll(&reader, 1, milliseconds_between_looks) > 0) break;
    }
    return page.image_stage;
}

/// This process's descriptors, of which a sibling has copies.
class LentDescriptors {
public:
    LentDescriptors(pid_t sibling, std::vector<int> kept) : sibling_(sibling), kept_(std::move(kept)) {
        for (const OpenFile& file : open_files_of(getpid())) {
            const int flags = fcntl(file.number, F_GETFD);
            if (flags >= 0 && std::ranges::count(kept_, file.number) == 0) lent_.emplace_back(file.number, flags);
            highest_ = std::max(highest_, file.number);
        }
        if (!copy_from(open_sibling(), lent_.front().first))
            fail_system("share descriptors between processes, for which Linux 5.6 is needed");
    }

    void close() const { close_descriptors_but(kept_); }

    void take_back() const {
        const Descriptor sibling = open_sibling();
        for (const auto& [number, flags] : lent_) {
            Descriptor copy = copy_from(sibling, number);
            if (!copy) {  // The sibling has been killed, as when mpiexec is. There is nothing left to say that with.
                signal_descendants(SIGKILL);
                _exit(1);
            }
            if (*copy == number) copy.release();
            if (copy) dup2(*copy, number);
            fcntl(number, F_SETFD, flags);
        }
    }

private:
    [[nodiscard]] Descriptor open_sibling() const {
        const Descriptor low(static_cast<int>(syscall(SYS_pidfd_open, sibling_, 0)));
        return Descriptor(fcntl(*low, F_DUPFD_CLOEXEC, highest_ + 1));
    }
    static Descriptor copy_from(const Descriptor& sibling, int number) {
        return Descriptor(static_cast<int>(syscall(SYS_pidfd_getfd, *sibling, number, 0)));
    }

    pid_t sibling_;
    std::vector<int> kept_;
    std::vector<std::pair<int, int>> lent_;
    int highest_ = 0;
};

}  // namespace

bool save_from_outside(JobPage& page, Pipe pipe, const ShepherdFiles* as_root, const std::function<bool()>& save) {
    page.image_stage = ImageStage::being_saved;
    Pipe ready = Pipe::to_child();  // It closes when the sibling may begin.
    const pid_t sibling = fork_sibling();
    if (sibling == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setsid();  // Ctrl-C must not reach CRIU while it has its hands in the ranks.
        ready.ours = {};
        for (std::string nothing; read_some(*ready.theirs, nothing);) {}
        page.image_stage = save() ? ImageStage::saved : ImageStage::not_saved;
        while (true) pause();
    }
    struct Dismissal {
        ~Dismissal() { kill(pid, SIGKILL); }
        pid_t pid;
    } const dismissal{sibling};
    ready.theirs = {};
    pipe.theirs = {};
    if (as_root == nullptr) {
        ready.ours = {};
        return await_images(page, *pipe.ours) == ImageStage::saved;
    }

    const LentDescriptors descriptors(sibling, {as_root->pipe, as_root->memory, as_root->directory, *ready.ours});
    descriptors.close();
    ready.ours = {};
    const ImageStage stage = await_images(page, as_root->pipe);
    if (stage == ImageStage::restored) be_shepherd(as_root->pipe);
    descriptors.take_back();
    return stage == ImageStage::saved;
}

void close_descriptors_but(const std::vector<int>& kept) {
    for (const OpenFile& file : open_files_of(getpid())) {
        if (std::ranges::count(kept, file.number) == 0) close(file.number);
    }
}

}  // namespace chorus::launcher
