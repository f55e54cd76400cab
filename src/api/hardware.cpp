// Splitting communicators by hardware.
#include "construct/hardware.hpp"

#include "api/entry.hpp"
#include "construct/communicators.hpp"

namespace chorus::api {
namespace {

Ref<Comm> split_as(SplitType type, Comm& comm, int key, Named<MPI_Info> info) {
    constexpr const char* resource_key = "mpi_hw_resource_type";
    const Hints& hints = OptionalInfo::in(info.value, info.name);
    if (type == SplitType::shared) return split_by_resource(comm, "mpi_shared_memory", key);
    if (type == SplitType::hw_unguided) {
        const Subdivision found = subdivide(comm, key);
        if (found.comm && !is_null<Info>(info.value))
            object<Info>(info.value, info.name).hints.set(resource_key, found.type);
        return found.comm;
    }
    if (const auto set = hints.get("mpi_pset_name"); set && type == SplitType::resource_guided) {
        if (hints.get(resource_key)) fail(Err::info, "info has both mpi_pset_name and {}; give one", resource_key);
        return split_by_process_set(comm, *set, key);
    }
    return split_by_resource(comm, hints.get(resource_key).value_or(""), key);
}

void comm_split_type(Comm& comm, Named<int> type, int key, Named<MPI_Info> info, HandleOut<Comm> result) {
    result.set(type.value == MPI_UNDEFINED ? split(comm, undefined, key)
                                           : split_as(Constant<SplitType>::in(type.value, type.name), comm, key, info));
}

void get_hw_resource_info(HandleOut<Info> info) { info.set(make<Info>(describe_resources(worker()))); }

}  // namespace
}  // namespace chorus::api

#include "generated/hardware.inc"
