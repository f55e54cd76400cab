// Asking every rank of the job what it is doing, and gathering the answers.
#pragma once

#include <functional>
#include <list>
#include <optional>

#include "launcher/common/messages.hpp"
#include "os/event_loop.hpp"
#include "tools/deadlock/answer.hpp"

namespace chorus::launcher {

/// What mpiexec knows of a rank.
struct RankView {
    std::string host;                    ///< Empty if the job has only one.
    std::optional<Exit> exit;            ///< If it has one, the rest is out of date.
    std::optional<StatusSample> sample;  ///< Unset if its host has not answered.
    std::optional<RankAnswer> answer;    ///< Unset if it has not.

    [[nodiscard]] bool stopped() const { return sample && (sample->state == 'T' || sample->state == 't'); }
};

/// By rank. All that it holds was found after one question had been asked.
using Snapshot = std::vector<RankView>;

class Inquiry : Pinned {
public:
    using Recipient = std::function<void(const Snapshot&)>;

    Inquiry(EventLoop& loop, std::vector<std::string> host_of_each_rank, std::function<void(Question)> ask_hosts);

    /// Calls `recipient` from the loop, once all ranks have answered that are likely to.
    void ask(Recipient recipient);

    /// Has the ranks send what they have recorded for --profile and --trace. The job is to be ended after that.
    void ask_for_records();
    [[nodiscard]] bool awaits_records() const;

    /// Their recipients are never called.
    void drop_questions() { open_.clear(); }

    void hear(const Exit& exit);
    void hear(const StatusSamples& all);
    void hear(Rank rank, RankAnswer answer);
    void hear_of_records(Rank rank);

    std::uint32_t questions = 0;  ///< How many have been asked.

private:
    struct Open {
        std::uint32_t question;
        Nanoseconds asked;
        Recipient recipient;
        Rank awaited = 0;  ///< Those before it have answered or are overdue, so no review looks at them again.
    };

    void review_soon();
    void review();
    [[nodiscard]] Nanoseconds patience_for(Rank rank, std::uint32_t question) const;
    [[nodiscard]] Snapshot snapshot_since(std::uint32_t question) const;

    EventLoop& loop_;
    std::function<void(Question)> ask_hosts_;
    Snapshot latest_;
    std::vector<std::uint32_t> sampled_for_;  ///< By rank: a question.
    std::uint32_t question_for_records_ = 0;
    std::vector<bool> sent_records_;  ///< By rank.
    std::list<Open> open_;
    Alarm review_soon_;  ///< One review serves for all the news of a turn.
    Alarm patience_ends_;
};

}  // namespace chorus::launcher
