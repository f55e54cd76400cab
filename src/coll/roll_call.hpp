// Tells one rank which others have a subject in common, at a cost that does not grow with their number if they are
// evenly spaced. It takes as many steps as a barrier, and is one.
#pragma once

#include <compare>
#include <vector>

#include "coll/collective.hpp"

namespace chorus {

class RollCall : Pinned {
public:
    struct Subject {
        Rank keeper;  ///< Who is told.
        int number = 0;

        auto operator<=>(const Subject&) const = default;
    };

    /// Evenly spaced ranks that have called one subject, with evenly spaced keys.
    struct Run {
        Subject subject;
        Rank first;
        int first_key = 0;
        int count = 1;
        int stride = 0;
        Count key_stride = 0;

        [[nodiscard]] Rank rank_at(Count place) const { return static_cast<Rank>(first + place * stride); }
        [[nodiscard]] Count key_at(Count place) const { return first_key + place * key_stride; }
    };

    /// `runs` begins with this rank's own calls, and ends with all calls of the subjects that it keeps.
    Task tell_keepers(Collective coll);

    /// May follow that. `runs` then has all calls of this rank's own subjects, among others.
    Task tell_callers(Collective coll);

    std::vector<Run> runs;  ///< Either task leaves each subject's together, in the order of their ranks.

private:
    struct Step {
        bool passed_on;                 ///< Whether this rank sent any calls,
        std::vector<Subject> received;  ///< and the subjects of those that it got.
    };

    void join_runs();

    std::vector<Step> steps_;
};

}  // namespace chorus
