// Finding the driver and its contexts. The first case has to come before any other has loaded the driver.
#include <dlfcn.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "gpu/device_array.hpp"

using namespace test;

namespace {

const int level_chosen = thread_level = MPI_THREAD_MULTIPLE;

void swap_host_numbers() {
    int number = rank;
    MPI_Sendrecv_replace(&number, 1, MPI_INT, other(), 0, other(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(number, other());
}

std::string last_library() {
    std::string last;
    const auto note = [](dl_phdr_info* library, std::size_t, void* name) {
        *static_cast<std::string*>(name) = library->dlpi_name;
        return 0;
    };
    dl_iterate_phdr(note, &last);
    return last;
}

void swap_device_numbers(int count, Memory memory = Memory::device) {
    const DeviceArray data(count, rank, memory);
    const DeviceArray room(count, 7, memory);
    swap_with_other(data, room);
    CHECK(room.holds(other()));
}

}  // namespace

CASE(a_driver_is_noticed_whenever_it_is_loaded) {
    swap_host_numbers();
    CHECK(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) == nullptr);
    for (int round = 0; round < 2; ++round) {
        void* plugin = dlopen(PLUGIN_PATH, RTLD_NOW);
        CHECK(plugin != nullptr);
        swap_host_numbers();
        CHECK(last_library().ends_with("/mark.so"));  // Or every call would have to look again.
        dlclose(plugin);
        CHECK(dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_NOLOAD) == nullptr);
    }
    // Rank 0 makes no call between loading the driver and using it, and rank 1 one before the driver has started.
    cuda();
    if (rank == 1) MPI_Bcast(&rank, 1, MPI_INT, 0, MPI_COMM_SELF);
    swap_device_numbers(3);
}

CASE(the_stand_in_lets_no_cpu_touch_device_memory) {
    if (started().stand_in == nullptr) return;
    const DeviceArray data(1);
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);  // No core file.
        std::signal(SIGSEGV, SIG_DFL);
        _exit(*static_cast<volatile int*>(data.data()) & 1);
    }
    int status = 0;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

CASE(a_thread_needs_no_context_and_is_left_with_none) {
    for (const Memory memory : {Memory::device, Memory::pooled, Memory::virtual_memory}) {
        const DeviceArray data(long_count, rank, memory);
        const DeviceArray room(long_count, 7, memory);
        std::thread([&] {
            swap_with_other(data, room);
            cu::Context current = &current;
            must(cuda().cuCtxGetCurrent(&current));
            CHECK(current == nullptr);
        }).join();
        CHECK(room.holds(other()));
    }
}

CASE(a_device_may_be_reset) {
    swap_device_numbers(long_count);
    MPI_Barrier(MPI_COMM_WORLD);
    must(cuda().cuDevicePrimaryCtxReset(cuda().device));
    cuda().start();
    const Growth pageable(&stand_in::Controls::pageable_copies);
    swap_device_numbers(3);
    swap_device_numbers(long_count);
    CHECK(pageable.is(0));
}

CASE(no_context_is_made_on_a_gpu_that_the_program_has_not_chosen) {
    for (const Memory memory : {Memory::device, Memory::managed, Memory::pooled, Memory::virtual_memory})
        swap_device_numbers(long_count, memory);
    CHECK(cuda().stand_in == nullptr || cuda().stand_in->contexts_made[0] == 0);
}
