#include "datatype/device_staging.hpp"

#include <bit>

namespace chorus {

struct StagingMemory {
    static constexpr int double_buffers = 11;
    static constexpr int reserved = 3;
    static constexpr int direct_queue = 2 * double_buffers;
    static constexpr Count bytes = double_buffers * (2 * DoubleBuffer::piece_bytes);
    static_assert(direct_queue < gpu::Driver::queues);

    // The driver pins whole pages, so the block shares none, whatever their size.
    StagingMemory() : block(static_cast<std::byte*>(::operator new(bytes, std::align_val_t{64 * KiB}))) {
        process.gpu_driver->staging = {block, bytes};
    }

    int take() {
        if (vacant == 0) fail(Err::intern, "no memory is left for staging");
        const int index = std::countr_zero(vacant);
        vacant &= vacant - 1;
        return index;
    }

    std::byte* block;
    unsigned vacant = (1U << double_buffers) - 1;  ///< A bit for each double buffer.
};

DoubleBuffer::DoubleBuffer() : index_(process.staging_memory->take()) {}
DoubleBuffer::~DoubleBuffer() { process.staging_memory->vacant |= 1U << index_; }

bool DoubleBuffer::any_spare() { return std::popcount(process.staging_memory->vacant) > StagingMemory::reserved; }

Buffer DoubleBuffer::piece(int half) const {
    return {process.staging_memory->block + (2 * index_ + half) * piece_bytes, piece_bytes};
}

void DeviceReader::fetch(int half) {
    const Buffer part = unfetched_.first(piece_bytes);
    copies_[half].start(part, piece(half), gpu::Direction::pack);
    fetched_[half] = part.size();
    unfetched_ = unfetched_.after(part.size());
}

Buffer DeviceReader::ahead() {
    if (!ready_.empty()) return ready_;
    if (fetched_[next_] == 0) fetch(next_);
    fetch(1 - next_);
    copies_[next_].finish();
    ready_ = piece(next_).first(std::exchange(fetched_[next_], 0));
    next_ = 1 - next_;
    return ready_;
}

Buffer DeviceReader::take_piece() {
    const Buffer whole = ahead();
    advance(whole.size());
    return whole;
}

void DeviceReader::abandon() {
    for (DeviceCopy& copy : copies_) copy.abandon();
}

Buffer DeviceWriter::room() {
    if (filled_ == 0) copies_[half_].finish();
    return piece(half_).first(unwritten_.size()).after(filled_);
}

void DeviceWriter::advance(Count bytes) {
    filled_ += bytes;
    if (filled_ == piece_bytes) send_piece();
}

void DeviceWriter::write(Buffer data) {
    for (data = data.first(missing()); !data.empty();) {
        const Buffer place = room().first(data.size());
        copy(data, place);
        data = data.after(place.size());
        advance(place.size());
    }
}

void DeviceWriter::send_piece() {
    copies_[half_].start(unwritten_.first(filled_), piece(half_), gpu::Direction::unpack);
    unwritten_ = unwritten_.after(std::exchange(filled_, 0));
    half_ = 1 - half_;
}

void DeviceWriter::finish() {
    if (filled_ > 0) send_piece();
    for (DeviceCopy& copy : copies_) copy.finish();
}

bool copy_between_devices(const Buffer& from, const Buffer& to) try {
    if (!from.one_stretch() && !to.one_stretch()) return false;
    *process.staging_memory;  // The driver pins it when it first uses a context, which may be now.
    DeviceCopy direct(StagingMemory::direct_queue);
    from.one_stretch() ? direct.start(to, from, gpu::Direction::unpack) : direct.start(from, to, gpu::Direction::pack);
    direct.finish();
    return true;
} catch (const gpu::Failure&) {
    return false;  // If that was more than a refusal, staging will meet it again.
}

void copy_with_device(const Buffer& from, const Buffer& to) {
    if (from.empty() || (from.on_device() && to.on_device() && copy_between_devices(from, to))) return;
    std::optional<DeviceReader> reader;
    std::optional<DeviceWriter> writer;
    if (from.on_device()) reader.emplace(from);
    if (to.on_device()) writer.emplace(to);
    for (Count done = 0; done < from.size();) {
        const Buffer piece = reader ? reader->take_piece() : from;
        writer ? writer->write(piece) : copy(piece, to.after(done));
        done += piece.size();
    }
    if (writer) writer->finish();
}

}  // namespace chorus
