/* Times messages between the GPUs of two ranks on one machine, beside a bare device-to-device copy and beside staging
   by hand. scripts/gpu builds and runs it. It needs CUDA's driver, but not the toolkit. */
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD

enum { KiB = 1 << 10, MiB = 1 << 20 };
enum { LARGEST = 64 * MiB, GOALS_FROM = 16 * MiB };
enum { WINDOW = 4 };  /* How many messages are under way at once, for bandwidth. */
enum { BATCHES = 5 }; /* A figure is the median of so many. */
static const double batch_seconds = 0.05, goal_of_bare = 0.8, goal_over_by_hand = 2;

typedef struct {
    char bytes[64];
} IpcHandle;

/* The driver's functions, under the names that cuda.h's macros stand for. Each returns 0 or an error. */
static int (*cuGetErrorName)(int error, const char** name);
static int (*cuInit)(unsigned flags);
static int (*cuDeviceGetCount)(int* count);
static int (*cuDeviceGet)(int* device, int ordinal);
static int (*cuDeviceGetName)(char* name, int room, int device);
static int (*cuDevicePrimaryCtxRetain)(void** context, int device);
static int (*cuCtxSetCurrent)(void* context);
static int (*cuStreamCreate)(void** stream, unsigned flags);
static int (*cuStreamSynchronize)(void* stream);
static int (*cuMemAlloc_v2)(char** address, size_t bytes);
static int (*cuMemAllocHost_v2)(void** address, size_t bytes);
static int (*cuMemcpy)(void* to, const void* from, size_t bytes);
static int (*cuMemcpyAsync)(void* to, const void* from, size_t bytes, void* stream);
static int (*cuIpcGetMemHandle)(IpcHandle* handle, char* address);
static int (*cuIpcOpenMemHandle_v2)(char** address, IpcHandle handle, unsigned flags);
static int (*cuIpcCloseMemHandle)(char* address);
enum { CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1 };

static int rank;
static void* stream;
static char* on_device; /* It has room for WINDOW messages of the LARGEST size, as do the next two. */
static void* pinned;
static char* on_peer; /* In rank 0, a mapping of rank 1's `on_device`. */

static void fail(const char* what, const char* why) {
    fprintf(stderr, "gpu: rank %d: %s: %s\n", rank, what, why);
    MPI_Abort(WORLD, 1);
    exit(1);
}

static void check(int error, const char* call) {
    if (error == 0) return;
    const char* name = NULL;
    fail(call, cuGetErrorName(error, &name) == 0 ? name : "an unknown error");
}

static void* find(void* driver, const char* name) {
    void* function = dlsym(driver, name);
    if (function == NULL) fail(name, "the driver lacks it");
    return function;
}

#define CUDA(call) check(call, #call)
#define FIND(name) (*(void**)&(name) = find(driver, #name))

static void load_driver(void) {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (driver == NULL) fail("there is no driver for an NVIDIA GPU", dlerror());
    FIND(cuGetErrorName);
    FIND(cuInit);
    FIND(cuDeviceGetCount);
    FIND(cuDeviceGet);
    FIND(cuDeviceGetName);
    FIND(cuDevicePrimaryCtxRetain);
    FIND(cuCtxSetCurrent);
    FIND(cuStreamCreate);
    FIND(cuStreamSynchronize);
    FIND(cuMemAlloc_v2);
    FIND(cuMemAllocHost_v2);
    FIND(cuMemcpy);
    FIND(cuMemcpyAsync);
    FIND(cuIpcGetMemHandle);
    FIND(cuIpcOpenMemHandle_v2);
    FIND(cuIpcCloseMemHandle);
}

