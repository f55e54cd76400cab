// Usage: gpu_queries [DRIVER]. Loads the driver if one is named, asks about GPUs in every way, and prints the answers.
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

// PyTorch includes mpi-ext.h only for Open MPI.
#if !MPIX_CUDA_AWARE_SUPPORT || MPIX_ROCM_AWARE_SUPPORT
#error "mpi.h does not say which GPUs the library has code for"
#endif

#include <mpi-ext.h>

#if !OMPI_HAVE_MPI_EXT_CUDA || !OMPI_HAVE_MPI_EXT_ROCM
#error "mpi-ext.h does not say that the queries exist"
#endif

static void ask(const char* when) {
    int flags[3] = {-1, -1, -1};
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &flags[0]);
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, &flags[1]);
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_ZE, &flags[2]);
    printf("%s: cuda %d %d, others %d %d %d %d %d\n", when, MPIX_Query_cuda_support(), flags[0],
           MPIX_Query_hip_support(), MPIX_Query_rocm_support(), flags[1], MPIX_Query_ze_support(), flags[2]);
}

static void print_hint(const char* key) {
    char value[200] = "none";
    int room = sizeof value, found;
    MPI_Info info;
    MPI_Comm_get_info(MPI_COMM_WORLD, &info);
    MPI_Info_get_string(info, key, &room, value, &found);
    MPI_Info_free(&info);
    printf("%s: %s\n", key, value);
}

int main(int argc, char** argv) {
    ask("before");
    MPI_Init(&argc, &argv);
    if (argc > 1 && dlopen(argv[1], RTLD_NOW) == NULL) return 1;
    ask("running");

    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", "system,cuda:managed");
    MPI_Comm_set_info(MPI_COMM_WORLD, info);
    MPI_Info_free(&info);
    print_hint("mpi_memory_alloc_kinds");
    print_hint("mpi_assert_memory_alloc_kinds");

    char message[MPI_MAX_ERROR_STRING];
    int flag, length;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Error_string(MPIX_GPU_query_support(3, &flag), message, &length);
    fprintf(stderr, "%s\n", message);
    MPI_Finalize();
    return 0;
}
