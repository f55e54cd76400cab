// A name is a local socket that tells the port to whoever connects, so nothing outlives its publisher. A thread
// answers, because the publisher may be busy outside MPI.
//
// A name belongs to its job, so that two runs of one program do not get in each other's way. A second socket offers it
// to the rest of the machine, once no other job that was first has it.
#include "dynamic/names.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <map>
#include <set>

#include "construct/communicators.hpp"
#include "construct/intercommunicators.hpp"
#include "dynamic/descriptor_wait.hpp"
#include "dynamic/own_socket.hpp"
#include "dynamic/port_name.hpp"
#include "dynamic/state.hpp"
#include "engine/progress/wait.hpp"
#include "os/background_thread.hpp"
#include "os/local_socket.hpp"

namespace chorus {
namespace {

constexpr Nanoseconds time_to_answer = 60 * second;
constexpr Nanoseconds time_to_close = 5 * second;

/// In place of a job's id.
constexpr std::uint64_t any_job = 0;

std::string socket_name(std::uint64_t job_id, std::string_view service) {
    return text("name/{}/{:x}/{:x}", geteuid(), job_id, fingerprint_of(service));
}

Descriptor listen_unless_taken(std::uint64_t job_id, std::string_view service) {
    const std::string name = socket_name(job_id, service);
    // A name that is taken but refuses callers has been withdrawn, and a newly forked child has yet to close its copy.
    for (const Nanoseconds deadline = now() + time_to_close; now() < deadline; usleep(1000)) {
        if (Descriptor listener = listen_locally(name)) return listener;
        if (errno != EADDRINUSE) fail_system("publish a name");
        if (connect_locally(name, false) || errno != ECONNREFUSED) break;
    }
    return {};
}

/// Precedes the port's name in an answer, because a socket's name has room only for a hash of the service.
std::string heading_for(std::string_view service) {
    return std::string(service.substr(0, LocalMessage::longest - PortName::longest - 1)) + '\0';
}

}  // namespace

class Publication : Pinned {
public:
    Publication(Descriptor for_job, std::string_view service, std::string_view port_name)
        : port_name(port_name),
          answer_(heading_for(service).append(port_name)),
          name_for_others_(socket_name(any_job, service)),
          for_job_(std::move(for_job)),
          for_others_(listen_unless_taken(any_job, service)) {}

    ~Publication() {
        if (for_job_) {
            shutdown(*for_job_, SHUT_RDWR);
            thread_->join();
            if (for_others_) shutdown(*for_others_, SHUT_RDWR);
        } else {
            std::ignore = thread_.release();  // This is a forked child, which has no such thread.
        }
    }

    const std::string port_name;

private:
    void answer_lookups() {
        constexpr int milliseconds_between_tries = 100;
        std::array<pollfd, 2> asked{{{.fd = *for_job_, .events = POLLIN}, {.fd = *for_others_, .events = POLLIN}}};
        for (; (asked[0].revents & POLLHUP) == 0;
             poll(asked.data(), asked.size(), for_others_ ? -1 : milliseconds_between_tries)) {
            if (!for_others_) for_others_.replace(listen_locally(name_for_others_));
            asked[1].fd = *for_others_;
            for (const pollfd& listener : asked) {
                if (listener.revents != 0) answer_one(listener.fd);
            }
        }
    }

    void answer_one(int listener) const {
        if (const Descriptor asker = accept_locally(listener)) {
            send_locally(*asker, answer_);
        } else if (errno != EAGAIN) {
            usleep(10'000);  // Until there is a descriptor to spare.
        }
    }

    const std::string answer_;
    const std::string name_for_others_;
    OwnSocket for_job_;
    OwnSocket for_others_;
    std::unique_ptr<std::thread> thread_ =
        std::make_unique<std::thread>(background_thread([this] { answer_lookups(); }));
};

namespace {

auto& published() { return process.dynamic->published; }

/// Our own, then those that we share a communicator with, then any.
std::vector<std::uint64_t> jobs_to_ask() {
    std::set<std::uint64_t> connected;
    for (const Comm* comm :
         !process.worker->peers.connected_guests.empty() ? Object::all<Comm>() : std::vector<Comm*>()) {
        for (const PeerId partner : comm->partners->members)
            connected.insert(process.worker->peers.identity_of(partner).job);
    }
    connected.erase(process.job->id);
    std::vector jobs{process.job->id};
    jobs.insert(jobs.end(), connected.begin(), connected.end());
    jobs.push_back(any_job);
    return jobs;
}

std::optional<std::string> ask_for_port(std::uint64_t job_id, std::string_view service) {
    const Descriptor publisher = connect_locally(socket_name(job_id, service));
    if (!publisher && errno != ECONNREFUSED && errno != EACCES) fail_system("look up a name");
    if (!publisher) return std::nullopt;
    pollfd answered{.fd = *publisher, .events = POLLIN};
    if (!wait_for_descriptors({&answered, 1}, now() + time_to_answer))
        fail(Err::name, "the process that has published service_name '{}' does not answer", service);
    const std::optional<LocalMessage> answer = receive_locally(*publisher);
    const std::string heading = heading_for(service);
    if (!answer || !answer->bytes.starts_with(heading)) return std::nullopt;
    return answer->bytes.substr(heading.size());
}

}  // namespace

void publish_name(std::string_view service, std::string_view port_name) {
    if (port_name.empty() || port_name.size() > PortName::longest) {
        fail(Err::port, "port_name has {} characters, but must have 1 to {}", port_name.size(), PortName::longest);
    }
    Descriptor listener = listen_unless_taken(process.job->id, service);
    if (!listener) fail(Err::service, "service_name '{}' is published already by this job", service);
    published().try_emplace(std::string(service),
                            std::make_shared<Publication>(std::move(listener), service, port_name));
}

void unpublish_name(std::string_view service, std::string_view port_name) {
    const auto found = published().find(service);
    if (found == published().end()) fail(Err::service, "this process has not published service_name '{}'", service);
    if (found->second->port_name != port_name)
        fail(Err::service, "service_name '{}' is published with another port_name", service);
    published().erase(found);
}

void unpublish_all_names() { published().clear(); }

std::string look_up_name(std::string_view service) {
    for (const std::uint64_t job_id : jobs_to_ask()) {
        if (std::optional<std::string> port_name = ask_for_port(job_id, service)) return std::move(*port_name);
    }
    fail(Err::name, "no running process of this user has published service_name '{}' on this machine", service);
}

}  // namespace chorus
