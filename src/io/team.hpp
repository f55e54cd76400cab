// The ranks that have a file open, and how they agree on values and on failure.
#pragma once

#include <array>
#include <cstring>
#include <functional>

#include "coll/combine.hpp"
#include "coll/select/selection.hpp"
#include "engine/task/sequencer.hpp"

namespace chorus {

/// Its collective calls run one at a time, in the order in which they were made, which is the same on every rank. So
/// each can take tags, and sequence numbers for the shared area, as it goes.
class Team : Pinned {
public:
    Team(Comm& parent, std::string_view filename);

    [[nodiscard]] Rank rank() const { return comm->rank(); }
    [[nodiscard]] int size() const { return comm->size(); }
    [[nodiscard]] bool shares_memory() const { return comm->group->shares_memory(); }

    /// Whether a call has been aborted, after which this rank cannot tell where the others are.
    [[nodiscard]] bool failed() const { return sequencer_.failed(); }

    /// A call's place in the queue. It comes once the earlier calls have ended, and must be waited for.
    class Place : Pinned {
    public:
        explicit Place(Team& team) : sequencer_(team.sequencer_), number_(sequencer_.take()) {}
        ~Place() { sequencer_.end(); }
        [[nodiscard]] bool has_come() const { return sequencer_.has_come(number_); }
        [[nodiscard]] Sequencer::Wait wait(Schedule& schedule) const {
            schedule.sequencer = &sequencer_;
            return sequencer_.wait(schedule, number_);
        }

    private:
        Sequencer& sequencer_;
        Sequencer::Number number_;
    };

    /// For the next step of the call whose place has come.
    Collective next_step(Schedule& schedule) const;

    /// Such a step: an allreduce or a scan, in place.
    Task combine(Schedule& schedule, const Catalog<Array, Array, Reduction>& operation, Numbers numbers) const;

    /// Such a step: each of `words` but the first, which is for errors, becomes its largest value on any rank. If any
    /// rank has failed, it fails on all.
    Task keep_largest(Schedule& schedule, std::span<std::uint64_t> words, ErrorCode own) const;

    // Whole blocking calls, in which every rank does `work`. If any fails, all do.

    /// Each learns what it returned on the rank `teller`.
    template <class Work>
    auto all_learn(Work work, Rank teller = 0) {
        using Value = decltype(work());
        std::array<std::uint64_t, 1 + divide_up(sizeof(Value), sizeof(std::uint64_t))> words{};
        keep_largest(words, [&] {
            Value value = work();
#if __has_builtin(__builtin_clear_padding)
            __builtin_clear_padding(&value);  // Or valgrind would report it on its way into a socket.
#endif
            if (rank() == teller) std::memcpy(&words[1], &value, sizeof value);
        });
        return load<Value>(&words[1]);
    }

    void all_do(const std::function<void()>& work);

    /// Only rank 0 works, and all get its result.
    auto first_does(auto work) {
        return all_learn([&] { return rank() == 0 ? work() : decltype(work()){}; });
    }

    /// Whether it returned true on every rank.
    bool all_find(const std::function<bool()>& work);

    /// Collective. The sum of `number` on this rank and all before it.
    Count running_total(Count number);

    /// Collective. Fails unless every rank has the same `value` for the `argument`.
    void require_same(Count value, const char* argument);

    const Ref<Comm> comm;
    const std::uint64_t name;  ///< The same on all its ranks, and no other team's, not even a sibling's.

private:
    void await_place(const Place& place);

    /// `work` fills in all but the first of `words`.
    void keep_largest(std::span<std::uint64_t> words, const std::function<void()>& work);

    Task fail_with(Schedule& schedule, Rank culprit, ErrorCode culprits, ErrorCode own) const;

    mutable Schedule::Label step_{};  ///< The latest, for reports.
    Sequencer sequencer_;
};

}  // namespace chorus
