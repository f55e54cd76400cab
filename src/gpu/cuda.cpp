// NVIDIA's driver.
#include <dlfcn.h>

#include <bit>
#include <map>

#include "gpu/cuda_api.hpp"
#include "gpu/vendors.hpp"

namespace chorus::gpu {
namespace cuda {
namespace {

class Cuda final : public Driver, Functions {
public:
    explicit Cuda(const Functions& functions) : Functions(functions) { hmem_interface = 1; }

    std::optional<Allocation> find(Aint address) override {
        // The manual does not say how wide a boolean is. Zeroed words take any width.
        unsigned type = memory_unknown;
        unsigned managed = 0;
        unsigned shareable = 0;
        unsigned synchronous = 0;
        Allocation found;
        std::array asked{attribute_memory_type, attribute_is_managed,       attribute_is_legacy_cuda_ipc_capable,
                         attribute_sync_memops, attribute_context,          attribute_device_ordinal,
                         attribute_buffer_id,   attribute_range_start_addr, attribute_range_size};
        std::array<void*, asked.size()> answers{&type,         &managed,  &shareable,   &synchronous, &found.context,
                                                &found.device, &found.id, &found.start, &found.size};
        const Result result = cuPointerGetAttributes(asked.size(), asked.data(), answers.data(), address);
        // A driver that has not started, for whatever reason, has given out no memory.
        started_ |= result == success;
        if (!started_ || result == not_initialized || result == deinitialized || result == invalid_context ||
            result == invalid_value) {
            return std::nullopt;
        }
        check(result, "cuPointerGetAttributes");
        // Virtual memory on a device can be reported as the host's, but unlike pinned memory it has no context.
        if (type == memory_unknown || (type == memory_host && managed == 0 && found.context != nullptr))
            return std::nullopt;
        if (!found.holds(address, 1)) std::tie(found.start, found.size) = std::pair(address, INT64_MAX - address);
        found.shareable = shareable != 0 && managed == 0;
        found.synchronous = synchronous != 0 || make_synchronous(found);
        return found;
    }

    bool start_copy(int queue, const Allocation& allocation, const Box& box, Direction direction) override {
        const Current current(*this, context_for(allocation));
        Stream stream = stream_for(queue, current.context, allocation.synchronous);
        if (busy_[queue].stream != stream) finish_copies(queue);
        busy_[queue] = {current.context, stream};
        const auto one_way = [&](auto copy) {
            if (direction == Direction::unpack) std::swap(copy.from, copy.to);
            return copy;
        };
        const auto address = static_cast<Pointer>(box.address);
        const auto packed = static_cast<Pointer>(box.packed);
        const auto width = static_cast<std::size_t>(box.width);
        if (box.rows.count == 1) {
            const bool packs = direction == Direction::pack;
            check(cuMemcpyAsync(packs ? packed : address, packs ? address : packed, width, stream), "cuMemcpyAsync");
            return true;
        }
        const auto pitch = static_cast<std::size_t>(box.rows.stride);
        const auto packed_pitch = static_cast<std::size_t>(box.rows.packed_stride);
        const auto height = static_cast<std::size_t>(box.rows.count);
        if (box.planes.count == 1) {
            const Copy2D copy = one_way(Copy2D{{.type = memory_unified, .device = address, .pitch = pitch},
                                               {.type = memory_unified, .device = packed, .pitch = packed_pitch},
                                               width,
                                               height});
            return accepted(cuMemcpy2DAsync(&copy, stream), "cuMemcpy2DAsync");
        }
        const auto side = [](Pointer start, std::size_t row, std::size_t plane) {
            return Copy3D::Side{.type = memory_unified, .device = start, .pitch = row, .height = plane / row};
        };
        const Copy3D copy = one_way(Copy3D{side(address, pitch, box.planes.stride),
                                           side(packed, packed_pitch, box.planes.packed_stride), width, height,
                                           static_cast<std::size_t>(box.planes.count)});
        return accepted(cuMemcpy3DAsync(&copy, stream), "cuMemcpy3DAsync");
    }

    void finish_copies(int queue) override {
        const auto [context, stream] = std::exchange(busy_[queue], {});
        if (stream == nullptr) return;
        const Current current(*this, context);
        check(cuStreamSynchronize(stream), "cuStreamSynchronize");
    }

    IpcHandle share(const Allocation& allocation) override {
        const Current current(*this, context_for(allocation));
        MemHandle handle{};
        check(cuIpcGetMemHandle(&handle, allocation.start), "cuIpcGetMemHandle");
        return std::bit_cast<IpcHandle>(handle);
    }

    Aint map(const IpcHandle& handle, const Allocation& near) override {
        const Current current(*this, context_for(near));
        Pointer mapping = 0;
        check(cuIpcOpenMemHandle(&mapping, std::bit_cast<MemHandle>(handle), ipc_lazy_enable_peer_access),
              "cuIpcOpenMemHandle");
        return static_cast<Aint>(mapping);
    }

