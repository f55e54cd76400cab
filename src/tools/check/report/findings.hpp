// What `mpiexec --check` prints: errors as they come, each once, and warnings together at the end.
#pragma once

#include <map>
#include <set>

#include "launcher/common/verdict.hpp"
#include "tools/check/suppression.hpp"

namespace chorus::launcher {

class Findings {
public:
    /// The job's suppressions have been loaded. With `shows_entries`, each finding comes with one that silences it.
    Findings(Console& console, Verdict& verdict, bool shows_entries)
        : console_(console), verdict_(verdict), shows_entries_(shows_entries) {}

    void add(Rank from, Finding finding);

    /// The rank has said what it waits for, so the suspicions that it has just sent are the ones that hold.
    void rank_answered(Rank rank);
    void deadlock_reported(bool proven);

    /// Sums up, and gives the job a failing status if there was an error.
    void finish();

private:
    struct Known {
        int number;
        std::map<Rank, bool> involved = {};  ///< In the same mistake on the same lines; true if the report names it.
    };

    void conclude(const Finding& finding);
    bool silence(const Finding& finding);
    void show_error(const Finding& finding);
    void show(std::string_view label, const Finding& finding);

    Console& console_;
    Verdict& verdict_;
    bool shows_entries_;
    Suppressions suppressions_;
    std::set<std::string> silenced_;
    std::map<std::uint64_t, std::vector<Finding>> incomplete_;  ///< By collective.
    std::map<std::string, Known> errors_;
    std::map<std::string, Finding> warnings_;  ///< By headline.
    std::map<Rank, std::vector<Finding>> fresh_suspicions_;
    std::map<Rank, std::vector<Finding>> suspicions_;
};

}  // namespace chorus::launcher
