// The device memory of sections.F90.
#include <numeric>
#include <vector>

#include "gpu/cuda.hpp"

/// From 1 on.
extern "C" void* numbers_on_device(int count) {
    using namespace test;
    std::vector<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 1);
    cu::Pointer address = 0;
    cuda().start();
    must(cuda().cuMemAlloc(&address, count * sizeof(int)));
    must(cuda().cuMemcpy(address, reinterpret_cast<cu::Pointer>(numbers.data()), count * sizeof(int)));
    return reinterpret_cast<void*>(address);
}
