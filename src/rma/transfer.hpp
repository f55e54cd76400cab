// The origin's side of an access to a served target.
#pragma once

#include <array>

#include "engine/progress/wait.hpp"
#include "engine/request/request.hpp"
#include "rma/frames.hpp"
#include "rma/window.hpp"

namespace chorus::rma {

struct Access {
    using Types = std::array<const Datatype*, 3>;

    /// Not an aggregate, which GCC would first clear with a string instruction that takes longer than a short put.
    Access(Action action, Rank rank, const Buffer& place = {}, const Buffer& operand = {}, const Buffer& result = {},
           const Types& types = {}, bool watched = false, const Update& update = {})
        : action(action),
          rank(rank),
          place(place),
          operand(operand),
          result(result),
          types(types),
          watched(watched),
          update(update) {}

    /// That of a compare-and-swap is on the caller's stack.
    void keep_short_operand(std::span<std::byte> room) {
        if (action != Action::update || operand.size() > std::ssize(room)) return;
        operand.pack(room.data());
        operand = {room.data(), operand.size()};
    }

    Action action;
    Rank rank;
    Buffer place;  ///< In the window, at the addresses of Target::base.
    Buffer operand;
    Buffer result;
    Types types;             ///< Those that the buffers need.
    bool watched;            ///< Somebody waits for its request, so a failure is reported there.
    bool confirmed = false;  ///< It is a put or an update of one frame, with no result, which the target answers.
    Update update;
};

/// Waits if too many are unfinished.
void make_room_for_access(Window& window);

inline void list_as_busy(Window& window, Rank rank) {
    if (!std::exchange(window.target(rank).listed_as_busy, true)) window.busy.push_back(rank);
}

/// Is done once the origin's buffers are free, which for an access with an answer is when that has come.
class Transfer final : public Request, Outgoing, public Links<Transfer> {
public:
    static Ref<Request> issue(Window& window, const Access& access);

    /// The fast path: sends a short put or update that has no answer outright, with no transfer, if it can go now.
    static bool at_once(Window& window, const Access& access);

    /// Whether an update of `place` is one frame, which a target can refuse whole.
    static bool fits_one_frame(Window& window, const Buffer& place);

    void describe(Needs& needs) const override;

    /// Whether the origin's buffers are free, although it is not done.
    [[nodiscard]] bool awaits_only_confirmation() const { return access_.confirmed && all_sent_; }

    /// For a window that is broken.
    static void abort_all(Window& window);

    static void on_answer(WindowService& service, const Arrival& answer);
    static void on_refusal(WindowService& service, const Arrival& refusal);

    /// As NetworkUser::place_for, for an answer.
    static std::byte* place_for(WindowService& service, const Arrival& answer);

private:
    class Outcome final : public Operation {
    public:
        explicit Outcome(Transfer& transfer) : transfer_(transfer) {}

    private:
        void stop() override { transfer_.stop(); }

        Transfer& transfer_;
    };

    Transfer(Window& window, const Access& access);

    void launch() override;
    bool emit(Endpoint& to) override;
    void emitted() override;
    void stage_command();
    void count_answer(Count bytes);
    void finish_if_done();
    void stop();
    [[nodiscard]] List<Transfer>& queue() const;
    [[nodiscard]] Endpoint& endpoint() const { return window_.comm->endpoint_at(access_.rank); }

    Window& window_;
    Access access_;
    std::array<Ref<const Datatype>, 3> types_;
    std::array<std::byte, 32> short_operand_;
    Outcome outcome_{*this};
    Flow flow_;
    Scratch staged_;  ///< The payload of the next command.
    Aint staged_address_ = 0;
    Count staged_due_ = 0;    ///< What the next command adds to `due_`.
    Count staged_bytes_ = 0;  ///< How much of the place the commands so far are about.
    Count step_ = Update::longest;
    Count answered_bytes_ = 0;
    Count due_ = 0;  ///< Bytes of answers, where one without data counts as one.
    Token token_ = 0;
    bool all_sent_ = false;
};

inline void wait_for(Window& window, const Request& transfer) {
    wait_until(window.worker, [&] { return transfer.done(); }, transfer);
}

/// The same for one that is watched, and throws its error.
inline void await(Window& window, Request& transfer) {
    wait_for(window, transfer);
    if (const ErrorCode error = transfer.collect().error; error != 0) throw error_with(error);
}

enum class Completion : std::uint8_t { local, remote };

/// Waits for the transfers that have been issued so far.
void complete(Window& window, Rank rank, Completion completion);
void complete_all(Window& window, Completion completion);

/// Fails if an access that nobody waits for has been refused or aborted since the last time, or the window is broken.
inline void report_failure(Window& window) {
    if (!window.failure) return;
    if (!window.broken()) throw Error(*std::exchange(window.failure, std::nullopt));
    window.syncs_until_poll = 0;  // So that the next flush comes here too.
    throw Error(window.comm->failure);
}

}  // namespace chorus::rma
