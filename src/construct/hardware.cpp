#include "construct/hardware.hpp"

#include <algorithm>

#include "construct/communicators.hpp"
#include "os/cpus.hpp"

namespace chorus {
namespace {

struct Resource {
    Level level;
    std::string_view name;   ///< hwloc's, which is what programs know.
    std::string_view alias;  ///< mpiexec's, or the standard's.

    [[nodiscard]] std::string uri() const { return text("hwloc://{}", name); }
};

/// From the largest.
constexpr Resource resources[] = {{Level::machine, "Machine", "mpi_shared_memory"},
                                  {Level::package, "Package", "socket"},
                                  {Level::numa, "NUMANode", "numa"},
                                  {Level::l3cache, "L3Cache", "l3"},
                                  {Level::core, "Core", "core"},
                                  {Level::hwthread, "PU", "hwthread"}};

/// Which one of a level's resources holds all of `cpus`, or MPI_UNDEFINED.
int holder_of(const Cpus& cpus, Level level) { return part_holding(cpus, level).value_or(undefined); }

/// A colour for the processes that are `alike`, as this one is: the place of the first of them.
int first_such(const Comm& comm, auto alike) {
    // Both sides of an intercommunicator count through its groups in the same order.
    const bool ours_first = comm.group->identity_at(0) <= comm.partners->identity_at(0);
    int place = 0;
    for (const Ref<Group>& group : {ours_first ? comm.group : comm.partners, ours_first ? comm.partners : comm.group}) {
        for (const PeerId member : group->members) {
            if (alike(member)) return place;
            ++place;
        }
    }
    return place;
}

/// Processes that go on to different levels are kept apart, or they would wait for each other in the next split.
Ref<Comm> split_by_machine(Comm& parent, int key, Level next) {
    constexpr int levels = static_cast<int>(Level::machine) + 1;
    const Job& job = parent.worker.job;
    const auto here = [&](PeerId id) { return parent.worker.peers.shares_machine_with(id); };
    const int machine = parent.group->has_guests() || parent.partners->has_guests() ? first_such(parent, here)
                        : job.nodes.empty()                                         ? 0
                                                                                    : job.nodes[job.rank];
    return split(parent, machine * levels + static_cast<int>(next), key);
}

bool is_smaller(const Comm& part, const Comm& whole) {
    return part.size() < whole.size() || part.partners->size() < whole.partners->size();
}

}  // namespace

Hints describe_resources(Worker& worker) {
    const Cpus cpus = worker.platform.own_cpus();
    Hints confined;
    for (const Resource& resource : resources)
        confined.set(resource.uri(), holder_of(cpus, resource.level) != undefined ? "true" : "false");
    return confined;
}

Ref<Comm> split_by_resource(Comm& parent, std::string_view type, int key) {
    const std::string word = lower_case(type);
    const auto* resource = std::ranges::find_if(resources, [&](const Resource& known) {
        return word == lower_case(known.uri()) || word == lower_case(known.name) || word == known.alias;
    });
    if (resource == std::end(resources)) return split(parent, undefined, key);
    Ref<Comm> machine = split_by_machine(parent, key, resource->level);
    if (!machine || resource->level == Level::machine) return machine;
    return split(*machine, holder_of(parent.worker.platform.own_cpus(), resource->level), key);
}

Ref<Comm> split_by_process_set(Comm& parent, std::string_view name, int key) {
    const std::string set = lower_case(name);
    if (set == "mpi://world")
        return split(parent, first_such(parent, [&](PeerId id) { return !parent.worker.peers.is_guest(id); }), key);
    return split(parent, set == "mpi://self" ? parent.rank() : undefined, key);
}

Subdivision subdivide(Comm& parent, int key) {
    const Ref<Comm> machine = split_by_machine(parent, key, Level::unset);
    const Cpus cpus = parent.worker.platform.own_cpus();
    for (const Resource& resource : resources) {
        // Unless this leaves all together, it leaves nobody with the whole, so all stop at the same level.
        Ref<Comm> part =
            resource.level == Level::machine ? machine : split(*machine, holder_of(cpus, resource.level), key);
        if (!part || is_smaller(*part, parent)) return {std::move(part), resource.uri()};
    }
    return {};
}

}  // namespace chorus
