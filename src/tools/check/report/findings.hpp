// What `mpiexec --check` prints: errors as they come, each once, and warnings together at the end.
#pragma once

#include <map>

#include "launcher/common/verdict.hpp"
#include "tools/check/records.hpp"

namespace chorus::launcher {

class Findings {
public:
    Findings(Console& console, Verdict& verdict) : console_(console), verdict_(verdict) {}

    void add(Rank from, Finding finding);

    /// The rank has said what it waits for, so the suspicions that it has just sent are the ones that hold.
    void rank_answered(Rank rank);
    void deadlock_reported();

    /// Sums up, and gives the job a failing status if there was an error.
    void finish();

private:
    struct Known {
        int number;
        std::map<Rank, bool> involved = {};  ///< In the same mistake on the same lines; true if the report names it.
    };

    void conclude(const Finding& finding);
    void show_error(const Finding& finding);
    void show(std::string_view label, std::string_view headline, const std::vector<Party>& parties);

    Console& console_;
    Verdict& verdict_;
    std::map<std::uint64_t, std::vector<Finding>> incomplete_;  ///< By collective.
    std::map<std::string, Known> errors_;
    std::map<std::string, std::vector<Party>> warnings_;  ///< By headline.
    std::map<Rank, std::vector<Finding>> fresh_suspicions_;
    std::map<Rank, std::vector<Finding>> suspicions_;
};

}  // namespace chorus::launcher
