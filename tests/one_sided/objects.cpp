// Windows as objects: their memory, attributes, names, hints and handles.
#include <unistd.h>

#include <cstdint>
#include <filesystem>

#include "one_sided/windows.hpp"

namespace test {
namespace {

void* attribute(MPI_Win win, int key) {
    void* value = nullptr;
    int found = 0;
    MPI_Win_get_attr(win, key, &value, &found);
    return found != 0 ? value : nullptr;
}

std::string hint(MPI_Win win, const char* key) {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Win_get_info(win, &info);
    char value[64] = "";
    int length = sizeof value, found = 0;
    MPI_Info_get_string(info, key, &length, value, &found);
    MPI_Info_free(&info);
    return value;
}

struct Info {
    Info(const char* key, const char* value) {
        MPI_Info_create(&handle);
        MPI_Info_set(handle, key, value);
    }
    ~Info() { MPI_Info_free(&handle); }
    MPI_Info handle = MPI_INFO_NULL;
};

}  // namespace

CASE(predefined_attributes) {
    for (const int flavor : flavors) {
        const Window window(flavor, 3 + rank);
        const bool dynamic = flavor == MPI_WIN_FLAVOR_DYNAMIC;
        CHECK(attribute(window, MPI_WIN_BASE) == (dynamic ? MPI_BOTTOM : window.data));
        CHECK_EQ(*static_cast<MPI_Aint*>(attribute(window, MPI_WIN_SIZE)), dynamic ? 0 : 12 + 4 * rank);
        CHECK_EQ(*static_cast<int*>(attribute(window, MPI_WIN_DISP_UNIT)), dynamic ? 1 : 4);
        CHECK_EQ(*static_cast<int*>(attribute(window, MPI_WIN_CREATE_FLAVOR)), flavor);
        CHECK_EQ(*static_cast<int*>(attribute(window, MPI_WIN_MODEL)), MPI_WIN_UNIFIED);
    }
}

CASE(attributes_of_the_program) {
    const auto count_deletion = [](MPI_Win /*win*/, int /*key*/, void* value, void* /*state*/) {
        ++*static_cast<int*>(value);
        return int{MPI_SUCCESS};
    };
    int key = MPI_KEYVAL_INVALID, deletions = 0;
    MPI_Win_create_keyval(MPI_WIN_DUP_FN, count_deletion, &key, nullptr);
    {
        const Window window(MPI_WIN_FLAVOR_ALLOCATE, 1);
        MPI_Win_set_attr(window, key, &deletions);
        CHECK(attribute(window, key) == &deletions);
        MPI_Win_delete_attr(window, key);
        CHECK(attribute(window, key) == nullptr && deletions == 1);
        MPI_Win_set_attr(window, key, &deletions);
        MPI_Win_free_keyval(&key);
    }
    CHECK_EQ(deletions, 2);
}

CASE(every_callback_of_freeing_runs_though_one_fails) {
    const auto count_and_fail = [](MPI_Win /*win*/, int /*key*/, void* value, void* /*state*/) {
        ++*static_cast<int*>(value);
        return int{MPI_ERR_OTHER};
    };
    const test::ErrorsReturn errors_return;
    int deletions = 0;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    for (int key = MPI_KEYVAL_INVALID, made = 0; made < 3; ++made) {
        MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_and_fail, &key, nullptr);
        MPI_Win_set_attr(window, key, &deletions);
        MPI_Win_free_keyval(&key);
    }
    CHECK(MPI_Win_free(&window) != MPI_SUCCESS);
    CHECK(deletions == 3 && window == MPI_WIN_NULL);
}

CASE(a_callback_of_freeing_may_take_the_memory_away) {
    const auto wipe = [](MPI_Win /*win*/, int /*key*/, void* value, void* /*state*/) {
        *static_cast<int*>(value) = -1;
        return int{MPI_SUCCESS};
    };
    int key = MPI_KEYVAL_INVALID, exposed = 42, got = 0;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, wipe, &key, nullptr);
    MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_set_attr(window, key, &exposed);
    if (rank > 0) usleep(20'000);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Get(&got, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
    MPI_Win_free_keyval(&key);
    CHECK(got == 42 && exposed == -1);
}

CASE(a_callback_of_freeing_may_still_access_the_window) {
    const auto put_seven = [](MPI_Win window, int /*key*/, void* /*value*/, void* /*state*/) {
        const int seven = 7;
        usleep(20'000);
        MPI_Win_lock(MPI_LOCK_SHARED, size - 1, 0, window);
        MPI_Put(&seven, 1, MPI_INT, size - 1, 0, 1, MPI_INT, window);
        return MPI_Win_unlock(size - 1, window);
    };
    int key = MPI_KEYVAL_INVALID, exposed = 0;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, put_seven, &key, nullptr);
    MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    if (rank == 0) MPI_Win_set_attr(window, key, nullptr);
    MPI_Win_free(&window);
    MPI_Win_free_keyval(&key);
    CHECK_EQ(exposed, rank == size - 1 ? 7 : 0);
}

