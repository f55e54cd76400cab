#include "tools/check/buffers.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "tools/check/reporting.hpp"
#include "tools/check/state.hpp"

namespace chorus::tools {

void Seal::set(const Buffer& data, const Site& site) {
    data_ = data;
    site_ = &site;
    digest_ = digest_of(data);
}

void Seal::verify(const Call& completing) {
    const Site* site = std::exchange(site_, nullptr);
    if (site == nullptr || !has_changed(data_, digest_)) return;
    report_once({.mistake = Mistake::changed_buffer,
                 .headline = "a send buffer is changed while its message is in flight",
                 .parties = {own_part(*site, text("starts to send {} bytes", data_.size())),
                             own_part(site_of(completing), "completes the send, and finds them changed")}});
}

BufferClaim::BufferClaim(const Buffer& buffer, const Site& site, Use use) : buffer_(buffer), site_(site), use_(use) {
    auto& [receives, origins, results] = process.check->claims;
    if (buffer.empty() || (use == Use::send && results.empty())) return;
    bounds_ = bounds_of(buffer);
    compare_with(results);
    if (use == Use::send) return;
    compare_with(receives);
    if (fills()) compare_with(origins);
    index_ = use == Use::receive ? &receives : use == Use::origin ? &origins : &results;
    entry_ = index_->emplace(std::pair(std::bit_width<std::uint64_t>(bounds_.size()), bounds_.start), this);
}

BufferClaim::~BufferClaim() {
    if (index_ != nullptr) index_->erase(entry_);
}

void BufferClaim::compare_with(const Index& others) {
    // An epoch may have a great many accesses to interleaved buffers, and comparing all pairs would take too long.
    const int most_compared = &others == &process.check->claims.receives ? std::numeric_limits<int>::max() : 100;
    for (auto first = others.begin(); first != others.end() && !contested_;) {
        const int bits = first->first.first;
        auto near = others.upper_bound({bits, bounds_.start - (Aint{1} << std::min(bits, 62))});
        const auto end = others.lower_bound({bits, bounds_.end});
        for (int compared = 0; near != end && compared < most_compared && !contest(*near->second); ++near) ++compared;
        first = others.upper_bound({bits, std::numeric_limits<Aint>::max()});
    }
}

bool BufferClaim::contest(BufferClaim& other) {
    const Count shared = other.bounds_.end > bounds_.start ? bytes_shared_with(other) : 0;
    if (shared == 0) return false;
    contested_ = other.contested_ = true;
    const bool both_receive = use_ == Use::receive && other.use_ == Use::receive;
    const auto verb = [](const BufferClaim& claim) { return claim.fills() ? "is to fill" : "is to read"; };
    report_once({.mistake = Mistake::overlap,
                 .headline = both_receive ? "two pending receives overlap"
                                          : "a one-sided access shares its buffer with another pending transfer",
                 .parties = {own_part(other.site_, text("{} {} bytes", verb(other), other.buffer_.size())),
                             own_part(site_, text("{} {} of the same bytes", verb(*this), shared))}});
    return true;
}

const std::vector<AddressRange>& BufferClaim::ranges() {
    if (ranges_.empty()) ranges_ = ranges_of({&buffer_, 1});
    return ranges_;
}

Count BufferClaim::bytes_shared_with(BufferClaim& other) {
    Count shared = 0;
    auto ours = ranges().begin();
    for (auto theirs = other.ranges().begin(); ours != ranges_.end() && theirs != other.ranges_.end();) {
        shared += std::max<Count>(ours->shared_with(*theirs).size(), 0);
        if (ours->end < theirs->end) {
            ++ours;
        } else {
            ++theirs;
        }
    }
    return shared;
}

}  // namespace chorus::tools
