#include "dynamic/connection.hpp"

#include <fcntl.h>

#include <clocale>
#include <cstdlib>

#include "base/raw_bytes.hpp"
#include "coll/operations.hpp"
#include "coll/select/selection.hpp"
#include "dynamic/names.hpp"
#include "dynamic/port.hpp"
#include "dynamic/spawned_job.hpp"
#include "process/parameters.hpp"

namespace chorus {
namespace {

Nanoseconds patience_in(const Hints& hints) {
    const std::optional<std::string_view> given = hints.get("timeout");
    if (!given) return parameter("port_timeout").number;
    const std::string digits(trimmed(*given));
    char* end = nullptr;
    // Not std::from_chars, for which every rank would have to load the maths library as it starts.
    const double seconds = strtod_l(digits.c_str(), &end, newlocale(LC_ALL_MASK, "C", nullptr));
    const bool in_range = seconds >= 0 && seconds < 1e9;
    if (digits.empty() || *end != '\0' || !in_range) {
        fail(Err::info_value, "info has timeout '{}', which is not a number of seconds", *given);
    }
    return static_cast<Nanoseconds>(seconds * second);
}

}  // namespace

Bridge accept_at(std::string_view port_name, const Comm& local) { return *own_port(port_name)->answer(-1, &local); }

Bridge connect_to(std::string_view port_name, const Hints& hints, const Comm& local) {
    return call_port(PortName::parse(port_name), patience_in(hints), local);
}

Bridge join_over(int socket) {
    Descriptor copy(fcntl(socket, F_DUPFD_CLOEXEC, 0));
    if (!copy) fail_system(text("use fd, which is {}", socket), Err::arg);
    Line line(std::move(copy));
    const auto swap = [&](std::string_view sent) {
        line.send(sent);
        const std::optional<std::string> received = line.await();
        if (!received) fail(Err::other, "fd is not a connected socket with MPI_Comm_join at its other end");
        return *received;
    };
    const Greeting ours = Greeting::fresh();
    const auto theirs = from_raw_bytes<Greeting>(swap(raw_bytes(ours)));
    if (theirs.version != ours.version) fail(Err::other, "the other end of fd runs another release of Chorus");
    return theirs.bridge(ours, swap(theirs.address_in_return()));
}

Ref<Comm> meet_group(Comm& local, Rank root, const std::function<Bridge()>& make_bridge) {
    drop_unused_connections();
    return create_intercomm(local, root, Meeting::sought, make_bridge);
}

void quiesce(Comm& comm) {
    std::vector<Ref<Request>> own;  // Other threads may free requests during the wait.
    for (Request* request : Object::all<Request>()) {
        if (request->scope.get() == &comm) own.emplace_back(request);
    }
    for (const Ref<Request>& request : own)
        wait_until(*process.worker, [&] { return !request->active() || request->done(); }, *request);
    run_blocking(comm, coll::barrier, {});
}

void drop_unused_connections(const Comm* leaving) {
    forget_guests(*process.worker, leaving);
    SpawnedJob::review_all();
}

void end_connections() {
    if (process.job->forked) return;  // They are its parent's.
    unpublish_all_names();
    close_all_ports();
    SpawnedJob::await_connected();
}

}  // namespace chorus