/* Each rank takes a GPU of its own, if there are two. */
static void choose_gpu(void) {
    int count, device;
    void* context;
    char name[100];
    CUDA(cuInit(0));
    CUDA(cuDeviceGetCount(&count));
    CUDA(cuDeviceGet(&device, count > 1 ? rank : 0));
    CUDA(cuDeviceGetName(name, sizeof name, device));
    CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CUDA(cuCtxSetCurrent(context));
    CUDA(cuStreamCreate(&stream, 0));
    if (rank == 0) printf("Two ranks on %s. Rank 0 has: %s\n", count > 1 ? "two GPUs" : "one GPU", name);
}

/* Returns whether rank 0 can now copy to rank 1's memory. */
static int map_peer(void) {
    IpcHandle handle = {{0}};
    int mapped = rank == 1 && cuIpcGetMemHandle(&handle, on_device) == 0;
    MPI_Bcast(&mapped, 1, MPI_INT, 1, WORLD);
    MPI_Bcast(&handle, sizeof handle, MPI_BYTE, 1, WORLD);
    if (rank == 0 && mapped) mapped = cuIpcOpenMemHandle_v2(&on_peer, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) == 0;
    MPI_Bcast(&mapped, 1, MPI_INT, 0, WORLD);
    return mapped;
}

/* A route moves `count` messages from the memory of rank `from` to the same places in the other's. */
typedef void Route(int from, int bytes, int count);