CASE(names_hints_and_handles) {
    const Window window(MPI_WIN_FLAVOR_CREATE, 1);
    char name[MPI_MAX_OBJECT_NAME];
    int length = -1;
    MPI_Win_get_name(window, name, &length);
    CHECK_EQ(length, 0);
    MPI_Win_set_name(window, "halo");
    MPI_Win_get_name(window, name, &length);
    CHECK_EQ(std::string(name), "halo");
    MPI_Win_get_name(MPI_WIN_NULL, name, &length);
    CHECK_EQ(std::string(name), "MPI_WIN_NULL");

    CHECK_EQ(hint(window, "accumulate_ordering"), "rar,raw,war,waw");
    MPI_Win_set_info(window, Info("accumulate_ordering", "none").handle);
    MPI_Win_set_info(window, Info("no_locks", "perhaps").handle);
    MPI_Win_set_info(window, Info("colour", "red").handle);
    CHECK_EQ(hint(window, "accumulate_ordering"), "none");
    CHECK_EQ(hint(window, "no_locks"), "false");
    CHECK_EQ(hint(window, "colour"), "");
    const std::string granularity = hint(window, "mpi_accumulate_granularity");
    MPI_Win_set_info(window, Info("mpi_accumulate_granularity", "4").handle);
    CHECK_EQ(hint(window, "mpi_accumulate_granularity"), granularity);

    CHECK(MPI_Win_fromint(MPI_Win_toint(window)) == window.handle);
    CHECK(MPI_Win_fromint(MPI_Win_toint(MPI_WIN_NULL)) == MPI_WIN_NULL);
}

/// Even ranks have nothing.
CASE(the_parts_of_a_shared_window_adjoin) {
    char* own = nullptr;
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_allocate_shared_c(rank % 2 * 3, 1 + rank, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
    std::fill_n(own, rank % 2 * 3, static_cast<char>(rank));
    MPI_Win_fence(0, win);
    char* first = nullptr;
    MPI_Aint bytes = -1, unit = -1;
    MPI_Win_shared_query_c(win, MPI_PROC_NULL, &bytes, &unit, &first);
    CHECK(size > 1 ? bytes == 3 && unit == 2 : bytes == 0);
    for (int i = 0; i < size / 2 * 3; ++i) CHECK_EQ(first[i], i / 3 * 2 + 1);
    MPI_Win_shared_query_c(win, 0, &bytes, &unit, &first);
    CHECK(bytes == 0 && first == nullptr);
    MPI_Win_free(&win);
    CHECK(win == MPI_WIN_NULL);
}

CASE(any_flavour_says_what_can_be_loaded) {
    for (const int flavor : flavors) {
        const Window window(flavor, 1);
        window[0] = 10 + rank;
        MPI_Win_fence(0, window);
        for (int other = 0; other < size; ++other) {
            int* base = nullptr;
            MPI_Aint bytes = -1;
            int unit = 0;
            MPI_Win_shared_query(window, other, &bytes, &unit, &base);
            const bool promised =
                flavor == MPI_WIN_FLAVOR_SHARED || (other == rank && flavor != MPI_WIN_FLAVOR_DYNAMIC);
            CHECK(bytes == 0 ? !promised && base == nullptr : bytes == 4 && unit == 4 && *base == 10 + other);
        }
    }
}

CASE(aligned_memory) {
    const Info info("mpi_minimum_memory_alignment", "1048576");
    MPI_Info_set(info.handle, "alloc_shared_noncontig", "true");
    for (const auto allocate : {MPI_Win_allocate_c, MPI_Win_allocate_shared_c}) {
        void* base = nullptr;
        MPI_Win win = MPI_WIN_NULL;
        allocate(5, 1, info.handle, MPI_COMM_WORLD, &base, &win);
        CHECK_EQ(reinterpret_cast<std::uintptr_t>(base) % 1048576, 0U);
        MPI_Win_free(&win);
    }
}

CASE(windows_leave_no_descriptors) {
    const auto descriptors = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); };
    // A network may still open a connection or two.
    const auto before = descriptors();
    for (int i = 0; i < 30; ++i) const Window window(flavors[1 + i % 2 * 2], 1);
    CHECK(descriptors() < before + 15);
}

}  // namespace test
