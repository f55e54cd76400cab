#include "tools/deadlock/report/inquiry.hpp"

#include <algorithm>

namespace chorus::launcher {
namespace {

constexpr Nanoseconds patience_for_computing = second;
constexpr Nanoseconds patience_for_sleeping = 5 * second;

}  // namespace

Inquiry::Inquiry(EventLoop& loop, std::vector<std::string> host_of_each_rank, std::function<void(Question)> ask_hosts)
    : loop_(loop), ask_hosts_(std::move(ask_hosts)), sampled_for_(host_of_each_rank.size()) {
    for (std::string& host : host_of_each_rank) latest_.push_back({std::move(host)});
}

void Inquiry::ask(Recipient recipient) {
    open_.push_back({++questions, now(), std::move(recipient)});
    ask_hosts_({questions});
    review_soon();
}

void Inquiry::ask_for_records() {
    question_for_records_ = ++questions;
    sent_records_.resize(latest_.size());
    open_.push_back({questions, now(), [](const Snapshot& /*snapshot*/) {}});
    ask_hosts_({questions, true});
    review_soon();
}

bool Inquiry::awaits_records() const { return std::ranges::count(open_, question_for_records_, &Open::question) > 0; }

void Inquiry::hear_of_records(Rank rank) {
    if (question_for_records_ != 0) sent_records_[rank] = true;
    review_soon();
}

void Inquiry::hear(const Exit& exit) {
    latest_[exit.rank].exit = exit;
    review_soon();
}

void Inquiry::hear(Rank rank, RankAnswer answer) {
    latest_[rank].answer = std::move(answer);
    review_soon();
}

void Inquiry::hear(const StatusSamples& all) {
    for (const StatusSample& sample : all.samples) {
        latest_[sample.rank].sample = sample;
        sampled_for_[sample.rank] = all.question;
    }
    review_soon();
}

void Inquiry::review_soon() {
    if (!open_.empty() && !review_soon_.is_set()) loop_.set(review_soon_, now(), [this] { review(); });
}

/// Closes the questions whose answers are in or overdue.
void Inquiry::review() {
    std::vector<Open> closed;
    std::optional<Nanoseconds> next;
    for (auto open = open_.begin(); open != open_.end();) {
        Nanoseconds due = 0;
        for (const Nanoseconds time = now(); open->awaited < std::ssize(latest_); ++open->awaited) {
            due = open->asked + patience_for(open->awaited, open->question);
            if (due > time) break;
        }
        if (open->awaited == std::ssize(latest_)) {
            closed.push_back(std::move(*open));
            open = open_.erase(open);
        } else {
            next = std::min(due, next.value_or(due));
            ++open;
        }
    }
    patience_ends_.cancel();
    if (next) loop_.set(patience_ends_, *next, [this] { review(); });
    for (const Open& one : closed) one.recipient(snapshot_since(one.question));
}

/// An answer to a later question serves as well.
Nanoseconds Inquiry::patience_for(Rank rank, std::uint32_t question) const {
    const RankView& state = latest_[rank];
    if (state.exit) return 0;
    if (sampled_for_[rank] < question) return patience_for_sleeping;
    const bool for_records = question == question_for_records_;
    if (for_records ? sent_records_[rank] : state.answer && state.answer->question >= question) return 0;
    if (state.stopped() || state.sample->phase != RankState::Phase::using_mpi) return 0;
    return for_records || state.sample->stalled || state.sample->polling ? patience_for_sleeping
                                                                         : patience_for_computing;
}

Snapshot Inquiry::snapshot_since(std::uint32_t question) const {
    Snapshot snapshot = latest_;
    for (Rank rank = 0; rank < std::ssize(snapshot); ++rank) {
        RankView& state = snapshot[rank];
        if (sampled_for_[rank] < question) state.sample.reset();
        if (state.exit || (state.answer && state.answer->question < question)) state.answer.reset();
    }
    return snapshot;
}

}  // namespace chorus::launcher
