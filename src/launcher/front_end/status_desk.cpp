#include "launcher/front_end/status_desk.hpp"

#include <sys/mman.h>

#include <memory>

#include "base/printable.hpp"
#include "launcher/common/words.hpp"
#include "os/local_socket.hpp"
#include "runtime/status_socket.hpp"
#include "tools/deadlock/report/picture.hpp"

namespace chorus::launcher {
namespace {

constexpr std::size_t longest_command = 200;

}  // namespace

StatusDesk::StatusDesk(EventLoop& loop, const JobSpec& spec, Inquiry& inquiry)
    : loop_(loop), spec_(spec), inquiry_(inquiry) {
    loop.set(opening_, started_ + sockets_open_after, [this] { open(); });
}

void StatusDesk::open() {
    Descriptor socket = listen_locally(own_socket_name(status_socket_prefix()));
    if (!socket) return;
    listener_.emplace(loop_, std::move(socket), EPOLLIN, [this](std::uint32_t /*events*/) {
        admit();
        return true;
    });
}

void StatusDesk::admit() {
    const auto caller = std::make_shared<Descriptor>(accept_locally(**listener_));
    if (!*caller) {
        if (errno != EAGAIN && errno != ECONNABORTED) listener_.reset();  // It would stay readable for ever.
        return;
    }
    inquiry_.ask([this, caller](const Snapshot& snapshot) {
        const Descriptor page(memfd_create("chorus-status", MFD_CLOEXEC));
        if (page && write_all(*page, text("{}{}\n", heading(), picture_of(snapshot, true))))
            send_locally(**caller, "status", *page);
    });
}

std::string StatusDesk::heading() const {
    std::string command = command_line_of(spec_);
    if (command.size() > longest_command) command.replace(longest_command, std::string::npos, "...");
    return text("job {}, {} rank{}, running for {} s: {}", getppid(), spec_.placements.size(),
                spec_.placements.size() > 1 ? "s" : "", (now() - started_) / second, printable(command));
}

}  // namespace chorus::launcher
