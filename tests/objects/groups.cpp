// Groups.
#include "inspect.hpp"

using namespace test;

namespace {

int compared(const Ranks& left, const Ranks& right) {
    int result = 0;
    MPI_Group_compare(Group(left).handle, Group(right).handle, &result);
    return result;
}

Ranks combined(decltype(MPI_Group_union) combine, const Ranks& left, const Ranks& right) {
    Group result;
    combine(Group(left).handle, Group(right).handle, &result.handle);
    CHECK_EQ(result.handle == MPI_GROUP_EMPTY, result.members().empty());
    return result.members();
}

}  // namespace

CASE(groups_keep_the_order_given) {
    const Group world(MPI_COMM_WORLD);
    const Ranks odd = ranks_from(1, size, 2);
    int backwards[][3] = {{size - 1, 0, -1}};
    int evens[][3] = {{0, size - 1, 2}};
    Group results[3];
    MPI_Group_excl(world.handle, static_cast<int>(odd.size()), odd.data(), &results[0].handle);
    MPI_Group_range_incl(world.handle, 1, backwards, &results[1].handle);
    MPI_Group_range_excl(world.handle, 1, evens, &results[2].handle);
    CHECK(results[0].members() == ranks_from(0, size, 2));
    CHECK(results[1].members() == ranks_from(size - 1, -1, -1));
    CHECK(results[2].members() == odd);

    const int expected = rank % 2 == 1 ? rank / 2 : MPI_UNDEFINED;
    int own = 0;
    MPI_Group_rank(results[2].handle, &own);
    CHECK_EQ(own, expected);
    Ranks translated(2);
    MPI_Group_translate_ranks(world.handle, 2, Ranks{rank, MPI_PROC_NULL}.data(), results[2].handle, translated.data());
    CHECK(translated == Ranks({expected, MPI_PROC_NULL}));
}

CASE(group_algebra) {
    CHECK(combined(MPI_Group_difference, {0}, {0}).empty() && combined(MPI_Group_union, {}, {0}) == Ranks{0});
    if (size < 4) return;
    CHECK(combined(MPI_Group_union, {3, 0, 2}, {2, 1, 3}) == Ranks({3, 0, 2, 1}));
    CHECK(combined(MPI_Group_intersection, {3, 0, 2}, {2, 1, 3}) == Ranks({3, 2}));
    CHECK(combined(MPI_Group_difference, {3, 0, 2}, {0, 1}) == Ranks({3, 2}));
    CHECK_EQ(compared({1, 2}, {1, 2}), MPI_IDENT);
    CHECK_EQ(compared({1, 2}, {2, 1}), MPI_SIMILAR);
    CHECK_EQ(compared({1, 2}, {1, 3}), MPI_UNEQUAL);
    CHECK_EQ(compared({1, 2}, {1, 2, 3}), MPI_UNEQUAL);
}
