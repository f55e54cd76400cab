// What the steps of a program are made of: activities, which use a communicator, and constructors, which make more.
//
// To add a kind of either, write its function and give it a row in the table at the end of its file.
//
// No program can deadlock, because all ranks take the steps, and resume paused activities, in one order. So the
// earliest unfinished piece of work always has all of its members. An activity keeps that true by two rules:
//   - all members pause equally often;
//   - what it does between two pauses waits only for what members do before the second one.
#pragma once

#include <coroutine>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "random/communicator.hpp"
#include "random/random.hpp"

namespace test {

using Value = unsigned;
using Values = std::vector<Value>;

struct Step {
    const Communicator& comm;
    Random random;        ///< For shared choices: all members must draw from it alike. Siblings start with the same.
    Random own;           ///< For choices that concern only this process.
    Random identity;      ///< Of the seed, thread, step and communicator.
    std::string name;     ///< Of the seed, thread and step. Siblings have the same.
    MPI_Session session;  ///< This thread's.
    int round = 0;        ///< An activity that repeats itself counts here, to get new data.
    std::string detail;

    /// Says, for a failure's message, what the activity is doing now.
    void note(const std::string& what);

    /// What the process `from` provides under `label`. Any member can work it out.
    Values data(int from, int label, int length) const;

    /// A shared choice of a number of values: mostly a few, and at times enough for each protocol of long messages.
    int any_length(int limit = 80'000);

    /// Completes the requests with one of the wait and test calls, with callbacks, or in an event loop.
    std::vector<MPI_Status> complete(std::vector<MPI_Request>& requests);
};

/// A coroutine that the members of a communicator run. At `co_await other_steps` it pauses, with whatever it has under
/// way, while the program goes on.
class Activity {
public:
    struct promise_type {
        Activity get_return_object() { return Activity(std::coroutine_handle<promise_type>::from_promise(*this)); }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::terminate(); }
    };

    Activity(Activity&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}
    ~Activity() {
        if (frame_) frame_.destroy();
    }

    void resume() { frame_.resume(); }
    bool done() const { return frame_.done(); }

private:
    explicit Activity(std::coroutine_handle<> frame) : frame_(frame) {}

    std::coroutine_handle<> frame_;
};

constexpr std::suspend_always other_steps;

/// What a constructor returns. Every rank runs it, to keep its model whole, but only members call MPI.
struct Made {
    Siblings children;
    MPI_Comm handle = MPI_COMM_NULL;  ///< Of the child that this process is in.
};

enum Trait {
    /// Sends or receives on the communicator itself. All use the same few tags, so that a message that strays to
    /// another communicator gets matched there. So on each communicator only one such step is under way at a time.
    uses_tags = 1,
    /// A constructor that only the members of the new communicators call.
    members_only = 2,
};

/// A row of a table.
template <class Result>
struct Kind {
    std::string name;
    Result (*run)(Step&);
    int weight;  ///< How often it is chosen.
    bool (*suits)(const Communicator&);
    int traits = 0;
};

using ActivityKind = Kind<Activity>;
using ConstructorKind = Kind<Made>;

bool add_activities(const std::vector<ActivityKind>& rows);
bool add_constructors(const std::vector<ConstructorKind>& rows);
const std::vector<ActivityKind>& activities();
const std::vector<ConstructorKind>& constructors();

inline bool any_comm(const Communicator&) { return true; }
inline bool intra(const Communicator& comm) { return !comm.is_inter(); }
inline bool inter(const Communicator& comm) { return comm.is_inter(); }

}  // namespace test
