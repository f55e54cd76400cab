#include "tools/check/buffers.hpp"

#include <algorithm>
#include <limits>
#include <string_view>

#include "tools/check/reporting.hpp"
#include "tools/check/state.hpp"

namespace chorus::tools {
namespace {

void for_each_stretch(const Buffer& buffer, auto visit) {
    buffer.for_each_stretch([&](Aint address, Count bytes, Count repeats, Aint stride) {
        for (Count repeat = 0; repeat < repeats; ++repeat) visit(address + repeat * stride, bytes);
    });
}

std::uint64_t checksum_of(const Buffer& data) {
    std::uint64_t sum = 0;
    for_each_stretch(data, [&](Aint address, Count bytes) {
        sum = 3 * sum + std::hash<std::string_view>()(std::string_view(reinterpret_cast<const char*>(address), bytes));
    });
    return sum;
}

}  // namespace

void Seal::set(const Buffer& data, const Site& site) {
    data_ = data;
    site_ = &site;
    checksum_ = checksum_of(data);
}

void Seal::verify(const Call& completing) {
    const Site* site = std::exchange(site_, nullptr);
    if (site == nullptr || checksum_of(data_) == checksum_) return;
    report_once({.headline = "a send buffer is changed while its message is in flight",
                 .parties = {own_part(*site, text("starts to send {} bytes", data_.size())),
                             own_part(site_of(completing), "completes the send, and finds them changed")}});
}

BufferClaim::BufferClaim(const Buffer& buffer, const Site& site)
    : buffer_(buffer), site_(site), bounds_{std::numeric_limits<Aint>::max(), 0} {
    if (buffer.empty()) return;
    buffer.for_each_stretch([&](Aint address, Count bytes, Count repeats, Aint stride) {
        const Aint last = address + (repeats - 1) * stride;
        bounds_ = {std::min({bounds_.start, address, last}), std::max({bounds_.end, address + bytes, last + bytes})};
    });
    Index& index = process.check->claims;
    Aint& widest = process.check->widest_claim;
    for (auto near = index.upper_bound(bounds_.start - widest); near != index.end() && near->first < bounds_.end;
         ++near) {
        BufferClaim& other = *near->second;
        const Count shared = other.bounds_.end > bounds_.start ? bytes_shared_with(other) : 0;
        if (shared == 0) continue;
        report_once({.headline = "two pending receives overlap",
                     .parties = {own_part(other.site_, text("is to fill {} bytes", other.buffer_.size())),
                                 own_part(site, text("is to fill {} of the same bytes", shared))}});
        break;
    }
    widest = std::max(widest, bounds_.end - bounds_.start);
    entry_ = index.emplace(bounds_.start, this);
}

BufferClaim::~BufferClaim() {
    CheckState& state = *process.check;
    if (!buffer_.empty()) state.claims.erase(entry_);
    if (state.claims.empty()) state.widest_claim = 0;
}

const std::vector<BufferClaim::Stretch>& BufferClaim::stretches() {
    if (stretches_.empty()) {
        for_each_stretch(buffer_, [&](Aint address, Count bytes) { stretches_.push_back({address, address + bytes}); });
        if (!std::ranges::is_sorted(stretches_, {}, &Stretch::start))
            std::ranges::sort(stretches_, {}, &Stretch::start);
    }
    return stretches_;
}

Count BufferClaim::bytes_shared_with(BufferClaim& other) {
    Count shared = 0;
    auto ours = stretches().begin();
    for (auto theirs = other.stretches().begin(); ours != stretches_.end() && theirs != other.stretches_.end();) {
        shared += std::max<Count>(std::min(ours->end, theirs->end) - std::max(ours->start, theirs->start), 0);
        if (ours->end < theirs->end) {
            ++ours;
        } else {
            ++theirs;
        }
    }
    return shared;
}

}  // namespace chorus::tools
