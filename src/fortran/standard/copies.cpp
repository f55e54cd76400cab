#include "fortran/standard/copies.hpp"

#include <algorithm>
#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <utility>

#include "fortran/errors.hpp"
#include "fortran/guarded.hpp"

namespace chorus::fortran {

struct RequestCopies {
    MPI_Fint handle;
    std::vector<Copy> copies;
    bool active;
};

namespace {

// MPI is never called with either table locked, because it may call the program back.
using Owners = Guarded<std::map<MPI_Fint, std::unique_ptr<RequestCopies>>>;

/// Sends that the program has freed while they were active. Only their requests can tell when the copies may go.
using Sends = std::list<std::unique_ptr<RequestCopies>>;

bool has_completed(MPI_Request request) {
    int done = 0;
    return PMPI_Request_get_status(request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done != 0;
}

void put_back(std::unique_ptr<RequestCopies> owned) {
    const MPI_Fint handle = owned->handle;
    Owners()->insert_or_assign(handle, std::move(owned));
}

void write_back_if_complete(RequestCopies& owned, MPI_Request request) {
    if (!owned.active || !has_completed(request)) return;
    for (const Copy& copy : owned.copies) copy.write_back();
    owned.active = false;
}

/// Takes the abandoned send that was looked at longest ago, if there is one.
std::unique_ptr<RequestCopies> next_abandoned() {
    const Guarded<Sends> sends;
    if (sends->empty()) return nullptr;
    std::unique_ptr<RequestCopies> send = std::move(sends->front());
    sends->pop_front();
    return send;
}

/// Looks at two earlier sends for each new one, so those that are complete cannot pile up.
void abandon(std::unique_ptr<RequestCopies> send) {
    for (int looks = 0; looks < 2; ++looks) {
        std::unique_ptr<RequestCopies> earlier = next_abandoned();
        if (!earlier) break;
        MPI_Request request = Request::to_c(earlier->handle);
        if (has_completed(request)) {
            PMPI_Request_free(&request);
        } else {
            Guarded<Sends>()->push_back(std::move(earlier));
        }
    }
    Guarded<Sends>()->push_back(std::move(send));
}

}  // namespace

Copy::Copy(const Layout& layout, Direction direction, Until until)
    : layout_(layout),
      written_(direction != Direction::in),
      deferred_(until != Until::returned),
      bytes_(layout.bytes()) {
    fill();
}

void Copy::fill() {
    std::byte* next = bytes_.data();
    layout_.for_each_run([&](const std::byte* run) {
        std::memcpy(next, run, layout_.run);
        next += layout_.run;
    });
    if (written_ && deferred_) original_ = bytes_;
}

void Copy::write_back() const {
    if (!written_) return;
    std::size_t at = 0;
    layout_.for_each_run([&](std::byte* run) {
        if (!deferred_) std::memcpy(run, &bytes_[at], layout_.run);
        for (MPI_Aint i = 0; deferred_ && i < layout_.run; ++i) {
            if (bytes_[at + i] != original_[at + i]) run[i] = bytes_[at + i];
        }
        at += layout_.run;
    });
}

void give_to_request(MPI_Fint handle, std::vector<Copy> copies, bool active) {
    put_back(std::make_unique<RequestCopies>(RequestCopies{handle, std::move(copies), active}));
    any_copies.store(true, std::memory_order_relaxed);
}

RequestCopies* take_copies(MPI_Fint handle) {
    const auto entry = Owners()->extract(handle);
    return entry ? entry.mapped().release() : nullptr;
}

void update_copies(RequestCopies* copies, Use use, MPI_Request request) {
    std::unique_ptr<RequestCopies> owned(copies);
    if (use == Use::complete) {
        write_back_if_complete(*owned, request);
    } else if (!std::exchange(owned->active, true)) {
        for (Copy& copy : owned->copies) copy.fill();
    }
    if (request != MPI_REQUEST_NULL) put_back(std::move(owned));
}

int free_with_copies(MPI_Request* request) {
    std::unique_ptr<RequestCopies> owned(take_copies(Request::to_fortran(*request)));
    if (owned) write_back_if_complete(*owned, *request);
    if (!owned || !owned->active) return PMPI_Request_free(request);
    if (std::ranges::any_of(owned->copies, &Copy::written)) {
        put_back(std::move(owned));
        return raise_error(error_code(MPI_ERR_REQUEST,
                                      "MPI_Request_free: request is still receiving into a copy of an array section, "
                                      "whose data would be lost; complete it with MPI_Wait or MPI_Test"));
    }
    abandon(std::move(owned));
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

void free_abandoned_sends() {
    while (std::unique_ptr<RequestCopies> send = next_abandoned()) {
        MPI_Request request = Request::to_c(send->handle);
        // Nothing will say when MPI is done with one that is still under way.
        if (!has_completed(request)) Guarded<std::vector<std::vector<Copy>>>()->push_back(std::move(send->copies));
        PMPI_Request_free(&request);
    }
}

}  // namespace chorus::fortran
