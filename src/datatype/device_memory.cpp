#include "datatype/device_memory.hpp"

#include <vector>

namespace chorus {
namespace {

using gpu::Box;
using gpu::Dimension;

bool may_be_rows(const Dimension& rows, Count width) {
    return rows.stride >= width && std::max(rows.stride, rows.packed_stride) <= Box::longest_row_stride;
}

bool may_be_planes(const Dimension& planes, const Dimension& rows) {
    const auto stacks = [&](Aint plane, Aint row) { return plane % row == 0 && plane / row >= rows.count; };
    return stacks(planes.stride, rows.stride) && stacks(planes.packed_stride, rows.packed_stride);
}

Box moved(Box box, const Dimension& along, Count steps) {
    box.address += steps * along.stride;
    box.packed += steps * along.packed_stride;
    return box;
}

/// Cuts a buffer into boxes, and starts a copy for each. A call of the driver costs as much as copying many thousand
/// bytes, so this does not go through the stretches in order. It takes each stretch of the plan once, together with all
/// its repetitions: an array of structs is one 2-D copy for each member.
class BoxCutter {
public:
    BoxCutter(const Buffer& buffer, const Buffer& packed, int queue, gpu::Direction direction)
        : buffer_(buffer), packed_(packed), queue_(queue), direction_(direction) {}

    void start_copies() {
        const auto base = reinterpret_cast<Aint>(buffer_.data());
        const auto packed = reinterpret_cast<Aint>(packed_.data());
        if (buffer_.one_stretch()) return submit({base, packed, buffer_.size()});
        cut_run(*buffer_.layout(), base, buffer_.skip(), buffer_.size(), packed);
    }

private:
    /// Packed bytes [skip, skip + size) of `run`: a part of a repeat, whole ones, and a part again.
    void cut_run(const Run& run, Aint base, Count skip, Count size, Aint packed) {
        Aint address = base + run.offset + skip / run.bytes * run.stride;
        for (skip %= run.bytes; size > 0; skip = 0) {
            const Count each = std::min(size, run.bytes - skip);
            const Count repeats = each == run.bytes ? size / run.bytes : 1;
            if (repeats > 1) around_.push_back({repeats, run.stride, run.bytes});
            run.inner ? cut_plan(*run.inner, address, skip, each, packed) : cut_stretch({address + skip, packed, each});
            if (repeats > 1) around_.pop_back();
            address += repeats * run.stride;
            packed += repeats * each;
            size -= repeats * each;
        }
    }

    void cut_plan(const Plan& plan, Aint base, Count skip, Count size, Aint packed) {
        auto run = std::ranges::upper_bound(plan.all_runs(), skip, {}, &Run::packed_start) - 1;
        for (skip -= run->packed_start; size > 0; ++run, skip = 0) {
            const Count taken = std::min(size, run->packed_size() - skip);
            cut_run(*run, base, skip, taken, packed);
            packed += taken;
            size -= taken;
        }
    }

    /// Gives the driver the one or two dimensions that save the most calls, and loops over the others.
    void cut_stretch(Box box) {
        std::array<const Dimension*, 2> chosen{};
        const auto consider = [&](const Dimension& rows, const Dimension& planes) {
            if (rows.count * planes.count <= box.rows.count * box.planes.count) return;
            std::tie(box.rows, box.planes) = std::pair(rows, planes);
            chosen = {&rows, planes.count > 1 ? &planes : nullptr};
        };
        for (const Dimension& rows : around_) {
            if (!may_be_rows(rows, box.width)) continue;
            consider(rows, {});
            for (const Dimension& planes : around_) {
                if (may_be_planes(planes, rows)) consider(rows, planes);
            }
        }
        std::vector<Dimension> others;
        for (const Dimension& dimension : around_) {
            if (&dimension != chosen[0] && &dimension != chosen[1]) others.push_back(dimension);
        }
        submit_repeated(box, others);
    }

    void submit_repeated(const Box& box, std::span<const Dimension> dimensions) {
        if (dimensions.empty()) return submit(box);
        for (Count i = 0; i < dimensions.front().count; ++i)
            submit_repeated(moved(box, dimensions.front(), i), dimensions.subspan(1));
    }

