#include "io/view.hpp"

#include <algorithm>
#include <unordered_map>

namespace chorus {
namespace {

/// What a view has to know about a row of blocks.
struct Shape {
    Aint first = 0;  ///< Where the first block starts.
    Aint last = 0;   ///< Where the last one starts.
    Aint end = 0;    ///< Where it ends.
    Count blocks = 0;
    bool descending = false;
    bool overlapping = false;

    /// `next`, moved by `offset`, comes after these blocks.
    void add(const Shape& next, Aint offset) {
        descending |= next.descending || (blocks > 0 && next.first + offset < last);
        overlapping |= next.overlapping || (blocks > 0 && next.first + offset < end);
        if (blocks == 0) first = next.first + offset;
        last = next.last + offset;
        end = next.end + offset;
        blocks += next.blocks;
    }
};

/// Takes time in proportion to the plan, not to the number of blocks. Runs may share a plan, so its shape is `known`.
Shape shape_of(const Run& run, std::unordered_map<const Plan*, Shape>& known) {
    Shape one{.end = run.bytes, .blocks = 1};
    if (run.inner) {
        Shape& inner = known[run.inner.get()];
        if (inner.blocks == 0) {
            for (const Run& part : run.inner->all_runs()) inner.add(shape_of(part, known), 0);
        }
        one = inner;
    }
    Shape all;
    all.add(one, run.offset);
    if (run.repeats > 1) all.add(one, run.offset + run.stride);
    if (run.repeats > 2) all.add(one, run.offset + (run.repeats - 1) * run.stride);
    all.blocks = one.blocks * run.repeats;
    return all;
}

/// The class of these errors is the one that MPICH gives.
Shape checked_shape(const Datatype& type, const char* name, bool writable) {
    std::unordered_map<const Plan*, Shape> known;
    const Shape shape = shape_of(type.array(), known);
    if (type.true_bounds().lower < 0)
        fail(Err::io, "{} has the negative displacement {}, which a view does not allow", name,
             type.true_bounds().lower);
    if (shape.descending || type.extent() < 0)
        fail(Err::io, "{} has displacements that decrease, which a view does not allow", name);
    if (shape.overlapping && writable)
        fail(Err::io, "{} has blocks that overlap, which only a file opened with MPI_MODE_RDONLY allows", name);
    return shape;
}

const Datatype& committed(const Datatype& type, const char* name) {
    if (!type.committed()) fail(Err::type, "{} is not committed; call MPI_Type_commit on it first", name);
    return type;
}

}  // namespace

View::View(Count displacement, Datatype& etype, Datatype& filetype, const Representation& representation, bool writable)
    : displacement(displacement),
      etype(etype),
      filetype(filetype),
      representation(&representation),
      tile_(representation.in_file(committed(filetype, "filetype"))) {
    const Ref<const Datatype> element = representation.in_file(committed(etype, "etype"));
    checked_shape(*element, "etype", writable);
    const Shape shape = checked_shape(*tile_, "filetype", writable);
    etype_size_ = element->size();
    if (tile_->size() > 0 && (etype_size_ == 0 || tile_->size() % etype_size_ != 0))
        fail(Err::arg, "filetype has {} bytes, which is no whole number of etypes of {}", tile_->size(), etype_size_);
    mean_block_ = tile_->size() / std::max<Count>(shape.blocks, 1);
    overlapping_ = shape.overlapping;
}

Count View::etypes_in(Count bytes) const {
    if (bytes == 0) return 0;
    if (tile_->size() == 0) fail(Err::io, "the view's filetype is empty, so it has no room for {} bytes", bytes);
    if (bytes % etype_size_ != 0)
        fail(Err::io, "the data has {} bytes, which is no whole number of the view's etypes of {}", bytes, etype_size_);
    return bytes / etype_size_;
}

Region View::region(Count position, Count bytes) const {
    if (bytes == 0) return {};
    const __int128_t last_byte = __int128_t{position} * etype_size_ + bytes - 1;
    if (last_byte > Region::farthest ||
        last_byte / tile_->size() * tile_->extent() + tile_->true_bounds().upper + displacement > Region::farthest) {
        fail(Err::arg, "{} bytes at offset {} of the view lie beyond 2^62 bytes into the file", bytes, position);
    }
    const Count skipped = position * etype_size_;
    const Count last_tile = (skipped + bytes - 1) / tile_->size();
    const Buffer tiles(displace(nullptr, displacement), last_tile + 1, *tile_);
    const bool tiles_apart = tile_->extent() >= tile_->true_bounds().upper - tile_->true_bounds().lower;
    const bool ascending = !overlapping_ && (tiles_apart || skipped / tile_->size() == last_tile);
    return {tiles.slice(skipped, bytes), ascending, mean_block_};
}

Count View::offset_of(Count position) const {
    return tile_->size() > 0 ? region(position, 1).offset_of(0) : displacement;
}

Count View::first_position_from(Count offset) const {
    if (tile_->size() == 0 || offset <= displacement) return 0;
    const Count tiles = tile_->extent() > 0 ? divide_up(offset - displacement, tile_->extent()) : 1;
    return divide_up(region(0, checked_product(tiles, tile_->size())).before(offset).size(), etype_size_);
}

}  // namespace chorus
