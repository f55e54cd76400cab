#include "startup/driver_watch.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include "datatype/device_memory.hpp"
#include "engine/progress/call.hpp"
#include "gpu/vendors.hpp"
#include "os/installation.hpp"
#include "process/log.hpp"

namespace chorus {

struct DriverWatch {
    void* mark = nullptr;
    bool may_move_mark = true;  ///< Not while another thread does, nor if its file is missing.
};

namespace {

const void* const* link_after(const link_map* library) {
    return reinterpret_cast<const void* const*>(&library->l_next);
}

/// That link is never null, because it points to itself.
[[gnu::constructor]] void look_at_every_call() {
    process.unseen_library = reinterpret_cast<const void* const*>(&process.unseen_library);
}

const link_map* entry_of_loader() {
    Dl_info place{};
    link_map* entry = nullptr;
    dladdr1(displace(nullptr, static_cast<Aint>(getauxval(AT_BASE))), &place, reinterpret_cast<void**>(&entry),
            RTLD_DL_LINKMAP);
    return entry;
}

/// Returns an entry that stays, and has just been the last. Null if there is none.
const link_map* mark_end_of_list(void*& mark) {
    if (mark != nullptr) dlclose(std::exchange(mark, nullptr));
    const link_map* loader = entry_of_loader();
    if (loader != nullptr && __atomic_load_n(link_after(loader), __ATOMIC_RELAXED) == nullptr) return loader;
    mark = dlopen((installation_folder().value_or("") + "/lib/chorus/mark.so").c_str(), RTLD_LAZY);
    link_map* entry = nullptr;
    if (mark != nullptr) dlinfo(mark, RTLD_DI_LINKMAP, static_cast<void*>(&entry));
    return entry;
}

void look_for_driver() {
    if (Side::held != nullptr) Call::current()->take_library_lock();
    DriverWatch& watch = *process.driver_watch;
    const bool moves_mark = std::exchange(watch.may_move_mark, false);
    look_at_every_call();
    const link_map* last = nullptr;
    std::unique_ptr<gpu::Driver> driver;
    {
        // A library's constructor holds the loader's lock, and may call MPI.
        const Call::Unlocked unlocked;
        // In this order, so that a driver is either found now or comes after the mark.
        if (moves_mark) last = mark_end_of_list(watch.mark);
        driver = gpu::bind_loaded_driver();
    }
    if (process.gpu_driver != nullptr) return;
    process.gpu_driver = driver.release();
    if (process.gpu_driver != nullptr) {
        if (logs("gpu")) say("gpu: the program has loaded a driver, so buffers may be in a GPU's memory");
    } else if (last != nullptr) {
        process.unseen_library = link_after(last);
        watch.may_move_mark = true;
    }
}

}  // namespace

MemoryType classify(const void* base, Count count, const Datatype& type, bool scattered) {
    if (process.gpu_driver == nullptr) look_for_driver();
    if (process.gpu_driver == nullptr || count <= 0) return MemoryType::host;
    return memory_type_of({base, count, type}, scattered);
}

}  // namespace chorus