static void through_mpi(int from, int bytes, int count) {
    MPI_Request requests[WINDOW];
    for (int i = 0; i < count; ++i) {
        if (rank == from) MPI_Isend(on_device + i * bytes, bytes, MPI_BYTE, 1 - rank, 0, WORLD, &requests[i]);
        if (rank != from) MPI_Irecv(on_device + i * bytes, bytes, MPI_BYTE, from, 0, WORLD, &requests[i]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

/* Rank 0 makes the copies in both directions, and tells nobody. */
static void bare_copy(int from, int bytes, int count) {
    if (rank != 0) return;
    char* buffers[] = {on_device, on_peer};
    for (int i = 0; i < count; ++i)
        CUDA(cuMemcpyAsync(buffers[1 - from] + i * bytes, buffers[from] + i * bytes, bytes, stream));
    CUDA(cuStreamSynchronize(stream));
}

/* What a program does whose MPI takes only the host's memory. With pinned memory, cuMemcpy returns when it is done. */
static void by_hand(int from, int bytes, int count) {
    for (int i = 0; i < count; ++i) {
        if (rank == from) {
            CUDA(cuMemcpy(pinned, on_device + i * bytes, bytes));
            MPI_Send(pinned, bytes, MPI_BYTE, 1 - rank, 0, WORLD);
        } else {
            MPI_Recv(pinned, bytes, MPI_BYTE, from, 0, WORLD, MPI_STATUS_IGNORE);
            CUDA(cuMemcpy(on_device + i * bytes, pinned, bytes));
        }
    }
}

static void check_delivery(Route* route, const char* name, int from, int bytes) {
    unsigned* words = pinned;
    const unsigned count = WINDOW * bytes / sizeof *words;
    for (unsigned i = 0; i < count; ++i) words[i] = rank == from ? i + 1 : 0;
    CUDA(cuMemcpy(on_device, pinned, count * sizeof *words));
    CUDA(cuStreamSynchronize(stream));
    MPI_Barrier(WORLD);
    route(from, bytes, WINDOW);
    MPI_Barrier(WORLD);
    CUDA(cuMemcpy(pinned, on_device, count * sizeof *words));
    for (unsigned i = 0; i < count; ++i) {
        if (words[i] != i + 1) fail(name, "the data that arrived is wrong");
    }
}

/* By rank 0's clock. */
static double time_round_trips(Route* route, int bytes, int count, int trips) {
    MPI_Barrier(WORLD);
    const double start = MPI_Wtime();
    for (int i = 0; i < 2 * trips; ++i) route(i % 2, bytes, count);
    double seconds = MPI_Wtime() - start;
    MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, WORLD);
    return seconds;
}

static int ascending(const void* left, const void* right) {
    const double a = *(const double*)left, b = *(const double*)right;
    return (a > b) - (a < b);
}

static double seconds_per_message(Route* route, int bytes, int count) {
    int trips = 1;
    while (time_round_trips(route, bytes, count, trips) < batch_seconds) trips *= 2;
    double times[BATCHES];
    for (int i = 0; i < BATCHES; ++i) times[i] = time_round_trips(route, bytes, count, trips);
    qsort(times, BATCHES, sizeof *times, ascending);
    return times[BATCHES / 2] / (2.0 * trips * count);
}

typedef struct {
    double microseconds, gigabytes_per_second;
} Figures;

static Figures measure(Route* route, const char* name, int bytes) {
    for (int from = 0; from < 2; ++from) check_delivery(route, name, from, bytes);
    const double latency = seconds_per_message(route, bytes, 1);
    return (Figures){latency * 1e6, bytes / seconds_per_message(route, bytes, WINDOW) / 1e9};
}

static void print_ratio(double ratio, double goal, int bytes) {
    printf(" %9.2f %-6s", ratio, bytes < GOALS_FROM || isnan(ratio) ? "" : ratio >= goal ? "met" : "MISSED");
}

static void print_row(int bytes, Figures mpi, Figures bare, Figures hand) {
    printf("%9d %9.1f %9.1f %9.1f", bytes, mpi.microseconds, bare.microseconds, hand.microseconds);
    printf(" %9.3f %9.3f %9.3f", mpi.gigabytes_per_second, bare.gigabytes_per_second, hand.gigabytes_per_second);
    print_ratio(mpi.gigabytes_per_second / bare.gigabytes_per_second, goal_of_bare, bytes);
    print_ratio(mpi.gigabytes_per_second / hand.gigabytes_per_second, goal_over_by_hand, bytes);
    putchar('\n');
    fflush(stdout);
}

static void print_heading(int mapped) {
    if (!mapped) puts("The driver will not map one rank's memory into the other, so there is no bare copy to time.");
    printf("From %d MiB on, the goals for MPI's bandwidth are %g of the bare copy's, and %g times that by hand.\n\n",
           GOALS_FROM / MiB, goal_of_bare, goal_over_by_hand);
    printf("%9s %29s %29s %26s\n", "", "latency in microseconds", "bandwidth in GB/s", "MPI's bandwidth over");
    printf("%9s %9s %9s %9s %9s %9s %9s %9s %16s\n", "bytes", "MPI", "bare", "by hand", "MPI", "bare", "by hand",
           "bare", "by hand");
}

int main(int argc, char** argv) {
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (size != 2) fail("the job has the wrong size", "run it with mpiexec -n 2");
    load_driver();
    choose_gpu();
    CUDA(cuMemAlloc_v2(&on_device, (size_t)WINDOW * LARGEST));
    CUDA(cuMemAllocHost_v2(&pinned, (size_t)WINDOW * LARGEST));

    /* These come first, so that the mapping is gone before the library makes its own of the same memory. */
    const int sizes[] = {8, KiB, 64 * KiB, MiB, 4 * MiB, GOALS_FROM, LARGEST};
    enum { SIZES = sizeof sizes / sizeof *sizes };
    Figures bare[SIZES];
    const int mapped = map_peer();
    for (int i = 0; i < SIZES; ++i)
        bare[i] = mapped ? measure(bare_copy, "the bare copy", sizes[i]) : (Figures){NAN, NAN};
    if (mapped && rank == 0) CUDA(cuIpcCloseMemHandle(on_peer));

    if (rank == 0) print_heading(mapped);
    for (int i = 0; i < SIZES; ++i) {
        const Figures hand = measure(by_hand, "staging by hand", sizes[i]);
        const Figures mpi = measure(through_mpi, "MPI", sizes[i]);
        if (rank == 0) print_row(sizes[i], mpi, bare[i], hand);
    }
    MPI_Finalize();
    return 0;
}