    /// One copy must stay in one allocation, but a datatype may join several, and host memory too.
    void submit(Box box) {
        if (!allocation_ || !allocation_->holds(box.address, 1)) allocation_ = allocation_for(box);
        const bool inside = allocation_ && allocation_->holds(box.address, box.span());
        if (inside && driver_.start_copy(queue_, *allocation_, box, direction_)) return;
        if (packed_.on_device()) throw gpu::Failure("it takes more than one copy between devices");
        if (box.rows.count > 1) return submit_halves(box, box.planes.count > 1 ? &Box::planes : &Box::rows);
        if (!allocation_) return copy_on_host(box);
        const Count fits = allocation_->start + allocation_->size - box.address;
        if (!driver_.find(box.address + fits)) throw gpu::Failure("it runs past the end of its allocation");
        submit({box.address, box.packed, fits});
        submit({box.address + fits, box.packed + fits, box.width - fits});
    }

    /// A copy between devices has to wait for the program's own copies to either side.
    std::optional<gpu::Allocation> allocation_for(const Box& box) {
        std::optional<gpu::Allocation> own = driver_.find(box.address);
        const auto other = own && packed_.on_device() ? driver_.find(box.packed) : std::nullopt;
        if (!other || other->synchronous) return own;
        if (driver_.context_id(*own) != driver_.context_id(*other)) throw gpu::Failure("it would wait in two contexts");
        own->synchronous = false;
        return own;
    }

    void submit_halves(Box box, Dimension Box::* along) {
        const Count count = (box.*along).count;
        (box.*along).count = count / 2;
        submit(box);
        (box.*along).count = count - count / 2;
        submit(moved(box, box.*along, count / 2));
    }

    void copy_on_host(const Box& row) const {
        if (buffer_.one_stretch()) throw gpu::Failure("it has been freed");
        const Buffer place(displace(nullptr, row.address), row.width);
        std::byte* packed = displace(nullptr, row.packed);
        direction_ == gpu::Direction::pack ? place.pack(packed) : place.unpack(packed);
    }

    gpu::Driver& driver_ = *process.gpu_driver;
    const Buffer& buffer_;
    const Buffer& packed_;
    int queue_;
    gpu::Direction direction_;
    std::vector<Dimension> around_;              ///< The repetitions that the present run is inside.
    std::optional<gpu::Allocation> allocation_;  ///< Of the last box.
};

}  // namespace

MemoryType memory_type_of(const Buffer& buffer, bool scattered) {
    bool found = false;
    try {
        (scattered ? buffer : buffer.first(1)).for_each_stretch([&](Aint address, Count, Count repeats, Aint stride) {
            found = found || process.gpu_driver->find(address) ||
                    (repeats > 1 && process.gpu_driver->find(address + (repeats - 1) * stride));
        });
    } catch (const gpu::Failure& failure) {
        throw gpu::Failure(text("cannot tell whether the buffer at {:#x} is in a GPU's memory: {}",
                                first_address_of(buffer), failure.what()));
    }
    return found ? MemoryType::device : MemoryType::host;
}

std::optional<gpu::Allocation> shareable_allocation_of(const Buffer& buffer) try {
    const auto address = reinterpret_cast<Aint>(buffer.data());
    const auto allocation = buffer.one_stretch() ? process.gpu_driver->find(address) : std::nullopt;
    return allocation && allocation->shareable && allocation->holds(address, buffer.size()) ? allocation : std::nullopt;
} catch (const gpu::Failure&) {
    return std::nullopt;  // Staging will meet the failure again, and report it.
}

void DeviceCopy::start(const Buffer& buffer, const Buffer& packed, gpu::Direction direction) try {
    buffer_ = buffer;
    direction_ = direction;
    if (!buffer.empty()) BoxCutter(buffer, packed, queue_, direction).start_copies();
} catch (const gpu::Failure& failure) {
    fail_with(failure);
}

void DeviceCopy::finish() try { process.gpu_driver->finish_copies(queue_); } catch (const gpu::Failure& failure) {
    fail_with(failure);
}

void DeviceCopy::abandon() noexcept {
    try {
        process.gpu_driver->finish_copies(queue_);
    } catch (const gpu::Failure&) {  // NOLINT(bugprone-empty-catch): whoever gives up a copy has an error to report.
    }
}

void DeviceCopy::fail_with(const gpu::Failure& failure) {
    abandon();
    throw gpu::Failure(text("cannot {} {} bytes at {:#x} of a buffer in a GPU's memory: {}",
                            direction_ == gpu::Direction::pack ? "read" : "write", buffer_.size(),
                            first_address_of(buffer_), failure.what()));
}

}  // namespace chorus