    void unmap(Aint mapping, std::uint64_t context_id) override {
        // A context takes its mappings with it, and the address may since have been given to another.
        Context context = nullptr;
        auto asked = attribute_context;
        void* answer = static_cast<void*>(&context);
        cuPointerGetAttributes(1, &asked, &answer, mapping);
        if (context == nullptr || id_of(context) != context_id) return;
        const Current current(*this, context);
        check(cuIpcCloseMemHandle(mapping), "cuIpcCloseMemHandle");
    }

    std::uint64_t context_id(const Allocation& allocation) override { return id_of(context_for(allocation)); }

private:
    /// A thread may have no context, as the progress thread never has, or one for another GPU.
    struct Current : chorus::Pinned {
        Current(const Cuda& driver, Context context) : driver(driver), context(context) {
            driver.check(driver.cuCtxPushCurrent(context), "cuCtxPushCurrent");
        }
        ~Current() { driver.cuCtxPopCurrent(&context); }

        const Cuda& driver;
        Context context;
    };

    struct Queue {
        Context context = nullptr;
        Stream stream = nullptr;
    };

    void check(Result result, const char* call) const {
        if (result == success) return;
        const char* name = nullptr;
        cuGetErrorName(result, &name);
        throw Failure(text("{} failed with {} ({})", call, name != nullptr ? name : "an error", +result));
    }

    /// The manual lets a copy within one device refuse any pitch that the driver has not chosen itself.
    bool accepted(Result result, const char* call) const {
        if (result != invalid_value) check(result, call);
        return result == success;
    }

    /// Otherwise the program's cudaMemcpy may return before its data is there. This also waits for any such copy.
    bool make_synchronous(const Allocation& allocation) {
        if (allocation.context == nullptr) return false;
        const Current current(*this, allocation.context);
        const unsigned on = 1;
        return cuPointerSetAttribute(&on, attribute_sync_memops, allocation.start) == success;
    }

    /// Memory from a pool, and virtual memory, belong to no context. They borrow one that the program has made.
    Context context_for(const Allocation& allocation) {
        Context context = allocation.context;
        if (context != nullptr) return context;
        unsigned flags = 0;
        int active = 0;
        check(cuDevicePrimaryCtxGetState(allocation.device, &flags, &active), "cuDevicePrimaryCtxGetState");
        if (active != 0) {
            check(cuDevicePrimaryCtxRetain(&context, allocation.device), "cuDevicePrimaryCtxRetain");
            cuDevicePrimaryCtxRelease(allocation.device);  // The program holds it, and is still the one to end it.
            return context;
        }
        check(cuCtxGetCurrent(&context), "cuCtxGetCurrent");
        if (context != nullptr) last_borrowed_ = context;
        if (last_borrowed_ == nullptr) throw Failure(text("the program has no context for GPU {}", allocation.device));
        return last_borrowed_;
    }

    /// A primary context keeps its handle when it is reset, which only drivers from 12.0 on let us notice.
    std::uint64_t id_of(Context context) const {
        auto id = reinterpret_cast<unsigned long long>(context);
        if (cuCtxGetId != nullptr) check(cuCtxGetId(context, &id), "cuCtxGetId");
        return id;
    }

    /// Copies wait for nothing of the program's, unless its own may still be under way on the default stream.
    Stream stream_for(int queue, Context context, bool non_blocking) {
        const auto [entry, is_new] = streams_.try_emplace(id_of(context));
        // This fails if it is pinned already, or cannot be. Copies work all the same.
        if (is_new) cuMemHostRegister(staging.data(), staging.size(), host_register_portable);
        Stream& stream = entry->second[queue][non_blocking ? 1 : 0];
        if (stream == nullptr) check(cuStreamCreate(&stream, non_blocking ? stream_non_blocking : 0), "cuStreamCreate");
        return stream;
    }

    std::map<std::uint64_t, std::array<std::array<Stream, 2>, queues>> streams_;  ///< By their context's id.
    std::array<Queue, queues> busy_;
    Context last_borrowed_ = nullptr;
    bool started_ = false;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Driver> bind_cuda(void* library) {
    cuda::Functions functions;
    bool complete = true;
    const auto bind = [&]<class Function>(Function& function, const char* symbol) {
        function = reinterpret_cast<Function>(dlsym(library, symbol));
        complete &= function != nullptr || std::string_view(symbol) == "cuCtxGetId";
    };
#define CHORUS_CUDA_BIND(name, suffix, ...) bind(functions.name, #name #suffix);
    CHORUS_CUDA_FUNCTIONS(CHORUS_CUDA_BIND)
    return complete ? std::make_unique<cuda::Cuda>(functions) : nullptr;
}

}  // namespace chorus::gpu
