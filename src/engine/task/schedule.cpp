#include "engine/task/schedule.hpp"

#include <cxxabi.h>

#include <vector>

#include "engine/task/sequencer.hpp"

namespace chorus {

ErrorCode Task::code_of_current_exception() {
    try {
        throw;
    } catch (const std::exception& exception) {
        return code_of(exception);
    } catch (const abi::__forced_unwind&) {
        throw;
    } catch (...) {
        return record_error(Err::other, "a callback of the program has thrown an exception");
    }
}

void Schedule::after(Operation& part) {
    parts_.remove(part);
    if (&part == status_from_) status = std::exchange(status_from_, nullptr)->status;
    record(part.status.error);
    if (part.aborted() && !aborted()) [[unlikely]]
        abort_after(part.status.error);
    if (part.owned_by_schedule_) delete &part;
    if (--pending_ != resume_at_) return;
    resume_at_ = never;
    task_.handle_ || aborted() ? wake() : finish();  // A plain function has left nothing to resume or destroy.
}

/// The task must not go on, or it would pass on data that never came, and other ranks would take that for a result.
/// A continuation may only take note, so the task is destroyed when it would next be resumed.
void Schedule::abort_after(ErrorCode error) {
    aborted_ = true;
    abort_error_ = error;
    if (running_) return;
    worker.tasks.remove(*this);
    resume_at_ = never;
    wake();
}

void Schedule::resume(std::coroutine_handle<> where) {
    if (task_.handle_ && !task_.handle_.done() && !aborted()) {
        running_ = true;
        where.resume();
        running_ = false;
    }
    if (aborted()) [[unlikely]]
        return unwind();
    if (task_.handle_) {
        if (!task_.handle_.done()) return await_news();
        const ErrorCode thrown = task_.handle_.promise().error;
        if (thrown != 0) note_thrown(thrown);
        record(thrown);
        if (pending_ == 0) task_ = {};  // Else they may still use its arguments.
    }
    conclude();
}

void Schedule::note_thrown(ErrorCode thrown) {
    if (pending_ > 0) give_up(thrown);
    // A GPU's driver may fail in any round, which leaves a shared area out of step just as an abort does.
    if (sequencer != nullptr && class_of(thrown) == Err::buffer) std::exchange(sequencer, nullptr)->fail(thrown);
}

/// The task's variables have been destroyed, and the pending operations may have been using them.
void Schedule::give_up(ErrorCode thrown) const {
    worker.platform.end_job(text("{} (with messages in flight, so the job cannot go on)", describe(thrown)), false);
    std::abort();
}

void Schedule::review() {
    if (health_->revoked || member_ == all_members) {
        if (health_->failure != 0) abort(health_->failure);
    } else if (worker.failures.is_dead(member_)) {
        abort(code_of(Err::proc_failed));
    }
}

void Schedule::stop() {
    abort_error_ = status.error;
    worker.stir();
    if (!running_) unwind();
}

/// It runs again if it has had to wait for a part.
void Schedule::unwind() {
    worker.tasks.remove(*this);
    left_for_caller = false;
    resume_at_ = never;
    if (Sequencer* used = std::exchange(sequencer, nullptr)) used->fail(abort_error_);
    std::vector<Operation*> parts;
    for (Operation& part : parts_) parts.push_back(&part);
    for (Operation* part : parts) part->abort(abort_error_);
    status.error = abort_error_;
    if (pending_ == 0) task_ = {};
    conclude();
}

}  // namespace chorus
