// How MPI_Waitany and its relatives learn that one of many operations is done, without looking at each.
#pragma once

#include "engine/operation.hpp"

namespace chorus {

/// A worker has one, which all threads share. A wait that ends leaves its other operations watched, because that costs
/// less than another pass over them. So what this says is a hint, and may be about another array.
class CompletionWatch final : Pinned, Continuation {
public:
    /// `operation` is not done, and has this position in an array. Fails if it has another continuation.
    [[nodiscard]] bool watch(Operation& operation, int position) {
        if (operation.continuation != this && operation.continuation != nullptr) return false;
        operation.continuation = this;
        operation.position = position;
        return true;
    }

    /// How many watched operations have finished.
    [[nodiscard]] std::uint64_t count() const { return count_; }
    [[nodiscard]] int latest_position() const { return latest_position_; }

private:
    void after(Operation& operation) override {
        ++count_;
        latest_position_ = operation.position;
    }

    [[nodiscard]] bool only_watches() const override { return true; }

    std::uint64_t count_ = 0;
    int latest_position_ = 0;
};

}  // namespace chorus
