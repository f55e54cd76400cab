// A collective call in a form that the seed chooses: blocking, nonblocking or persistent. It is used like this:
//
//     Call call(step, FORMS(Bcast, Ibcast), arguments before the communicator...);
//     while (call.next_round()) {
//         fill the buffers;
//         co_await call.run();
//         check them;
//     }
#pragma once

#include <functional>

#include "random/step.hpp"

#define FORMS(name, nonblocking) "MPI_" #name, MPI_##name, MPI_##nonblocking, MPI_##name##_init

namespace test {

class Call {
public:
    template <class Blocking, class Nonblocking, class Persistent, class... Arguments>
    Call(Step& step, const std::string& name, Blocking blocking, Nonblocking nonblocking, Persistent persistent,
         Arguments... arguments)
        : step_(step), rounds_left_(step.random.pick({1, 1, 2})) {
        MPI_Comm comm = step.comm.handle;
        MPI_Request* request = request_.data();
        const int form = step.random.below(3);
        step.note(std::array{"blocking ", "nonblocking ", "persistent "}[form] + name);
        switch (form) {
            case 0: start_ = [=] { blocking(arguments..., comm); }; break;
            case 1:
                start_ = [=] { nonblocking(arguments..., comm, request); };
                pauses_ = true;
                break;
            default:
                persistent(arguments..., comm, MPI_INFO_NULL, request);
                start_ = [=] { MPI_Start(request); };
                pauses_ = true;
                ++rounds_left_;
        }
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    ~Call() {
        if (request_[0] != MPI_REQUEST_NULL) MPI_Request_free(request_.data());
    }

    bool next_round() {
        ++step_.round;
        return rounds_left_-- > 0;
    }

    /// Other steps run while a nonblocking or persistent call is under way.
    struct Completion {
        Call* call;

        bool await_ready() const { return !call->pauses_; }
        void await_suspend(std::coroutine_handle<>) const {}
        void await_resume() const {
            if (call->pauses_) call->step_.complete(call->request_);
        }
    };

    Completion run() {
        start_();
        return {this};
    }

private:
    Step& step_;
    int rounds_left_;
    bool pauses_ = false;
    std::vector<MPI_Request> request_{MPI_REQUEST_NULL};
    std::function<void()> start_;
};

}  // namespace test
