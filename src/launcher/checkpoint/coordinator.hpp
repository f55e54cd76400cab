// The front end's part in checkpoints and in a restart. It takes requests, orders one step at a time (CheckpointStep),
// and waits for the answer of every host before the next. A refusal at any step leads to `resume`.
#pragma once

#include <map>

#include "launcher/checkpoint/folder.hpp"
#include "launcher/checkpoint/saved_job.hpp"
#include "launcher/common/verdict.hpp"
#include "tools/deadlock/report/inquiry.hpp"

namespace chorus::launcher {

/// As EX_TEMPFAIL: the job is neither finished nor lost.
inline constexpr int status_checkpointed = 75;

class CheckpointCoordinator : Pinned {
public:
    CheckpointCoordinator(EventLoop& loop, const Options& options, const JobMap& map, Console& console,
                          Verdict& verdict, Inquiry& inquiry);

    /// For the front end to give, if there is one.
    [[nodiscard]] bool order_due() const { return order_due_; }
    CheckpointOrder take_order();

    void hear(const CheckpointAnswer& answer);

    /// Says whether the signal has asked for a checkpoint, and so is not for the job.
    bool takes(Signal signal);

    /// Whether the ranks have been restored, if they had to be, and can have their input.
    [[nodiscard]] bool ranks_run() const { return !restarting_; }

    /// There are no more checkpoints after either, and one that is under way is given up.
    void rank_ended(const Exit& exit);
    void job_ended();

private:
    struct Request {
        std::string folder;
        bool stops = false;
        int signal = 0;     ///< That was to end the job, and does so if the checkpoint fails.
        Descriptor caller;  ///< Of `chorus checkpoint`. Without one, mpiexec tells the outcome.
    };

    void warn_if_impossible();
    void open_socket();
    void admit();
    void wait_for_next();
    void begin(Request request);
    void order(CheckpointStep step);
    void advance();
    void commit();
    void finish();
    void reply(const Request& request, const std::string& failure);

    EventLoop& loop_;
    const Options& options_;
    const JobMap& map_;
    Console& console_;
    Verdict& verdict_;
    Inquiry& inquiry_;
    std::string obstacle_;  ///< To all checkpoints of this job.
    std::string last_failure_;
    std::map<std::string, CheckpointFolder> folders_;  ///< All that the job has used, by their real paths.

    std::optional<Request> request_;  ///< Under way.
    std::optional<Request> queued_;   ///< By a signal that has come meanwhile.
    CheckpointOrder order_{};
    bool order_due_ = false;
    bool on_network_;
    bool restarting_ = false;
    bool ranks_have_let_go_ = false;
    std::size_t answers_due_ = 0;
    Count balance_ = 0;
    std::string failure_;
    Nanoseconds began_ = 0;

    Alarm opening_;
    Alarm next_checkpoint_;
    std::optional<Watch> listener_;
    std::optional<Watch> caller_;  ///< Until it has said what it wants.
};

}  // namespace chorus::launcher
