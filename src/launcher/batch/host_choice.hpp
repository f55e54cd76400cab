// What the names of a job's hosts mean: which is this machine, which are nodes of an allocation, and so how they are
// reached.
#pragma once

#include <map>

#include "launcher/batch/allocation.hpp"
#include "launcher/common/job_map.hpp"
#include "launcher/options/options.hpp"

namespace chorus::launcher {

class HostChoice {
public:
    HostChoice(const Options& options, JobMap& map);

    /// None outside an allocation, and none for an mpiexec that a rank has started: the slots are taken.
    HostList allocated_slots();

    [[nodiscard]] bool is_this_machine(const std::string& name) const;

    /// Adds the host to the map if it is new. A host may have several names.
    int number_of(std::string_view name);

    /// Nothing if no rank has been placed there under this name.
    [[nodiscard]] std::optional<int> known_number_of(std::string_view name) const;

    /// Completes the map, once it has the placements and the secret.
    void settle();

private:
    [[nodiscard]] const Allocation::Node* node_named(const std::string& name) const;
    void choose_own_host_under_slurm();
    void fall_back_to_ssh_if_needed();

    const Options& options_;
    JobMap& map_;
    bool inside_a_job_;
    Allocation allocation_;
    std::map<std::string, const Allocation::Node*> nodes_;  ///< By name in lower case, with and without the domain.
    std::map<std::string, int, std::less<>> numbers_;
    std::string outsider_;  ///< Another host that is not in the allocation.
};

}  // namespace chorus::launcher
