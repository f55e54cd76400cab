#include "io/atomicity.hpp"

#include "io/region.hpp"

namespace chorus {

void Atomicity::set(bool on) {
    team_.require_same(on ? 1 : 0, "flag");
    if (on && !mutex_ && !locks_reach_every_rank()) {
        auto mutex = std::make_unique<Arbiter>(team_, Arbiter::Purpose::mutex);
        team_.all_do([&] {
            if (team_.rank() == 0) mutex->provide([this](Arbiter::Asker asker, Count step) { serve(asker, step); });
        });
        mutex_ = std::move(mutex);
    }
    on_ = on;
    storage_.atomic = on && !mutex_;
}

/// Rank 0 locks a byte, and the others look for that lock. The byte lies beyond all data, and is the team's own,
/// because another team may have the same file open.
bool Atomicity::locks_reach_every_rank() {
    const Count byte = Region::farthest + 1 + static_cast<Count>(team_.name % (Region::farthest / 2));
    if (!team_.first_does([&] { return storage_.lock_byte(byte); })) return false;
    const bool first = team_.rank() == 0;
    const bool found = team_.all_find([&] { return first || storage_.locked_by_another(byte); });
    if (first) storage_.unlock_byte(byte);
    return found;
}

void Atomicity::serve(Arbiter::Asker asker, Count step) {
    if (step == lock) {
        queue_.push_back(asker);
        if (queue_.size() == 1) asker.answer(0);
        return;
    }
    const auto leaving = step == withdraw ? std::ranges::find(queue_, asker) : queue_.begin();
    if (leaving == queue_.end() || leaving->endpoint != asker.endpoint)
        fail(Err::other, "a frame returns a mutex that is not held");
    if (step == unlock) asker.answer(0);
    const bool held = leaving == queue_.begin();
    queue_.erase(leaving);
    if (held && !queue_.empty()) queue_.front().answer(0);
}

}  // namespace chorus
