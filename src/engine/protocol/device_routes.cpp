#include "engine/protocol/device_routes.hpp"

#include <list>
#include <map>

#include "datatype/device_staging.hpp"
#include "engine/worker.hpp"
#include "process/log.hpp"
#include "process/parameters.hpp"

namespace chorus {

struct DeviceRoutes {
    /// Of a peer's allocation. Making one costs as much as hundreds of copies, so it is kept.
    struct IpcMapping {
        PeerId owner;
        IpcOffer offer;
        std::uint64_t context_id;
        Aint address;  ///< Zero if the driver has refused, which it is then not asked to do for each message.
        Nanoseconds last_used;
    };

    /// A mapping keeps memory from the GPU after its owner has freed it, and nothing tells of that until the address
    /// is offered again. So their number and their idle time are bounded.
    static constexpr std::size_t most_mappings = 64;
    static constexpr Nanoseconds longest_idle = second;

    DeviceRoutes() { expiry.routine = true; }

    void close_if(auto unwanted) {
        mappings.remove_if([&](const IpcMapping& mapping) {
            if (!unwanted(mapping)) return false;
            try {
                if (mapping.address != 0) process.gpu_driver->unmap(mapping.address, mapping.context_id);
            } catch (const gpu::Failure& failure) {
                explain("cannot close a mapping", failure);
            }
            return true;
        });
    }

    void close_idle_later(Worker& worker) {
        if (mappings.empty() || expiry.is_set()) return;
        worker.set_alarm(expiry, mappings.back().last_used + longest_idle, [this, &worker] {
            const Nanoseconds time = worker.platform.now();
            close_if([&](const IpcMapping& mapping) { return time - mapping.last_used >= longest_idle; });
            close_idle_later(worker);
        });
    }

    Aint open(PeerId owner, const IpcOffer& offer, const gpu::Allocation& near) {
        // The owner has freed whatever lay where this allocation does, and the driver refuses to map both.
        close_if([&](const IpcMapping& old) {
            return old.owner == owner && old.offer.id != offer.id && old.offer.start < offer.start + offer.size &&
                   offer.start < old.offer.start + old.offer.size;
        });
        if (mappings.size() == most_mappings) close_if([&](const IpcMapping& old) { return &old == &mappings.back(); });
        try {
            const Aint address = process.gpu_driver->map(offer.handle, near);
            if (log) say(text("gpu: mapped {} bytes of process {}, to copy from device to device", offer.size, owner));
            return address;
        } catch (const gpu::Failure& failure) {
            explain(text("messages from an allocation of process {} are staged", owner), failure);
            return 0;
        }
    }

    /// Where the offered allocation is in this process, or zero.
    Aint mapping_of(const Endpoint& sender, const IpcOffer& offer, const gpu::Allocation& near) {
        const std::uint64_t context_id = process.gpu_driver->context_id(near);
        const auto known = std::ranges::find_if(mappings, [&](const IpcMapping& mapping) {
            return mapping.owner == sender.id && mapping.offer.id == offer.id && mapping.context_id == context_id;
        });
        if (known != mappings.end()) {
            mappings.splice(mappings.begin(), mappings, known);
        } else {
            mappings.push_front({sender.id, offer, context_id, open(sender.id, offer, near), 0});
        }
        mappings.front().last_used = sender.worker.platform.now();
        close_idle_later(sender.worker.main);
        return mappings.front().address;
    }

    void explain(std::string_view outcome, const gpu::Failure& failure) const {
        if (log) say(text("gpu: {}: {}", outcome, failure.what()));
    }

    const Count ipc_from = parameter("gpu_ipc_from").number;
    const bool log = logs("gpu");
    std::list<IpcMapping> mappings;  ///< The most recently used is first.
    Alarm expiry;

    /// By their receives, which are kept small.
    std::map<const Operation*, DeviceWriter> writers;
};

std::unique_ptr<IpcRegistration> offer_by_ipc(const Endpoint& to, const Buffer& data) {
    if (to.worker.job.fault_tolerant) return nullptr;  // Only an answer takes an offer back, and the dead give none.
    const DeviceRoutes& routes = *process.device_routes;
    if (routes.ipc_from == 0 || data.size() < routes.ipc_from || !to.worker.peers.shares_memory_with(to.id))
        return nullptr;
    const std::optional<gpu::Allocation> allocation = shareable_allocation_of(data);
    if (!allocation) return nullptr;
    auto registration = std::make_unique<IpcRegistration>();
    try {
        registration->offer = {process.gpu_driver->share(*allocation), allocation->id, allocation->start,
                               allocation->size, reinterpret_cast<Aint>(data.data()) - allocation->start};
    } catch (const gpu::Failure& failure) {
        routes.explain("a message is staged", failure);
        return nullptr;
    }
    return registration;
}

bool read_by_ipc(const Endpoint& sender, const IpcOffer& offer, const Buffer& place) try {
    // For a buffer of the host's, this process would need a context, and may have chosen no GPU.
    const auto near = place.on_device() ? process.gpu_driver->find(first_address_of(place)) : std::nullopt;
    if (!near) return false;
    // A process cannot open its own handles.
    const bool own = sender.id == sender.worker.job.rank;
    const Aint start = own ? offer.start : process.device_routes->mapping_of(sender, offer, *near);
    return start != 0 &&
           copy_between_devices({displace(nullptr, start + offer.offset), place.size(), MemoryType::device}, place);
} catch (const gpu::Failure&) {
    return false;  // Staging will meet the failure again, and report it.
}

void close_ipc_mappings() {
    DeviceRoutes* routes = process.device_routes.if_made();
    if (routes == nullptr) return;
    routes->close_if([](const auto& /*mapping*/) { return true; });
    routes->expiry.cancel();
}

void stage_chunk(const Operation& receive, const Buffer& rest, const Arrival& chunk, bool last) {
    auto& writers = process.device_routes->writers;
    auto entry = writers.find(&receive);
    // A network card may have put it there already.
    if (!rest.one_stretch() || rest.data() != chunk.payload) {
        if (entry == writers.end() && !last && DoubleBuffer::any_spare())
            entry = writers.try_emplace(&receive, rest).first;
        const bool comes_next = entry != writers.end() && entry->second.missing() == rest.size();
        comes_next ? entry->second.write({chunk.payload, chunk.size}) : rest.first(chunk.size).unpack(chunk.payload);
    }
    if (last && entry != writers.end()) entry->second.finish();
}

void end_staging(const Operation& receive) { process.device_routes->writers.erase(&receive); }

}  // namespace chorus
