#include "tools/check/one_sided.hpp"

#include "base/encoding.hpp"
#include "coll/sparse_exchange.hpp"
#include "rma/access.hpp"
#include "tools/check/agreement.hpp"
#include "tools/check/notes.hpp"
#include "tools/check/reporting.hpp"
#include "tools/check/state.hpp"

namespace chorus::tools {
namespace {

WindowState& state_of(const Window& window) { return process.check->windows[window.context()]; }

/// The request of an access that is done, whose buffers are guarded until the program has seen that.
class AccessRequest final : public Request {
public:
    AccessRequest(Window& window, PendingAccesses::Ticket ticket, const Status& status)
        : Request(&window, outcome_), window_(window), ticket_(ticket) {
        outcome_.status = status;
    }

    Status peek() override {
        finish(true);
        return Request::peek();
    }

    Status collect() override {
        finish(true);
        return Request::collect();
    }

    void abandon(Worker& /*worker*/) override { finish(false); }

private:
    void launch() override { outcome_.finish(); }

    void finish(bool waited) {
        const auto state = process.check->windows.find(window_.context());
        if (state != process.check->windows.end()) state->second.accesses.finish(window_, ticket_, waited);
    }

    Window& window_;
    PendingAccesses::Ticket ticket_;
    Operation outcome_;
};

void check_types(const rma::Access& access) {
    const Datatype* target = access.types[0];
    for (const Datatype* own : {access.types[1], access.types[2]}) {
        if (own == nullptr || own == target) continue;
        const Signature here(*own, access.place.size());
        const Signature there(*target, access.place.size());
        if (here.fingerprint() == there.fingerprint() || here.untyped() || there.untyped()) continue;
        const std::string deed = text("has {} at the origin, and {} at the target", here.spelled(), there.spelled());
        report_once({.mistake = Mistake::types,
                     .headline = "the two ends of a one-sided access have different types",
                     .parties = {own_part(current_site(), deed)}});
    }
    if (!access.operand.empty()) check_written_once({&access.place, 1}, "target buffer");
    check_written_once({&access.result, 1}, access.action == rma::Action::get ? "origin buffer" : "result buffer");
}

/// The call in progress leaves the fence epoch by another way than a fence.
void require_fenced(WindowState& state, const char* deed) {
    if (const Site* access = std::exchange(state.unfenced, nullptr)) {
        report_once({.mistake = Mistake::epoch,
                     .headline = "a one-sided access is never completed by a fence",
                     .parties = {own_part(*access, "follows a fence"), own_part(current_site(), deed)}});
    }
}

void report_assertion(std::string_view constant, Party one, Party other) {
    report_once({.mistake = Mistake::assertion,
                 .headline = text("the assertion {} does not hold", constant),
                 .parties = {std::move(one), std::move(other)}});
}

/// The target's look at what the origins have done in the epoch that is ending.
void review_epoch(const Window& window, std::span<const AccessLog> logs) {
    const WindowState& state = state_of(window);
    const Rank own = window.comm->rank();
    for (const AccessLog& log : logs) {
        const auto write = std::ranges::find_if(log.accesses, &LoggedAccess::writes);
        if (state.of_exposure.noput && write != log.accesses.end()) {
            report_assertion("MPI_MODE_NOPUT", own_part(*state.exposure, "asserts that nothing will be written"),
                             log.party(write->site, deed_of(*write, write->ranges.at(0), window, own)));
        }
        if (log.start >= 0 && log.start_asserts_nocheck != state.of_exposure.nocheck) {
            const auto deed = [](bool given) { return given ? "gives it" : "matches, and does not give it"; };
            report_assertion("MPI_MODE_NOCHECK", own_part(*state.exposure, deed(state.of_exposure.nocheck)),
                             log.party(log.start, deed(log.start_asserts_nocheck)));
        }
    }
    if (!report_conflicts(window, own, logs)) report_stores(window, logs);
}

/// Collective. Gives the logs that are about this rank.
std::vector<AccessLog> exchange_logs(Comm& comm, std::map<Rank, AccessLog> own) {
    std::map<Rank, std::string> bytes;
    std::map<Rank, Buffer> outgoing;
    for (auto& [target, log] : own) outgoing[target] = bytes_of_all(bytes[target] = encoded(std::move(log)));
    std::vector<AccessLog> logs;
    for (const auto& [origin, log] : sparse_exchange(comm, outgoing))
        logs.push_back(decoded<AccessLog>({reinterpret_cast<const char*>(log.data()), log.size()}));
    return logs;
}

/// The assertions of a fence that all ranks must give, or none.
const char* shared_assertions(Assertions given) {
    if (!given.noprecede) return given.nosucceed ? "MPI_MODE_NOSUCCEED" : "neither";
    return given.nosucceed ? "both" : "MPI_MODE_NOPRECEDE";
}

}  // namespace

Ref<Request> checked_access(Window& window, const rma::Access& access, std::span<const Buffer> operands) {
    if (access.place.empty()) return {};
    check_types(access);
    const Callbacks::HoldBack completions(window.worker.callbacks);
    const Ref<Request> transfer = rma::perform(window, access);
    // With the result in place, any later change to it is the program's.
    if (transfer && (access.watched || !access.result.empty())) rma::wait_for(window, *transfer);
    WindowState& state = state_of(window);
    if (window.access_epoch == rma::Epoch::fence && state.unfenced == nullptr) state.unfenced = &current_site();
    const PendingAccesses::Ticket ticket = state.accesses.add(window, access, operands);
    if (!access.watched) return {};
    Ref<Request> request = make<AccessRequest>(window, ticket, transfer ? transfer->collect() : Status{});
    request->start();
    rma::sync(window);  // Waiting for this request will make no progress.
    return request;
}

void note_window(Window& window) {
    process.check->exposed.add_window(window);
    note_window_hints(window);
}

void note_window_hints(Window& window) {
    // One rank's hint may mean only that its own part is never locked.
    const bool everywhere = holds_on_all_ranks(*window.comm, window.hints.get("no_locks") == "true");
    WindowState& state = state_of(window);
    state.no_locks = !everywhere ? nullptr : state.no_locks != nullptr ? state.no_locks : &current_site();
}

void note_post(Window& window, std::vector<Rank> origins, Assertions assertions) {
    process.check->exposed.verify(window);
    WindowState& state = state_of(window);
    state.exposure = &current_site();
    state.of_exposure = assertions;
    state.origins = std::move(origins);
}

void note_start(Window& window, Assertions assertions) {
    WindowState& state = state_of(window);
    require_fenced(state, "opens another kind of epoch");
    state.access = &current_site();
    state.of_access = assertions;
    state.targets = window.claimed;
}

void note_lock(Window& window) {
    WindowState& state = state_of(window);
    require_fenced(state, "opens another kind of epoch");
    state.access = &current_site();
    if (state.no_locks != nullptr) {
        report_assertion("no_locks", own_part(*state.no_locks, "gives that hint, as all ranks do"),
                         own_part(current_site(), "locks the window"));
    }
}

void check_completion(Window& window, Rank target, rma::Completion completion) {
    if (window.access_epoch < rma::Epoch::lock) return;  // The call is about to fail.
    PendingAccesses& accesses = state_of(window).accesses;
    completion == rma::Completion::local ? accesses.finish_locally(window, target)
                                         : accesses.finish_remotely(window, target);
}

void check_fence(Window& window, Assertions assertions) {
    rma::require_no_epoch(window);
    process.check->exposed.verify(window);
    WindowState& state = state_of(window);
    if (const Site* access = std::exchange(state.unfenced, nullptr); access != nullptr && assertions.noprecede) {
        report_assertion("MPI_MODE_NOPRECEDE", own_part(*access, "is still pending"),
                         own_part(current_site(), "asserts that it completes no access"));
    }
    if (!all_of_this_job(*window.comm)) return state.accesses.finish_remotely(window, any_source);
    std::map<Rank, AccessLog> logs = state.accesses.hand_over();
    // The data is in place before any target looks, and the fence's own barrier keeps the next epoch's away.
    rma::complete_all(window, rma::Completion::remote);
    if (window.failure) logs.clear();
    check_collective(*window.comm, {}, true, shared_assertions(assertions));
    review_epoch(window, exchange_logs(*window.comm, std::move(logs)));
    state.exposure = &current_site();
    state.of_exposure = assertions;
}

void check_end_of_access(Window& window) {
    if (window.access_epoch != rma::Epoch::start) return;  // The call is about to fail.
    WindowState& state = state_of(window);
    // The program may tell other ranks that its gets are over, before their targets end the epoch.
    state.accesses.finish_locally(window, any_source);
    if (!all_of_this_job(*window.comm)) return state.accesses.finish_remotely(window, any_source);
    std::map<Rank, AccessLog> logs = state.accesses.hand_over();
    for (const Rank target : std::exchange(state.targets, {})) {
        AccessLog& log = logs[target];
        log.origin = window.worker.job.rank;
        log.start = log.number_of(*state.access);
        log.start_asserts_nocheck = state.of_access.nocheck;
        // This goes ahead of the frame that lets the target's MPI_Win_wait return.
        Notes::send_log(window.comm->endpoint_at(target), window.context(), encoded(std::move(log)));
    }
}

void note_end_of_exposure(Window& window) {
    WindowState& state = state_of(window);
    std::vector<AccessLog> logs;
    for (const Rank origin : std::exchange(state.origins, {})) {
        if (const auto log = window.worker.service<Notes>().take_log((*window.comm->group)[origin], window.context()))
            logs.push_back(decoded<AccessLog>(*log));
    }
    review_epoch(window, logs);
    state.of_exposure = {};
}

void check_end_of_window(Window& window) {
    WindowState& state = state_of(window);
    require_fenced(state, "frees the window");
    process.check->windows.erase(window.context());
    process.check->exposed.remove_window(window);
}

void report_open_epochs() {
    for (const Window* window : Object::all<Window>()) {
        const auto known = process.check->windows.extract(window->context());
        if (!known) continue;
        WindowState& state = known.mapped();
        require_fenced(state, "ends MPI");
        for (const Site* opener : {window->access_epoch > rma::Epoch::fence ? state.access : nullptr,
                                   window->exposed ? state.exposure : nullptr}) {
            if (opener == nullptr) continue;
            report_once({.mistake = Mistake::epoch,
                         .headline = "an epoch is still open when MPI ends",
                         .parties = {own_part(*opener, "opens it")}});
        }
    }
}

}  // namespace chorus::tools
