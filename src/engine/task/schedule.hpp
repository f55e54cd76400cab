// Schedule: the operation that runs a Task, and owns the sends and receives that the task starts.
#pragma once

#include "engine/progress/call.hpp"
#include "engine/protocol/receive.hpp"
#include "engine/protocol/send.hpp"
#include "engine/task/task.hpp"

namespace chorus {

class Sequencer;

/// A failed send or receive does not stop the task, so that no peer is stranded; the schedule reports the first error.
/// Aborting the schedule aborts them all, and destroys the task where it has paused. A part that is aborted, by either
/// side, aborts the schedule.
class Schedule final : public Operation, public Links<Schedule>, public Links<Health>, Continuation {
public:
    explicit Schedule(Worker& worker) : worker(worker) {}
    ~Schedule() override {
        if (List<Schedule, Health>::is_listed(*this)) health_->dependents.remove(*this);
    }

    static constexpr PeerId all_members = -1;
    static constexpr PeerId no_member = -2;

    /// For its task, which must do nothing more if this returns false. The schedule is aborted, now or later, if the
    /// communicator is revoked or `member` dies. It can have only one such communicator, which must outlast it.
    [[nodiscard]] bool depend_on(Health& health, PeerId member = all_members) {
        health_ = &health;
        member_ = member;
        if (health.failure != 0 || member != all_members) [[unlikely]]
            review();
        return !aborted();
    }
    void review();

    /// Runs `make_task()` up to its first pause. The worker does the rest.
    void start(auto make_task) {
        reset();
        running_ = true;
        try {
            task_ = make_task();
        } catch (const std::exception& exception) {
            running_ = false;
            note_thrown(code_of(exception));
            throw;
        }
        running_ = false;
        if (task_.handle_ || aborted()) return resume(task_.handle_);
        conclude();
    }

    void send(Endpoint& to, Envelope envelope, const Buffer& data) {
        if (!Send::at_once(to, envelope, data)) adopt(new Send(to, envelope, data)).start();
    }

    /// The same, and says whether it is complete already.
    bool send_and_test(Endpoint& to, Envelope envelope, const Buffer& data) {
        if (Send::at_once(to, envelope, data)) return true;
        Send& send = adopt(new Send(to, envelope, data));
        send.owned_by_schedule_ = false;  // Or after() would delete it before we have looked.
        send.start();
        send.owned_by_schedule_ = List<Operation>::is_listed(send);
        if (send.owned_by_schedule_) return false;
        delete &send;
        return true;
    }

    void receive(Envelope wanted, const Buffer& buffer, Fit fit = Fit::up_to) {
        adopt(new Receive(worker, wanted, buffer, fit)).start();
    }

    /// The same, and the schedule reports that message's source, tag and size as its own.
    void receive_for_status(Worker& messenger, Envelope wanted, const Buffer& buffer) {
        Receive& receive = adopt(new Receive(messenger, wanted, buffer));
        status_from_ = &receive;
        receive.start();
    }

    /// Counts an operation that is kept elsewhere, and is not done, among the pending ones.
    void include(Operation& part) {
        part.continuation = this;
        parts_.push(part);
        ++pending_;
    }

    /// Cancels that receive, if nothing has matched it.
    void cancel() {
        if (status_from_ != nullptr) status_from_->cancel();
    }

    /// The pending operations.
    [[nodiscard]] const List<Operation>& parts() const { return parts_; }

    void record(ErrorCode error) {
        if (status.error == 0) status.error = error;
    }

    struct Pending {
        [[nodiscard]] bool await_ready() const { return schedule->pending_ <= most && !schedule->aborted(); }
        void await_suspend(std::coroutine_handle<> task) const {
            schedule->paused_ = task;
            schedule->resume_at_ = most;
        }
        void await_resume() const {}

        Schedule* schedule;
        int most;
    };

    /// Pauses the task until at most this many of its sends and receives are pending.
    [[nodiscard]] Pending pending(int most = 0) { return {this, most}; }

    /// Something that no frame announces, such as a flag in shared memory. Whoever brings it about rings our doorbell.
    class Condition {
    public:
        virtual bool holds() = 0;

    protected:
        ~Condition() = default;
    };

    struct Until {
        [[nodiscard]] bool await_ready() const { return condition->holds(); }
        void await_suspend(std::coroutine_handle<> task) const {
            schedule->paused_ = task;
            schedule->condition_ = condition;
            schedule->worker.tasks.add_watching(*schedule);
        }
        void await_resume() const {}

        Schedule* schedule;
        Condition* condition;
    };
    [[nodiscard]] Until until(Condition& condition) { return {this, &condition}; }

    /// For other things to await: the task stops at `where`, and goes on at the worker's next poll after wake().
    void pause(std::coroutine_handle<> where) { paused_ = where; }
    void wake() { worker.tasks.add_ready(*this); }

    void resume_for_caller() {
        if (std::exchange(left_for_caller, false)) resume(paused_);
    }

    /// What a nonblocking or persistent collective is, for reports.
    struct Label {
        const char* call;
        const Comm* comm;
        int tag;
    };

    Worker& worker;
    const Label* label = nullptr;

    /// The first from which the task has taken a number, which fails if the task is aborted.
    Sequencer* sequencer = nullptr;

    /// The call that does nothing but wait for it, if there is one. Only that call resumes the task, because the
    /// program expects a blocking call's callbacks on its own thread, where it may hold a lock or keep their state.
    const Call* caller = nullptr;
    bool left_for_caller = false;  ///< Another thread has found that the task can go on.

    /// The task neither calls the program nor awaits a Condition, so the progress thread may always resume it.
    bool unattended = false;

private:
    friend class TaskQueue;

    static constexpr int never = -1;

    template <class Part>
    Part& adopt(Part* part) {
        include(*part);
        part->owned_by_schedule_ = true;
        return *part;
    }

    void resume(std::coroutine_handle<> where);
    void note_thrown(ErrorCode thrown);
    [[noreturn]] void give_up(ErrorCode thrown) const;

    /// A task may leave its last operations to the schedule.
    void conclude() {
        if (pending_ == 0) return finish();
        resume_at_ = 0;
        await_news();
    }

    /// For when it is left unfinished. Most short collectives never are, and so spare themselves the list.
    void await_news() {
        if (health_ == nullptr || List<Schedule, Health>::is_listed(*this)) return;
        health_->dependents.push(*this);
        if (worker.failures.any()) [[unlikely]]
            review();
    }

    void after(Operation& part) override;
    void stop() override;
    void abort_after(ErrorCode error);
    void unwind();

    bool running_ = false;  ///< The task is not paused, so whoever else sees this runs inside one of its callbacks.
    ErrorCode abort_error_ = 0;
    int pending_ = 0;
    int resume_at_ = never;
    PeerId member_ = all_members;
    Health* health_ = nullptr;
    Task task_;
    std::coroutine_handle<> paused_;
    Condition* condition_ = nullptr;  ///< Set while it is watched.
    Receive* status_from_ = nullptr;
    List<Operation> parts_;
};

}  // namespace chorus
