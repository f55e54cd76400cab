// Makes an ordinary test program one whose buffers are in a GPU's memory, when it is linked with that.
//
// The program's `new` takes from one large device allocation. With the stand-in, the program has that by its back door,
// and a profiling layer turns each buffer's address into the device's, which faults, on the way into MPI. With a real
// driver it is managed memory, which has one address for both. Variables on the stack stay the host's, and so does all
// of rank 2's memory, so that both kinds meet.
#include <mpi.h>

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <string_view>
#include <vector>

#include "gpu/cuda.hpp"

// The linker's names for the bounds of the program's own code.
extern "C" const char __executable_start[], etext[];

namespace test {
namespace {

class DeviceHeap {
public:
    void open() {
        Cuda& driver = cuda();
        driver.start();
        cu::Pointer address = 0;
        must(driver.stand_in != nullptr ? driver.cuMemAlloc(&address, bytes)
                                        : driver.cuMemAllocManaged(&address, bytes, 1));
        device_ = reinterpret_cast<std::byte*>(address);
        start_ = driver.stand_in != nullptr ? driver.stand_in->back_door(device_) : device_;
        must(driver.cuCtxSetCurrent(nullptr));  // The library has to find the context by itself.
    }

    [[nodiscard]] bool is_open() const { return start_ != nullptr; }
    [[nodiscard]] bool holds(const void* address) const { return is_open() && offset_of(address) < bytes; }
    [[nodiscard]] void* on_device(const void* address) const {
        return holds(address) ? device_ + offset_of(address) : const_cast<void*>(address);
    }

    void turn_to_back_door(void* pointer) const {
        void*& address = *static_cast<void**>(pointer);
        if (is_open() && cuda().stand_in != nullptr) address = cuda().stand_in->back_door(address);
    }

    void* allocate(std::size_t size) {
        const std::lock_guard lock(mutex_);
        const std::size_t bits = std::bit_width(size + sizeof(Block) - 1);
        Block* block = vacant_[bits];
        if (block != nullptr) {
            vacant_[bits] = block->next;
        } else {
            block = reinterpret_cast<Block*>(start_ + used_);
            used_ += std::size_t{1} << bits;
            if (used_ > bytes) throw std::bad_alloc();
        }
        block->bits = bits;
        return block + 1;
    }

    void release(void* memory) {
        const std::lock_guard lock(mutex_);
        Block* block = static_cast<Block*>(memory) - 1;
        block->next = vacant_[block->bits];
        vacant_[block->bits] = block;
    }

private:
    static constexpr std::size_t bytes = std::size_t{1} << 30;

    struct Block {
        Block* next;
        std::size_t bits;
    };

    [[nodiscard]] std::size_t offset_of(const void* address) const {
        return reinterpret_cast<std::size_t>(address) - reinterpret_cast<std::size_t>(start_);
    }

    std::mutex mutex_;
    std::byte* start_ = nullptr;
    std::byte* device_ = nullptr;
    std::size_t used_ = 4096;  // A buffer's address may lie a little before its data.
    std::array<Block*, 65> vacant_{};
};

constinit DeviceHeap heap;

[[gnu::constructor]] void open_heap() {
    const char* rank = std::getenv("CHORUS_JOB_RANK");
    if (rank == nullptr || std::string_view(rank) != "2") heap.open();
}

/// Libraries share these operators with the program, but keep to the host's memory.
void* allocate_for(const void* caller, std::size_t size) {
    if (heap.is_open() && caller >= +__executable_start && caller < +etext) return heap.allocate(size);
    void* memory = std::malloc(size);
    return memory != nullptr ? memory : throw std::bad_alloc();
}

void release(void* memory) { heap.holds(memory) ? heap.release(memory) : std::free(memory); }

}  // namespace
}  // namespace test

// A sanitizer has its own of each form, so none can be left to its default.
void* operator new(std::size_t size) { return test::allocate_for(__builtin_return_address(0), size); }
void* operator new[](std::size_t size) { return test::allocate_for(__builtin_return_address(0), size); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
void* operator new[](std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
void operator delete(void* memory) noexcept { test::release(memory); }
void operator delete[](void* memory) noexcept { test::release(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { test::release(memory); }
void operator delete[](void* memory, std::size_t /*size*/) noexcept { test::release(memory); }

#define ON_DEVICE(buffer) test::heap.on_device(buffer)
#include "device_layer.inc"

int MPIX_Sparse_alltoallv(int nsend, const MPIX_Sparse_block sendblocks[], MPI_Datatype sendtype, int* nrecv,
                          MPIX_Sparse_block** recvblocks, MPI_Datatype recvtype, MPI_Comm comm) {
    std::vector<MPIX_Sparse_block> blocks;
    if (nsend > 0 && sendblocks != nullptr) blocks.assign(sendblocks, sendblocks + nsend);
    for (MPIX_Sparse_block& block : blocks) block.buf = ON_DEVICE(block.buf);
    return PMPIX_Sparse_alltoallv(nsend, blocks.empty() ? sendblocks : blocks.data(), sendtype, nrecv, recvblocks,
                                  recvtype, comm);
}

// These two give the program its own address back.

int MPI_Win_get_attr(MPI_Win win, int win_keyval, void* attribute_val, int* flag) {
    const int result = PMPI_Win_get_attr(win, win_keyval, attribute_val, flag);
    if (result == MPI_SUCCESS && win_keyval == MPI_WIN_BASE) test::heap.turn_to_back_door(attribute_val);
    return result;
}

int MPI_Win_shared_query(MPI_Win win, int rank, MPI_Aint* size, int* disp_unit, void* baseptr) {
    const int result = PMPI_Win_shared_query(win, rank, size, disp_unit, baseptr);
    if (result == MPI_SUCCESS) test::heap.turn_to_back_door(baseptr);
    return result;
}

/// So that a test cannot pass by never reaching the driver.
int MPI_Finalize() {
    const int result = PMPI_Finalize();
    const stand_in::Controls* driver = test::heap.is_open() ? test::cuda().stand_in : nullptr;
    if (driver == nullptr) return result;
    const bool sound = driver->bytes_through_host > 0 && driver->unfinished_copies == 0 &&
                       driver->pageable_copies == 0 && driver->mappings_open == 0 && driver->contexts_made[0] == 0;
    if (!sound) std::fputs("FAILED: the driver has not been used, or has been misused\n", stderr);
    return sound ? result : MPI_ERR_OTHER;
}
