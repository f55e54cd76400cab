// Info objects.
#include "inspect.hpp"

using namespace test;

namespace {

std::string keys_of(MPI_Info info) {
    std::string keys;
    int count = 0;
    MPI_Info_get_nkeys(info, &count);
    for (int n = 0; n < count; ++n) {
        char key[MPI_MAX_INFO_KEY];
        MPI_Info_get_nthkey(info, n, key);
        keys.append(key).append(" ");
    }
    return keys;
}

}  // namespace

CASE(info_keeps_keys_in_order_and_copies_are_separate) {
    const Info info("b", "1");
    Info copy;
    MPI_Info_set(info.handle, "a", "2");
    MPI_Info_set(info.handle, "B", "");
    MPI_Info_set(info.handle, "b", "3");
    MPI_Info_dup(info.handle, &copy.handle);
    MPI_Info_delete(info.handle, "a");
    CHECK(keys_of(info.handle) == "b B " && keys_of(copy.handle) == "b a B ");
    CHECK(value_in(copy.handle, "b") == "3" && value_in(copy.handle, "B").empty());
    CHECK_EQ(value_in(info.handle, "a"), "(absent)");
}

CASE(info_values_are_cut_to_fit) {
    const Info info("key", "abcdef");
    char value[] = "xxxxxxxx";
    int length = 0;
    int found = 0;
    MPI_Info_get_string(info.handle, "key", &length, nullptr, &found);
    CHECK(found == 1 && length == 7);
    MPI_Info_get_string(info.handle, "key", &(length = 3), value, &found);
    CHECK(length == 7 && value == std::string("ab") && value[3] == 'x');
    MPI_Info_get(info.handle, "key", 3, value, &found);
    CHECK(found == 1 && value == std::string("abc") && value[4] == 'x');
    MPI_Info_get_valuelen(info.handle, "key", &length, &found);
    CHECK(found == 1 && length == 6);
    MPI_Info_get_valuelen(info.handle, "other", &length, &found);
    CHECK(found == 0 && length == 6);
}

CASE(info_describes_the_environment) {
    Info made;
    MPI_Info_create_env(0, nullptr, &made.handle);
    for (const MPI_Info info : {MPI_INFO_ENV, made.handle}) {
        CHECK(value_in(info, "command").ends_with("objects") && value_in(info, "maxprocs") == show(size));
    }
    CHECK_EQ(value_in(MPI_INFO_ENV, "thread_level"), "MPI_THREAD_SINGLE");
}
