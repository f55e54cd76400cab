#include "tools/check/pending_accesses.hpp"

#include "tools/check/reporting.hpp"

namespace chorus::tools {
namespace {

/// Of one window at one origin. Further ones are not checked until some are complete.
constexpr Count most_pending_accesses = 250'000;

LoggedAccess::Effect effect_of(const rma::Access& access) {
    using enum LoggedAccess::Effect;
    if (access.action != rma::Action::update) return access.action == rma::Action::put ? put : get;
    return access.update.op() == OpKind::no_op ? atomic_read : update;
}

}  // namespace

PendingAccesses::Ticket PendingAccesses::add(Window& window, const rma::Access& access,
                                             std::span<const Buffer> operands) {
    const Ticket ticket{access.rank, ++clock_};
    if (std::ssize(pending_) >= most_pending_accesses) return ticket;
    Pending& pending = pending_[ticket];
    pending.site = &current_site();
    pending.types = {access.types[1], access.types[2]};
    for (const Buffer& operand : operands) {
        if (!operand.empty()) pending.buffers.emplace_back(operand, *pending.site, BufferClaim::Use::origin);
    }
    if (!access.result.empty()) pending.buffers.emplace_back(access.result, *pending.site, BufferClaim::Use::result);
    if (logged_accesses_ < most_pending_accesses) log(window, access, pending);
    return ticket;
}

void PendingAccesses::log(Window& window, const rma::Access& access, Pending& pending) {
    LoggedAccess logged{.effect = effect_of(access),
                        .issued = clock_,
                        .ranges = ranges_of({&access.place, 1}, most_ranges - logged_ranges_)};
    if (logged.ranges.empty()) return;
    const Aint base = window.target(access.rank).base;
    for (AddressRange& range : logged.ranges) range = {range.start - base, range.end - base};
    if (logged.atomic()) {
        logged.update = access.update.name();
        logged.element_size = access.update.element_size();
    } else if (logged.ranges.size() == 1 && !window.failure) {
        logged.has_digest = true;
        logged.digest = pending.buffers.front().digest;
    }
    AccessLog& log = logs_[access.rank];
    log.origin = window.worker.job.rank;
    logged.site = log.number_of(*pending.site);
    if (!access.result.empty()) pending.fetch = std::ssize(log.accesses);
    ++log.unfinished;
    log.ranges += std::ssize(logged.ranges);
    ++logged_accesses_;
    logged_ranges_ += std::ssize(logged.ranges);
    log.accesses.push_back(std::move(logged));
}

bool PendingAccesses::Pending::verify() const {
    bool intact = true;
    for (const auto& [claim, digest] : buffers) {
        if (!claim.contested() && !has_changed(claim.buffer(), digest)) continue;
        intact = false;
        if (claim.contested()) continue;
        const std::string deed = text("is to {} {} bytes", claim.fills() ? "fill" : "read", claim.buffer().size());
        report_once({.mistake = Mistake::changed_buffer,
                     .headline = "the buffer of a one-sided access is changed before the access is complete",
                     .parties = {own_part(*site, deed),
                                 own_part(current_site(), "completes the access, and finds them changed")}});
    }
    return intact;
}

void PendingAccesses::finish(const Window& window, Ticket ticket, bool waited) {
    const auto found = pending_.extract(ticket);
    if (!found) return;
    if (waited) digests_hold_ &= found.mapped().verify();
    if (found.mapped().fetch < 0) return;
    const auto log = logs_.find(ticket.first);
    log->second.accesses[found.mapped().fetch].over = ++clock_;
    if (--log->second.unfinished == 0) close(window, log);
}

void PendingAccesses::finish_locally(const Window& window, Rank target) {
    const bool all = target == any_source;
    for (auto next = pending_.lower_bound({all ? 0 : target, 0});
         next != pending_.end() && (all || next->first.first == target);)
        finish(window, (next++)->first, true);
}

void PendingAccesses::finish_remotely(const Window& window, Rank target) {
    finish_locally(window, target);
    if (target == any_source) {
        for (auto log = logs_.begin(); log != logs_.end();) log = close(window, log);
    } else if (const auto log = logs_.find(target); log != logs_.end()) {
        close(window, log);
    }
}

PendingAccesses::Logs::iterator PendingAccesses::close(const Window& window, Logs::iterator log) {
    const auto& [target, own] = *log;
    if (own.accesses.size() > 1) report_conflicts(window, target, {&own, 1});
    logged_accesses_ -= std::ssize(own.accesses);
    logged_ranges_ -= own.ranges;
    return logs_.erase(log);
}

std::map<Rank, AccessLog> PendingAccesses::hand_over() {
    for (const auto& [ticket, pending] : std::exchange(pending_, {})) digests_hold_ &= pending.verify();
    for (const bool sound = std::exchange(digests_hold_, true); auto& [target, log] : logs_) {
        for (LoggedAccess& access : log.accesses) access.has_digest &= sound;
    }
    logged_accesses_ = logged_ranges_ = 0;
    return std::exchange(logs_, {});
}

}  // namespace chorus::tools
