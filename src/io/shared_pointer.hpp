// A file's shared pointer. It is a word in rank 0's memory, so it needs neither a file nor the file system's locks.
#pragma once

#include <atomic>

#include "io/arbiter.hpp"
#include "transport/shm/arena.hpp"

namespace chorus {

/// If all ranks share memory they change the word themselves. Otherwise they ask rank 0.
class SharedPointer : Pinned {
public:
    /// Collective.
    SharedPointer(Team& team, Count position);

    /// Only once no rank uses it any more.
    ~SharedPointer();

    /// Both return the position before. Only rank 0 may replace it.
    Count advance(Count etypes);
    Count replace(Count position) { return word_->position.exchange(position); }

private:
    struct Word {
        std::atomic<Count> position;
        std::uint64_t owner;  ///< The team's name.
    };

    [[nodiscard]] Word* word_in(Arena::Offset block) const;

    const Comm& comm_;
    Worker& worker_;
    Word* word_ = nullptr;     ///< Null on a rank that has to ask.
    Arena::Offset block_ = 0;  ///< On rank 0, if the word is in shared memory.
    Word private_word_;
    Arbiter arbiter_;
};

}  // namespace chorus
