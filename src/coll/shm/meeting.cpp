// The parts of a shared area's barrier that are not inline: waking the others, and meeting in a tree.
#include <ranges>

#include "coll/shm/shared_area.hpp"

namespace chorus {

void SharedArea::after_release() const {
    if (meeting != Meeting::flags) observe(&header().rounds_complete, 1, Access::write);
    // A blocking call looks at the others' flags straight away, and this would only hold that up.
    if (meeting == Meeting::flags && purpose_ == for_overlap) __builtin_prefetch(&head(round_ + 1, rank_), 1);
    Platform& platform = group_.worker.platform;
    for (Doorbell* doorbell : doorbells_) doorbell->ring(platform);
}

/// Holds once a team's other members have arrived, or once its leader has released it.
class SharedArea::Flags final : public Schedule::Condition {
public:
    enum Kind : bool { arrivals, release };

    Flags(const SharedArea& area, const Ranks& team, Kind kind) : area_(area), team_(team), kind_(kind) {}

    bool holds() override {
        if (kind_ == release) return is_up(area_.seat(team_[1]).release);
        // All are read even if one is not up, so that their cache lines travel at the same time.
        bool all = true;
        for (const Rank member : team_) all &= member == area_.rank_ || is_up(area_.head(area_.round_, member));
        return all;
    }

private:
    [[nodiscard]] bool is_up(const SmallCell& flag) const {
        area_.observe(&flag, 1, Access::read);
        return flag.round.load() == area_.round_;
    }

    const SharedArea& area_;
    const Ranks& team_;
    Kind kind_;
};

/// Wakes only the first `count` of the `watchers`, so that wake-ups too are passed along the tree.
void SharedArea::raise(SmallCell& flag, const Ranks& watchers, std::size_t count) const {
    observe(&flag, 1, Access::write);
    flag.round.store(round_);
    for (const Rank watcher : std::span(watchers).first(count)) {
        if (watcher != rank_) doorbells_[watcher]->ring(group_.worker.platform);
    }
}

/// The members of the top team all watch each other and all combine, which saves the longest hop on the way down.
/// A release flag needs no second copy, because its leader writes it again only once the team has arrived again.
Task SharedArea::meet_in_tree(Collective coll, Count note, Count bytes, Combiner* combiner, std::byte* total) {
    head(++round_, rank_).note = note;
    const Ranks& last = *teams_.back();
    const bool at_top = &last == &group_.locality().tree.back();
    const std::span led = std::span(teams_).first(teams_.size() - 1);
    const auto total_for = [&](const Ranks& team) {
        return bytes <= small_cell ? seat(team[1]).release.data.data() : cell(team[1], bytes) + half_cell;
    };

    for (const Ranks* team : led) {
        Flags arrived(*this, *team, Flags::arrivals);
        co_await coll.schedule().until(arrived);
        if (combiner != nullptr) combiner->combine(*team, cell(rank_, bytes));
    }
    observe(cell(rank_, bytes), bytes, Access::write);
    raise(head(round_, rank_), last, at_top ? last.size() : 1);

    Flags all_arrived(*this, last, at_top ? Flags::arrivals : Flags::release);
    co_await coll.schedule().until(all_arrived);
    if (combiner != nullptr && at_top) combiner->combine(last, total);
    if (combiner != nullptr && !at_top) {
        observe(total_for(last), bytes, Access::read);
        copy_bytes(total, total_for(last), bytes);
    }

    for (const Ranks* team : std::views::reverse(led)) {
        observe(total_for(*team), bytes, Access::write);
        if (combiner != nullptr) copy_bytes(total_for(*team), total, bytes);
        raise(seat((*team)[1]).release, *team, team->size());
    }
}

}  // namespace chorus
