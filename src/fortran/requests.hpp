// The requests of a call that starts, completes or frees them. A request may own copies of array sections, which
// standard/copies.cpp must then fill or write back.
#pragma once

#include <atomic>
#include <vector>

#include "fortran/arguments.hpp"

namespace chorus::fortran {

enum class Use { start, complete };

inline std::atomic<bool> any_copies = false;

struct RequestCopies;

/// Takes a request's copies, if it has any, out of their table. They are given back, or freed, by `update_copies`.
RequestCopies* take_copies(MPI_Fint handle);
/// `request` is what has become of their owner.
void update_copies(RequestCopies* copies, Use use, MPI_Request request);

int free_with_copies(MPI_Request* request);
void free_abandoned_sends();

class Requests : public Handles<Request> {
public:
    /// Copies are taken before the call: once that has freed a request, another thread may be given its handle.
    Requests(MPI_Fint* given, int count, Use use) : Handles(given, count, Direction::inout) {
        if constexpr (has_sections) {
            if (!any_copies.load(std::memory_order_relaxed)) return;
            for (int i = 0; i < count; ++i) {
                RequestCopies* copies = take_copies(given[i]);
                if (copies != nullptr && use == Use::start) update_copies(copies, use, converted_[i]);
                if (copies != nullptr && use == Use::complete) taken_.emplace_back(i, copies);
            }
        }
    }

    ~Requests() {
        if constexpr (has_sections) {
            for (const auto& [index, copies] : taken_) update_copies(copies, Use::complete, converted_[index]);
        }
    }

private:
    std::vector<std::pair<int, RequestCopies*>> taken_;
};

int free_request(auto free, MPI_Request* request) {
    if constexpr (has_sections) {
        if (any_copies.load(std::memory_order_relaxed)) return free_with_copies(request);
    }
    return free(request);
}

int finalize(auto end, auto... session) {
    if constexpr (has_sections) free_abandoned_sends();
    return end(session...);
}

}  // namespace chorus::fortran
