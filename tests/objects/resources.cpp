// Hardware resources and kinds of memory.
#include <sched.h>

#include "inspect.hpp"

using namespace test;

namespace {

/// Confines this process for its lifetime to the `nth` of the CPUs that the machine lets it have, or to all.
class Confined {
public:
    static constexpr int all = -1;

    explicit Confined(int nth) {
        // Asking stops the library from moving this rank. It cannot see a rank choose the very CPU that it is on.
        Info resources;
        MPI_Get_hw_resource_info(&resources.handle);
        sched_getaffinity(0, sizeof before_, &before_);
        cpu_set_t wanted;
        CPU_ZERO(&wanted);
        for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &wanted);
        sched_setaffinity(0, sizeof wanted, &wanted);
        sched_getaffinity(0, sizeof wanted, &wanted);
        available = CPU_COUNT(&wanted);
        for (int cpu = 0, seen = 0; nth != all && cpu < CPU_SETSIZE; ++cpu) {
            if (CPU_ISSET(cpu, &wanted) && seen++ != nth % available) CPU_CLR(cpu, &wanted);
        }
        sched_setaffinity(0, sizeof wanted, &wanted);
    }
    Confined(const Confined&) = delete;
    ~Confined() { sched_setaffinity(0, sizeof before_, &before_); }

    int available;

private:
    cpu_set_t before_{};
};

/// Empty for MPI_COMM_NULL.
Ranks split_off(MPI_Comm parent, int type, MPI_Info info) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split_type(parent, type, 0, info, &comm);
    if (comm == MPI_COMM_NULL) return {};
    Ranks members = Group(comm).members();
    MPI_Comm_free(&comm);
    return members;
}

Ranks sharing(const char* resource) {
    return split_off(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, Info("mpi_hw_resource_type", resource).handle);
}

std::string confined_to(const char* resource) {
    Info info;
    MPI_Get_hw_resource_info(&info.handle);
    return value_in(info.handle, resource);
}

}  // namespace

CASE(ranks_on_one_cpu_share_it) {
    const Confined confined(rank % 2);
    Ranks expected = sharing("mpi_shared_memory");
    CHECK_EQ(sharing("hwloc://Machine"), expected);
    std::erase_if(expected, [&](int other) { return other % 2 != rank % 2 && confined.available > 1; });
    CHECK_EQ(sharing("hwloc://PU"), expected);
    CHECK_EQ(sharing("hwthread"), expected);
    CHECK_EQ(confined_to("hwloc://PU"), "true");
    CHECK_EQ(confined_to("hwloc://NUMANode"), "true");
    CHECK(sharing("hwloc://Teapot").empty());
}

CASE(ranks_that_ask_for_different_resources_do_not_hang) {
    const Confined confined(0);
    Ranks expected = sharing("mpi_shared_memory");
    std::erase_if(expected, [](int other) { return other % 2 != rank % 2; });
    CHECK_EQ(sharing(rank % 2 == 0 ? "hwloc://Machine" : "hwloc://Core"), expected);
}

CASE(a_rank_that_spans_resources_is_in_none) {
    const Confined confined(Confined::all);
    CHECK_EQ(confined_to("hwloc://Machine"), "true");
    CHECK_EQ(confined_to("hwloc://PU"), confined.available == 1 ? "true" : "false");
    CHECK_EQ(sharing("hwloc://PU").empty(), confined.available > 1);
}

CASE(an_unguided_split_is_strictly_smaller_and_names_its_resource) {
    const Confined confined(rank % 2);
    const Info found("unrelated", "key");
    const Ranks part = split_off(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_UNGUIDED, found.handle);
    if (size > 1 && confined.available > 1) CHECK(!part.empty());
    CHECK(std::ssize(part) < size);
    CHECK_EQ(sharing(value_in(found.handle, "mpi_hw_resource_type").c_str()), part);
    CHECK(split_off(MPI_COMM_SELF, MPI_COMM_TYPE_HW_UNGUIDED, MPI_INFO_NULL).empty());
}

CASE(memory_kinds_are_granted_to_a_session_and_what_it_makes) {
    constexpr const char* key = "mpi_memory_alloc_kinds";
    const std::string unasked = MPIX_Query_cuda_support() == 1 ? "mpi,system,cuda" : "mpi,system";
    CHECK_EQ(hint_of(MPI_COMM_WORLD, key), unasked);
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Session_init(Info(key, "rocm:device,system,mpi:alloc_mem,mpi:junk").handle, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Comm comm = MPI_COMM_NULL;
    {
        Group self;
        MPI_Group_from_session_pset(session, "mpi://SELF", &self.handle);
        MPI_Comm_create_from_group(self.handle, "kinds", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    }
    CHECK_EQ(hint_of(comm, key), unasked + ",mpi:alloc_mem");

    constexpr const char* assertion = "mpi_assert_memory_alloc_kinds";
    MPI_Comm_set_info(comm, Info(assertion, "system").handle);
    CHECK_EQ(hint_of(comm, assertion), "system");
    MPI_Comm_set_info(comm, Info(assertion, "system,rocm").handle);
    CHECK_EQ(hint_of(comm, assertion), "(absent)");
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}
