// The origin's side of an access to a served target.
#pragma once

#include <array>

#include "engine/request.hpp"
#include "engine/wait.hpp"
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

    Action action;
    Rank rank;
    Buffer place;  ///< In the window, at the addresses of Target::base.
    Buffer operand;
    Buffer result;
    Types types;   ///< Those that the buffers need.
    bool watched;  ///< Somebody waits for its request, so a refusal is reported there.
    Update update;
};

/// Is done once the origin's buffers are free, which for an access with an answer is when that has come.
class Transfer final : public Request, Outgoing {
public:
    /// Waits first if too many are unfinished.
    static Ref<Request> issue(Window& window, const Access& access);

    /// The fast path: sends a short put or update that has no answer outright, with no transfer, if it can go now.
    static bool at_once(Window& window, const Access& access);

    /// Whether an update of `place` is one frame, which a target can refuse whole.
    static bool fits_one_frame(const Buffer& place);

    void describe(Needs& needs) const override;

    /// Registers the frame handlers.
    static void set_up();

private:
    Transfer(Window& window, const Access& access);

    void launch() override;
    bool emit(Peer& peer) override;
    void emitted() override;
    void stage_command();
    void count_answer(Count bytes);
    void finish_if_done();
    [[nodiscard]] Buffer place_for(const Arrival& answer) const;
    static void on_refusal(const Arrival& arrival);

    Window& window_;
    Access access_;
    std::array<Ref<const Datatype>, 3> types_;
    std::array<std::byte, 32> short_operand_;
    Operation outcome_;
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

inline void wait_for(const Request& transfer) {
    wait_until([&] { return transfer.done(); }, transfer);
}

enum class Completion : std::uint8_t { local, remote };

/// Waits for the transfers that have been issued so far.
void complete(Window& window, Rank rank, Completion completion);
void complete_all(Window& window, Completion completion);

/// Fails if a target has refused an access since the last time.
inline void report_refusal(Window& window) {
    if (!window.refusal.empty()) fail(Err::rma_range, "{}", std::exchange(window.refusal, {}));
}

}  // namespace chorus::rma
