#include "launcher/checkpoint/coordinator.hpp"

#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "base/encoding.hpp"
#include "base/printable.hpp"
#include "launcher/checkpoint/criu.hpp"
#include "launcher/common/signals.hpp"
#include "launcher/common/words.hpp"
#include "os/local_socket.hpp"
#include "process/parameters.hpp"
#include "runtime/status_socket.hpp"

namespace chorus::launcher {
namespace {

/// What mpiexec itself has gathered for these would be lost.
std::string obstacle_in(const Options& options) {
    if (options.spawned_by != 0) return "it has been spawned by another job";
    const bool watched = options.check || !options.profile.empty() || !options.trace.empty();
    return watched || options.debugged_rank >= 0 ? "it runs under --check, --profile, --trace or --gdb" : "";
}

std::string as_one_word(const std::string& path) {
    return path.find_first_of(" \t\"'\\$`&|;<>()*?[]{}!#") != std::string::npos ? quoted_for_shell(path) : path;
}

/// So that a job does not take its own lock for another's.
std::string real_path_of(const std::string& folder) {
    if (access(folder.c_str(), F_OK) != 0) make_private_folder(folder);
    std::array<char, PATH_MAX> path{};
    if (realpath(folder.c_str(), path.data()) == nullptr) fail_system(text("reach {}", folder));
    return path.data();
}

}  // namespace

CheckpointCoordinator::CheckpointCoordinator(EventLoop& loop, const Options& options, const JobMap& map,
                                             Console& console, Verdict& verdict, Inquiry& inquiry)
    : loop_(loop),
      options_(options),
      map_(map),
      console_(console),
      verdict_(verdict),
      inquiry_(inquiry),
      obstacle_(obstacle_in(options)),
      on_network_(map.hosts.size() > 1),
      restarting_(map.spec.restarts) {
    loop.set(opening_, now() + sockets_open_after, [this] { open_socket(); });
    // A folder that will not do is found out now, and not when the time limit has come.
    for (const std::string& folder : {options.restart.folder, options.checkpoints.folder}) {
        if (folder.empty()) continue;
        const std::string path = real_path_of(folder);
        folders_.try_emplace(path, path);
    }
    if (!restarting_) {
        if (!options.checkpoints.folder.empty()) warn_if_impossible();
        wait_for_next();
        return;
    }
    inquiry.questions = options.restart.questions;
    order_.folder = options.restart.checkpoint;
    order(CheckpointStep::prepare);
}

void CheckpointCoordinator::warn_if_impossible() try {
    if (!obstacle_.empty()) fail(Err::other, "{}", obstacle_);
    if (map_.own_host >= 0) static_cast<void>(Criu());
} catch (const Error& error) {
    console_.say(text("warning: the job will have no checkpoints: {}", error.what()));
    last_failure_ = error.what();
}

void CheckpointCoordinator::open_socket() {
    Descriptor socket = listen_locally(own_socket_name(checkpoint_socket_prefix()));
    if (!socket) return;
    listener_.emplace(loop_, std::move(socket), EPOLLIN, [this](std::uint32_t /*events*/) {
        admit();
        return true;
    });
}

void CheckpointCoordinator::admit() {
    Descriptor caller = accept_locally(**listener_);
    if (!caller) {
        if (errno != EAGAIN && errno != ECONNABORTED) listener_.reset();  // It would stay readable for ever.
        return;
    }
    listener_->pause();
    caller_.emplace(loop_, std::move(caller), EPOLLIN, [this](std::uint32_t /*events*/) {
        const std::optional<LocalMessage> message = receive_locally(**caller_, false);
        Descriptor socket = caller_->release();
        if (listener_) listener_->resume();
        if (message) begin({message->bytes.substr(1), message->bytes[0] == and_stop, 0, std::move(socket)});
        return true;
    });
}

void CheckpointCoordinator::wait_for_next() {
    const CheckpointOptions& wanted = options_.checkpoints;
    if (wanted.interval == 0 || request_ || restarting_ || !obstacle_.empty() || next_checkpoint_.is_set()) return;
    loop_.set(next_checkpoint_, now() + std::min(wanted.interval, INT64_MAX - now()), [this, &wanted] {
        if (!request_) begin({wanted.folder});
    });
}

bool CheckpointCoordinator::takes(Signal signal) {
    const auto is_for_signal = [](const std::optional<Request>& request) { return request && request->signal != 0; };
    // The second time, a signal that ends jobs does that at once.
    if (signal.number != options_.checkpoints.signal || is_for_signal(request_) || is_for_signal(queued_) ||
        verdict_.must_end() || (restarting_ && ends_job(signal.number)))
        return false;
    const bool ends = ends_job(signal.number);
    Request request{options_.checkpoints.folder, ends, ends ? signal.number : 0};
    if (request_ || restarting_) {
        queued_ = std::move(request);
    } else {
        begin(std::move(request));
    }
    return true;
}

void CheckpointCoordinator::begin(Request request) {
    try {
        if (!obstacle_.empty()) fail(Err::other, "{}", obstacle_);
        if (verdict_.must_end()) fail(Err::other, "it is ending");
        if (request_ || restarting_)
            fail(Err::other, "{} is under way", request_ ? "another checkpoint" : "its restart");
        request.folder = real_path_of(request.folder);
        order_.folder = folders_.try_emplace(request.folder, request.folder).first->second.begin();
    } catch (const Error& error) {
        reply(request, error.what());
        wait_for_next();
        return;
    }
    request_ = std::move(request);
    began_ = now();
    order(CheckpointStep::hold);
}

void CheckpointCoordinator::order(CheckpointStep step) {
    order_.step = step;
    ++order_.number;
    order_due_ = true;
    answers_due_ = map_.hosts.size();
    balance_ = 0;
}

CheckpointOrder CheckpointCoordinator::take_order() {
    order_due_ = false;
    return order_;
}

void CheckpointCoordinator::hear(const CheckpointAnswer& answer) {
    if (answer.number != order_.number || answers_due_ == 0 || verdict_.must_end()) return;
    if (failure_.empty()) failure_ = answer.refusal;
    balance_ += answer.balance;
    on_network_ |= answer.holds_ranks;
    if (--answers_due_ == 0) advance();
}

void CheckpointCoordinator::advance() {
    using enum CheckpointStep;
    const CheckpointStep step = order_.step;
    if (restarting_ && !failure_.empty()) return verdict_.end_job(1, "cannot restart the job: " + failure_);
    if (step == resume || step == restart) return finish();
    if (step == save && failure_.empty()) commit();
    const Parameter& timeout = parameter("checkpoint_timeout");
    if (step == drain && balance_ != 0 && now() - began_ > timeout.number)
        failure_ = text("its messages have not all arrived within {}={}", timeout.variable(), timeout.value);
    if (!failure_.empty()) return order(resume);
    switch (step) {
        // No rank polls between two rounds, so a sum of zero is exact.
        case hold:
        case drain: ranks_have_let_go_ = balance_ == 0; return order(balance_ == 0 ? checkpoint : drain);
        case checkpoint: return order(freeze);
        case freeze: return order(save);
        case prepare: return order(restore);
        case restore: return order(restart);
        default: break;
    }
    if (!request_->stops) return order(resume);
    verdict_.end_job(status_checkpointed, text("the job is saved and stopped; continue it with `chorus restart {}`",
                                               printable(as_one_word(request_->folder))));
    order(terminate);
}

void CheckpointCoordinator::commit() {
    try {
        SavedJob saved = SavedJob::of(options_, map_);
        saved.questions = inquiry_.questions;
        write_private_file(order_.folder + "/job", encoded(saved));
        folders_.at(request_->folder).commit(saved.details());
    } catch (const Error& error) {
        failure_ = error.what();
    }
}

void CheckpointCoordinator::finish() {
    restarting_ = ranks_have_let_go_ = false;
    answers_due_ = 0;
    if (const std::optional<Request> request = std::exchange(request_, {})) {
        folders_.at(request->folder).abandon();
        reply(*request, std::exchange(failure_, {}));
    }
    wait_for_next();
    if (queued_) begin(*std::exchange(queued_, {}));
}

void CheckpointCoordinator::reply(const Request& request, const std::string& failure) {
    const std::string line = failure.empty() ? text("the job is saved in {}", printable(request.folder))
                                             : "cannot checkpoint the job: " + failure;
    if (request.caller) {
        send_locally(*request.caller,
                     ((failure.empty() ? was_saved : was_refused) + line).substr(0, LocalMessage::longest));
    } else if (request.signal != 0 && !failure.empty()) {
        verdict_.end_job(status_for(request.signal),
                         text("ending the job on {}; {}", describe_signal(request.signal), line));
    } else if (!request.stops && (std::exchange(last_failure_, failure) != failure || failure.empty())) {
        console_.say(line);
    }
}

void CheckpointCoordinator::rank_ended(const Exit& exit) {
    if (!obstacle_.empty()) return;
    obstacle_ = text("rank {} has ended", exit.rank);
    next_checkpoint_.cancel();
    if (verdict_.must_end()) return;
    if (exit.survivable && !options_.checkpoints.folder.empty())
        console_.say("warning: the job will have no more checkpoints: " + obstacle_);
    // The others would wait for ever for its new address.
    if ((ranks_have_let_go_ || restarting_) && on_network_ && exit.phase != RankState::Phase::finished)
        return verdict_.end_job(1, text("rank {} has ended in the middle of a checkpoint", exit.rank));
    if (!request_) return;
    if (order_.step != CheckpointStep::resume) {
        failure_ = obstacle_;
        order(CheckpointStep::resume);
    }
    finish();  // Its host may not be there to answer.
}

void CheckpointCoordinator::job_ended() {
    listener_.reset();
    opening_.cancel();
    next_checkpoint_.cancel();
    if (request_) folders_.at(request_->folder).abandon();
    folders_.clear();  // Before the reply, after which a restart may follow at once.
    const bool saved = order_.step == CheckpointStep::terminate;
    if (request_ && request_->caller) reply(*request_, saved ? "" : "it has ended");
    request_.reset();
}

}  // namespace chorus::launcher
