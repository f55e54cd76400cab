#include "gpu/cuda.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace test {
namespace {

[[noreturn]] void give_up(const char* why) {
    std::fprintf(stderr, "FAILED: %s\n", why);
    std::abort();
}

}  // namespace

Cuda::Cuda() {
    const char* wish = std::getenv("TEST_REAL_GPU");
    const bool real = wish != nullptr && std::string_view(wish) == "1";
    void* library = dlopen(real ? "libcuda.so.1" : STAND_IN_PATH, RTLD_NOW);
    if (library == nullptr) give_up(dlerror());
    const auto bind = [&]<class Function>(Function& function, const char* symbol) {
        function = reinterpret_cast<Function>(dlsym(library, symbol));
        if (function == nullptr) give_up(dlerror());
    };
#define BIND(name, suffix, ...) bind(name, #name #suffix);
    CHORUS_CUDA_FUNCTIONS(BIND)
    CHORUS_CUDA_PROGRAM_FUNCTIONS(BIND)
    if (real) return;
    bind(stand_in, "stand_in_controls");
    device = 1;
}

void Cuda::start() {
    must(cuInit(0));
    must(cuDevicePrimaryCtxRetain(&context, device));
    must(cuCtxSetCurrent(context));
}

Cuda& cuda() {
    static Cuda driver;
    return driver;
}

void must(cu::Result result) {
    const char* name = "an unknown error";
    if (result == cu::success) return;
    cuda().cuGetErrorName(result, &name);
    give_up(name);
}

}  // namespace test
