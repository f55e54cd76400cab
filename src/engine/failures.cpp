#include "engine/failures.hpp"

#include <algorithm>

#include "engine/task/schedule.hpp"

namespace chorus {

Failures::Failures(Worker& worker) : worker_(worker), job_(worker.job) {}

ErrorCode Failures::obstacle_to(Envelope wanted) const {
    if (is_revoked(wanted.context)) return code_of(Err::revoked);
    const auto found = troubled_.find(wanted.context >> channel_bits);
    if (found == troubled_.end()) return 0;
    const Health& health = *found->second;
    if (wanted.source == any_source)
        return health.acknowledged < std::ssize(health.failed) ? code_of(Err::proc_failed_pending) : 0;
    return std::ranges::binary_search(health.dead_sources, wanted.source) ? code_of(Err::proc_failed) : 0;
}

void Failures::update(Health& health, std::span<const PeerId> dead) {
    health.note_deaths(dead);
    health.revoked |= revoked_.contains(health.lineage) || revoked_.contains(health.parent);
    if (health.revoked) health.failure = code_of(Err::revoked);
    if (health.failure != 0) troubled_[health.lineage] = &health;
}

void Failures::renew(Health& health) {
    if (!any_) return;
    troubled_.erase(health.lineage);
    health.failure = 0;
    health.failed.clear();
    health.dead_sources.clear();
    update(health, dead_);
}

void Failures::forget(const Health& health) {
    troubled_.erase(health.lineage);
    drop_messages([&](Context context) { return context >> channel_bits == health.lineage; });
}

/// A live sender that waits for an answer takes its message back when it is aborted.
void Failures::drop_messages(const std::function<bool(Context)>& unwanted) {
    for (Worker* each : worker_.with_sides()) {
        each->unexpected.drop_if([&](const Message& message) {
            return unwanted(message.envelope.context) && (message.token == 0 || is_dead(message.from));
        });
    }
}

void Failures::ask_for_review() {
    review_due_ = true;
    expected_deaths_ = -1;
    worker_.sleepers.ask_for_poll();
}

void Failures::note_death(PeerId id) {
    if (is_dead(id)) return;
    noted_.push_back(id);
    ask_for_review();
}

bool Failures::note_revocation(std::uint64_t lineage) {
    any_ = true;
    if (!revoked_.insert(lineage).second) return false;
    ask_for_review();
    return true;
}

bool Failures::take_news(int deaths, bool busy) {
    for (; noted_deaths_ < deaths; ++noted_deaths_) note_death(job_.launcher->dead_ranks()[noted_deaths_]);
    const bool reviews = review_due_ && (!busy || ++busy_polls_ > worker_.tuning.frames_per_catch_up);
    if (reviews) review();
    const bool mends = inbox_damaged_ && worker_.shm.mend_inbox([this](PeerId id) { return is_dead(id); });
    if (mends) inbox_damaged_ = false;
    if (!review_due_ && !inbox_damaged_) expected_deaths_ = deaths;
    return reviews || mends;
}

void Failures::review() {
    review_due_ = false;
    busy_polls_ = 0;
    const std::size_t known = dead_.size();
    for (const PeerId id : std::exchange(noted_, {})) {
        if (!dead_set_.insert(id).second) continue;
        any_ = true;
        inbox_damaged_ |= job_.fault_tolerant && !letting_go_;
        dead_.push_back(id);
        for (Worker* each : worker_.with_sides()) each->endpoints.lose(id);
    }
    std::vector<Schedule*> dependents;
    for (Health& health : all_) {
        update(health, std::span(dead_).subspan(known));
        for (Schedule& schedule : health.dependents) dependents.push_back(&schedule);
    }
    // Schedules come first, because aborting one destroys the transfers that it owns.
    for (Schedule* schedule : dependents) schedule->review();
    worker_.review_services();
    review_receives();
    for (Worker* each : worker_.with_sides()) {
        for (Send* send : each->sends.all()) send->review();
        for (Send* send : each->endpoints.queued_sends()) send->review();
    }
    drop_messages([this](Context context) { return is_revoked(context); });
    worker_.stir();
}

void Failures::review_receives() {
    for (Worker* each : worker_.with_sides()) {
        std::vector<Receive*> receives = each->receives.all();
        each->posted.for_each([&](Receive& receive) { receives.push_back(&receive); });
        for (Receive* receive : receives) receive->review();
    }
}

/// They may still be writing to the inbox, so that is not mended any more.
void Failures::let_ranks_go() {
    letting_go_ = true;
    inbox_damaged_ = false;
    for (const Worker* each : worker_.with_sides()) {
        for (const auto& [id, endpoint] : each->endpoints.all()) {
            if (id != job_.rank && id < job_.size) note_death(id);
        }
    }
}

}  // namespace chorus
