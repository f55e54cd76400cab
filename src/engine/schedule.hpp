// Schedule: the operation that runs a Task, and owns the sends and receives that the task starts.
#pragma once

#include "base/call.hpp"
#include "engine/needs.hpp"
#include "engine/receive.hpp"
#include "engine/send.hpp"
#include "engine/task.hpp"

namespace chorus {

/// A failed send or receive does not stop the task, so that no peer is stranded; the schedule reports the first error.
class Schedule final : public Operation {
public:
    /// Runs `make_task()` up to its first pause. The engine does the rest.
    void start(auto make_task) {
        reset();
        try {
            task_ = make_task();
        } catch (const std::exception& exception) {
            if (pending_ > 0) give_up(code_of(exception));
            throw;
        }
        task_.handle_ ? resume(task_.handle_) : conclude();
    }

    void send(Peer& to, Envelope envelope, const Buffer& data) {
        if (!Send::at_once(to, envelope, data)) adopt(new Send(to, envelope, data)).start();
    }

    void receive(Envelope wanted, const Buffer& buffer, Count least = 0) {
        adopt(new Receive(wanted, buffer, least)).start();
    }

    /// The same, and the schedule reports that message's source, tag and size as its own.
    void receive_for_status(Envelope wanted, const Buffer& buffer) {
        Receive& receive = adopt(new Receive(wanted, buffer));
        status_from_ = &receive;
        receive.start();
    }

    /// Counts an operation that is kept elsewhere, and is not done, among the pending ones.
    void include(Operation& part) {
        part.schedule = this;
        ++pending_;
    }

    /// Cancels that receive, if nothing has matched it.
    void cancel() {
        if (status_from_ != nullptr) status_from_->cancel();
    }

    [[nodiscard]] bool has_transfers() const { return pending_ > 0; }

    void record(ErrorCode error) {
        if (status.error == 0) status.error = error;
    }

    struct Pending {
        [[nodiscard]] bool await_ready() const { return schedule->pending_ <= most; }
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
            watching->push(*schedule);
            ++watchers;
        }
        void await_resume() const {}

        Schedule* schedule;
        Condition* condition;
    };

    [[nodiscard]] Until until(Condition& condition) { return {this, &condition}; }

    /// For other things to await: the task stops at `where`, and goes on at the engine's next turn after wake().
    void pause(std::coroutine_handle<> where) { paused_ = where; }
    void wake() { ready->push(*this); }

    /// Resumes the tasks that can go on, and says whether there was one. It checks only a few conditions, in rotation,
    /// so that a turn of the engine takes constant time however many tasks wait.
    static bool resume_ready() { return (!ready->empty() || watchers > 0) && resume_all_ready(); }

    /// For a thread that is about to sleep, or to say that it is stalled. Says whether a task can go on.
    static bool check_all_conditions() { return watchers > conditions_per_turn && check_conditions(watchers); }

    /// For the child of a fork: the tasks are its parent's.
    static void forget_all();

    /// What a nonblocking or persistent collective is, for reports.
    struct Label {
        const char* call;
        const Comm* comm;
        int tag;
    };

    const Label* label = nullptr;
    Schedule* next = nullptr;  ///< In `ready` or `watching`.

    /// The call that does nothing but wait for it, if there is one. Only that call resumes the task, because the
    /// program expects a blocking call's callbacks on its own thread, where it may hold a lock or keep their state.
    const Call* caller = nullptr;
    bool left_for_caller = false;  ///< Another thread has found that the task can go on.
    void resume_for_caller() {
        if (std::exchange(left_for_caller, false)) resume(paused_);
    }

private:
    friend class Operation;

    template <class Part>
    Part& adopt(Part* part) {
        include(*part);
        part->owned_by_schedule_ = true;
        return *part;
    }

    static bool check_conditions(Count most);
    static bool resume_all_ready();
    void resume(std::coroutine_handle<> where);
    [[noreturn]] static void give_up(ErrorCode thrown);

    /// A task may leave its last operations to the schedule.
    void conclude() {
        if (pending_ == 0) return finish();
        resume_at_ = 0;
    }

    void part_finished(const Operation& part);

    static Immortal<Queue<Schedule>> ready;
    static Immortal<Queue<Schedule>> watching;
    static inline Count watchers = 0;

    static constexpr Count conditions_per_turn = 16;
    static constexpr int never = -1;

    Task task_;
    std::coroutine_handle<> paused_;
    Condition* condition_ = nullptr;
    Receive* status_from_ = nullptr;
    int pending_ = 0;
    int resume_at_ = never;
};

}  // namespace chorus
